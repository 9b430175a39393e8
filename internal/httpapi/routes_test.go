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
		// The first token comes before any role, and a token of any role may sign itself out.
		exempt := route.pattern == "/v1/acl/bootstrap" || route.pattern == "/v1/caller/sign-out"
		assert.True(t, route.method == get || route.needs >= writeJobs || exempt, "%s writes, but its access only reads", name)
	}
}
