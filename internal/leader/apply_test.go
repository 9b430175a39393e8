package leader_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/agent/agenttest"
	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/internal/testkit/testbinary"
	"github.com/usher/usher/state"
)

var favourLarge = strings.Replace(sizeWeight, "weight = 10", "weight = -10", 1)

func TestApplyRelaunchesOnlyWhatChanged(t *testing.T) {
	r := start(t, 2, allWeights)
	r.occupy("holder", "a", slots(2))
	r.submit(job("small", "a", quick), job("large", "a", quick, slots(2)))
	r.Clock.Advance(30 * time.Minute)
	require.Equal(t, []string{"small", "large"}, order(r.ranking()))
	age, size, local := r.plugin("age").PID, r.plugin("size").PID, r.plugin("local").PID

	applied, err := r.apply("# Only the layout differs.\n\n" + queueBlock("default", 2, strings.ReplaceAll(allWeights, " = ", "=")))
	require.NoError(t, err)
	assert.Equal(t, []leader.Applied{{Name: "default", Version: 1}}, applied)

	applied, err = r.apply(queueBlock("default", 2, strings.Replace(ageWeight, `"1h"`, `"2h"`, 1)+favourLarge))
	require.NoError(t, err)
	assert.Equal(t, []leader.Applied{{Name: "default", Version: 2, Changed: true}}, applied)
	assert.Equal(t, []string{"large", "small"}, order(r.ranking()))
	assert.InDelta(t, 50+2.5-9, scores(r.ranking())["small"], 0.2, "it keeps its age, on the new curve")

	testbinary.Wait(t, "the old plugins to end", func() bool { return !alive(age) && len(r.Plugins().Status()) == 3 })
	assert.Equal(t, size, r.plugin("size").PID, "a new multiplier is no business of the plugin's")
	assert.Equal(t, local, r.plugin("local").PID)
}

func TestARejectedApplyNamesEveryFaultAndChangesNothing(t *testing.T) {
	r := start(t, 1, allWeights)
	_, err := r.apply(`queue "fine" {}
queue "default" {
  allocator "local" { cpus = 1 }
  weight "age" {
    weight  = 1
    max_age = "soon"
  }
  weight "absent" { weight = 1 }
}`)
	require.ErrorIs(t, err, state.ErrInvalid)
	for _, fault := range []string{`new.hcl:3.*cpus`, `new.hcl:6.*max_age`, `new.hcl:8.*"absent" is not installed`} {
		assert.Regexp(t, fault, err.Error())
	}
	assert.Nil(t, r.Store.View().Queue("fine"))
	assert.EqualValues(t, 1, r.Store.View().Queue("default").Version)
	r.submit(job("after", "a", quick))
	r.awaitEnd("after")
}

func TestAForcedApplyRunsWithoutTheMissingWeight(t *testing.T) {
	r := start(t, 1, "")
	_, err := r.Server.ApplyQueues(t.Context(), leader.QueueChange{Configs: r.parse(queueBlock("default", 1, `weight "absent" { weight = 5 }`)), Force: true})
	require.NoError(t, err)
	r.occupy("runs", "a")
	assert.True(t, r.job("runs").Choice.Terms[0].Assumed)
}

func TestAResizedAllocatorKeepsItsTasks(t *testing.T) {
	r := start(t, 1, "")
	r.occupy("first", "a")
	r.submit(job("second", "a", forever))
	r.settle()
	require.Equal(t, []string{"first"}, r.placed())

	_, err := r.apply(queueBlock("default", 2, ""))
	require.NoError(t, err)
	r.awaitRunning("second")
	assert.Equal(t, []string{"first", "second"}, r.placed())
	assert.EqualValues(t, 1, r.job("first").Live)
	nodes, err := r.Server.Nodes(t.Context())
	require.NoError(t, err)
	require.Len(t, nodes, 1)
	assert.EqualValues(t, 200, nodes[0].Total.CPU)
}

