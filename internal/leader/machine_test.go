package leader_test

import (
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/agent/agenttest"
	"github.com/usher/usher/state"
)

func TestQueuesHandOutOneMachineOnceAndInTurn(t *testing.T) {
	t.Parallel()
	r := rig{agenttest.Start(t, "queue \"default\" {}\nqueue \"other\" {}"), t}
	nodes, err := r.Server.Nodes(t.Context())
	require.NoError(t, err)
	fifths := func(n int64) func(*nomad.Job) {
		return func(j *nomad.Job) {
			j.TaskGroups[0].Tasks[0].Resources.MemoryMB = new(int(nodes[0].Total.Memory / 5 * n))
		}
	}
	_, cancel := r.Store.Subscribe(func() func(*state.Changes) {
		var held int64
		return func(changes *state.Changes) {
			for _, change := range changes.Allocations {
				if change.Before == nil {
					held += change.After.MemoryMb
				} else if change.Before.Live() && !change.After.Live() {
					held -= change.Before.MemoryMb
				}
				if held > nodes[0].Total.Memory {
					t.Errorf("%d MB are handed out, of %d", held, nodes[0].Total.Memory)
				}
			}
		}
	}())
	defer cancel()

	r.occupy("first", "a", fifths(2))
	r.occupy("second", "a", fifths(2))
	r.submit(job("large", "b", forever, fifths(4), inQueue("other")))
	require.NoError(t, r.Server.Settle(t.Context(), "other"))
	// These would fit, one after the other for ever, but the other queue asked first.
	r.submit(job("late", "a", forever, fifths(2)))
	r.stop("first")
	r.awaitEnd("first")
	r.settle()
	require.Zero(t, r.job("late").Live)
	r.stop("second")
	r.awaitRunning("large")

	r.Restart()
	r.settle()
	require.Zero(t, r.job("late").Live)
	r.stop("large")
	r.awaitRunning("late")
}

func TestALocalQueueOnSeveralServersNeedsAWorkDir(t *testing.T) {
	t.Parallel()
	r := rig{agenttest.Start(t, `server { server_stabilization_time = "1h" }`), t}
	follower := agenttest.Start(t, "name = \"follower\"\nserver { retry_join = [\""+r.RaftAddress()+"\"] }")
	follower.Await("the follower to catch up", func(view *state.View) bool { return view.Queue("default") != nil })
	_, err := r.apply(`queue "second" {}`)
	require.ErrorContains(t, err, "give it a work_dir")
	_, err = r.apply("queue \"second\" {\nallocator \"local\" { work_dir = \"" + r.Dir + "/shared\" }\n}")
	require.NoError(t, err)
}
