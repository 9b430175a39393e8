package ui_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/internal/httpapi/ui"
)

func call(method, target string, headers ...string) *httptest.ResponseRecorder {
	request, answer := httptest.NewRequest(method, target, nil), httptest.NewRecorder()
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	ui.New(ui.Settings{NeedsToken: true}).ServeHTTP(answer, request)
	return answer
}

func TestPaths(t *testing.T) {
	for _, c := range []struct {
		target       string
		status       int
		header, want string
	}{
		{"/", 302, "Location", "/ui/"},
		{"/ui?queue=gpu", 302, "Location", "/ui/?queue=gpu"},
		{"/ui/", 200, "Content-Type", "text/html; charset=utf-8"},
		{"/ui/jobs/a%2Fb.js?namespace=x", 200, "Content-Type", "text/html; charset=utf-8"},
		{"/ui/jobs/a//b/../c", 200, "Content-Type", "text/html; charset=utf-8"},
		{"/ui/assets/main.js", 200, "Content-Type", "text/javascript; charset=utf-8"},
		{"/ui/assets/settings.json", 200, "Content-Type", "application/json"},
		{"/ui/assets/missing.js", 404, "Content-Type", "text/plain; charset=utf-8"},
		{"/ui/assets/lib", 404, "Content-Type", "text/plain; charset=utf-8"},
		{"/ui/assets/../ui.go", 404, "Content-Type", "text/plain; charset=utf-8"},
	} {
		answer := call(http.MethodGet, c.target)
		assert.Equal(t, c.status, answer.Code, c.target)
		assert.Equal(t, c.want, answer.Header().Get(c.header), c.target)
		assert.Contains(t, answer.Header().Get("Content-Security-Policy"), "default-src 'none'", c.target)
	}
	assert.Equal(t, http.StatusMethodNotAllowed, call(http.MethodPut, "/ui/").Code)
	for path, want := range map[string]bool{"/": true, "/ui": true, "/ui/tenants": true, "/uix": false, "/v1/jobs": false} {
		assert.Equal(t, want, ui.Claims(path), path)
	}
}

func TestABrowsersCopyHoldsUntilTheFileChanges(t *testing.T) {
	tag := call(http.MethodGet, "/ui/assets/main.js").Header().Get("ETag")
	assert.Equal(t, http.StatusNotModified, call(http.MethodGet, "/ui/assets/main.js", "If-None-Match", tag).Code)
	assert.Equal(t, http.StatusOK, call(http.MethodGet, "/ui/assets/app.js", "If-None-Match", tag).Code)
}
