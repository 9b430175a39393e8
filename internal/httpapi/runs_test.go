package httpapi_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
)

func TestARunKeepsItsTasksMessagesFromOthers(t *testing.T) {
	s := startSecured(t, queueHCL("default", ""))
	broken := job("broken", "")
	broken.TaskGroups[0].Tasks[0].Config["command"] = "/no/such/program"
	s.submit(broken)
	s.wait("broken")

	own := must(s.usher.Run(t.Context(), "broken"))
	assert.Equal(t, map[string]int{"failed": 1}, own.Counts)
	require.Len(t, own.Allocations, 1)
	assert.False(t, own.Allocations[0].Private)
	assert.Contains(t, own.Allocations[0].Tasks[0].Message, "/no/such/program")

	seen := must(s.as(s.grant(api.Grant{Name: "viewer", Role: api.RoleRead})).usher.Run(t.Context(), "broken"))
	assert.Equal(t, own.Counts, seen.Counts)
	assert.True(t, seen.Allocations[0].Private)
	assert.Empty(t, seen.Allocations[0].Tasks[0].Message)
}

func TestFollowersOutOfReachAreCountedButNotNamed(t *testing.T) {
	s := startSecured(t, queueHCL("default", ""))
	s.occupy("team", "a")
	s.submit(job("next", "true", "team", "a", "usher_after", "occupant"))
	s.submit(job("last", "true", "team", "b", "usher_after", "next"))
	s.submit(job("tidy", "true", "team", "a", "usher_after_any", "occupant"))

	assert.Equal(t, &api.Followers{Count: 2, IDs: []string{"next", "last"}}, must(s.usher.Followers(t.Context(), "occupant")))
	assert.Equal(t, &api.Followers{Count: 2, IDs: []string{"next"}}, must(s.as(s.tenant("a")).usher.Followers(t.Context(), "occupant")))
}