func TestQueuesComeAndGo(t *testing.T) {
	r := start(t, 1, "")
	r.occupy("holder", "a")
	r.submit(job("stuck", "a", quick))
	for _, id := range []string{"first", "again"} {
		_, err := r.apply(queueBlock("other", 1, usageWeight))
		require.NoError(t, err)
		r.submit(job(id, "a", quick, inQueue("other")))
		r.awaitEnd(id)
		r.commit(&state.Command{Action: &state.Command_DeleteQueue{DeleteQueue: &state.DeleteQueue{Queue: "other"}}})
	}
	assert.Equal(t, []string{"holder", "first", "again"}, r.placed())
	testbinary.Wait(t, "the deleted queue's plugins to end", func() bool { return len(r.Plugins().Status()) == 1 })
	_, err := r.Server.Ranking(t.Context(), "other", 0)
	assert.ErrorIs(t, err, state.ErrNotFound)
}

func TestADryRunShowsTheMovesAndMakesNone(t *testing.T) {
	r := start(t, 2, sizeWeight)
	r.occupy("holder", "a", slots(2))
	r.submit(job("huge", "a", quick, slots(3)), job("small", "a", quick), job("large", "a", quick, slots(2)))

	before, after, err := r.Server.PreviewQueue(t.Context(), r.parse(queueBlock("default", 2, favourLarge))[0])
	require.NoError(t, err)
	assert.Equal(t, []string{"small", "large", "huge"}, order(before))
	assert.Equal(t, []string{"large", "small", "huge"}, order(after), "what no node can hold stays set aside")
	assert.Equal(t, order(before), order(r.ranking()))
	assert.EqualValues(t, 1, r.Store.View().Queue("default").Version)
	assert.Len(t, r.Plugins().Status(), 2)
}

// The allocator is not relaunched for this setting, so its session has to hear of the change.
func TestANewStartTimeoutHoldsForTheNextAllocation(t *testing.T) {
	r := start(t, 1, `start_timeout = "1ms"`)
	r.settle()
	_, err := r.apply(queueBlock("default", 1, `start_timeout = "5m"`))
	require.NoError(t, err)

	r.submit(job("patient", "a", quick))
	var first *state.Allocation
	r.Await("its first allocation to end", func(view *state.View) bool {
		for first = range view.JobAllocations(view.Job("default", "patient")) {
			break
		}
		return first != nil && !first.Live()
	})
	require.Equal(t, state.Allocation_SUCCEEDED, first.State(), first.Status.GetMessage())
}

func TestNoQueueChangesIfALaterOneCannotChangeItsAllocator(t *testing.T) {
	r := start(t, 1, "")
	r.occupy("holder", "a")
	_, err := r.apply(queueBlock("earlier", 1, "") + "queue \"default\" {\n  allocator \"yarnsim\" {}\n}\n")
	require.ErrorIs(t, err, state.ErrConflict)
	assert.ErrorContains(t, err, `queue "default" has live allocations on allocator "local"`)
	assert.Nil(t, r.Store.View().Queue("earlier"))

	_, err = r.apply(queueBlock("idle", 1, ""))
	require.NoError(t, err)
	applied, err := r.apply("queue \"idle\" {\n  allocator \"yarnsim\" {}\n}\n")
	require.NoError(t, err)
	assert.Equal(t, []leader.Applied{{Name: "idle", Version: 2, Changed: true}}, applied)
}

func TestQueuesAreLimited(t *testing.T) {
	t.Parallel()
	r := rig{agenttest.Start(t, "limits { max_queues = 2 }\n"+queueBlock("default", 1, "")), t}
	r.settle()
	_, err := r.apply(queueBlock("a", 1, "") + queueBlock("b", 1, ""))
	require.ErrorContains(t, err, "would have 3, and its max_queues is 2")
	require.Nil(t, r.Store.View().Queue("a"), "all or nothing")

	faults := make(chan error)
	for _, name := range []string{"a", "b"} {
		change := leader.QueueChange{Configs: r.parse(queueBlock(name, 1, ""))}
		go func() {
			_, err := r.Server.ApplyQueues(t.Context(), change)
			faults <- err
		}()
	}
	require.NotEqual(t, <-faults == nil, <-faults == nil, "one of two at once gets the last place")
	_, err = r.apply(queueBlock("default", 2, ""))
	require.NoError(t, err)
}
