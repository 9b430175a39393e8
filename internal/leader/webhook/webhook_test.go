package webhook

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/state"
)

func TestARedirectIsNotFollowedAndNoErrorHoldsTheURL(t *testing.T) {
	var asked []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked = append(asked, r.URL.Path)
		if r.URL.Path == "/hush-broken" {
			panic(http.ErrAbortHandler)
		}
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	}))
	for _, path := range []string{"/hush-broken", "/hush-moved"} {
		err := Receiver{URL: server.URL + path}.Post(t.Context(), &state.Notification{Text: "hello"})
		require.Error(t, err)
		require.NotErrorIs(t, err, ErrRejected)
		require.NotContains(t, err.Error(), "hush")
	}
	server.Close()
	require.Equal(t, []string{"/hush-broken", "/hush-moved"}, asked)
}
