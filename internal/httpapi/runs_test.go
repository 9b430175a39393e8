package httpapi_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/httpapi"
	"github.com/usher/usher/state"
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

func TestALargeRunListsASampleAndCountsAll(t *testing.T) {
	usual := *httpapi.MaxRunRows
	t.Cleanup(func() { *httpapi.MaxRunRows = usual })
	*httpapi.MaxRunRows = 3
	r := startWith(t, queueHCL("default", ""))
	array := job("array", `case $USHER_INDEX in 1) exit 1;; 5|6) exit 3;; 7) exit 4;; 8) `+forever+`;; esac`)
	array.TaskGroups[0].Count = new(10)
	r.submit(array)
	check := func(counts map[string]int, listed ...string) {
		run := must(r.usher.Run(t.Context(), "array"))
		assert.True(t, run.Partial)
		assert.Equal(t, counts, run.Counts)
		var seen []string
		for _, a := range run.Allocations {
			seen = append(seen, fmt.Sprint(a.Index, " ", a.State))
		}
		assert.Equal(t, listed, seen)
	}
	r.Await("index 8 to run", func(view *state.View) bool {
		p := view.Job("default", "array").Progress[0]
		return p.Next == 9 && p.Running == 1
	})
	check(map[string]int{"succeeded": 4, "failed": 4, "running": 1, "waiting": 1}, "1 failed", "5 failed", "7 failed", "8 running", "0 succeeded", "2 succeeded")

	must(r.usher.Retry(t.Context(), "array"))
	check(map[string]int{"succeeded": 4, "running": 1, "waiting": 5}, "8 running", "0 succeeded", "2 succeeded")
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
