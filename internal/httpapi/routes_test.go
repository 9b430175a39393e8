package httpapi

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryRouteIsListedOnceAndDocumented(t *testing.T) {
	page, err := os.ReadFile("../../website/content/reference/http-api.md")
	require.NoError(t, err)
	listed := map[string]bool{}
	for _, route := range routesOf(Options{}, nil, nil, nil) {
		name := route.method + " " + route.pattern
		assert.False(t, listed[name], "%s is listed twice", name)
		listed[name] = true
		assert.True(t, strings.Contains(string(page), "`"+name+"`"), "%s is not in the manual's HTTP API reference", name)
		assert.True(t, route.method == get || route.needs >= writeJobs || route.pattern == "/v1/acl/bootstrap", "%s writes, but its access only reads", name)
	}
}
