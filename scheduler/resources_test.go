package scheduler_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// Neither the broker nor the scheduler has heard of this resource.
func TestAThirdResourceIsOnlyData(t *testing.T) {
	plain, special := nodeOf("plain", 1000, 1000), nodeOf("special", 4000, 4000)
	special.Total = special.Total.With("qubit", 2)
	special.Available = special.Total
	w := newWorld(t, "", plain, special)
	submit := func(id string, cpu, qubits, limit int64) {
		group := &state.Group{Name: "g", Count: 1, TimeLimitMs: limit}
		group.SetSize(resource.Vector{CPU: cpu, Memory: 100}.With("qubit", qubits))
		w.must(register(id, specOf("a", 50, group)))
	}
	placed := func() map[string]string {
		nodes := map[string]string{}
		for _, allocation := range w.decide() {
			nodes[allocation.JobId] = allocation.NodeId
		}
		return nodes
	}
	submit("first", 100, 1, hour)
	submit("head", 100, 2, hour)
	submit("long", 100, 1, 2*hour)
	submit("short", 100, 1, minute)
	submit("unaffected", 2000, 0, 2*hour)
	submit("impossible", 100, 3, hour)
	require.Equal(t, map[string]string{"first": "special", "short": "special", "unaffected": "special"}, placed())

	snapshot := w.snapshot()
	require.Equal(t, "next; waits for 2 qubit to come free on node special, within 1h0m0s", snapshot.Standing(1).Reason)
	require.Contains(t, snapshot.Standing(3).Reason, "it needs 100 MHz and 100 MB and 3 qubit")
	view := w.store.View()
	require.Equal(t, w.now+2*hour, snapshot.Explain(view, view.Job("default", "long")).Latest.StartsAt)

	w.elect()
	require.Empty(t, placed())
	for allocation := range view.LiveAllocations(queueName) {
		w.end(allocation.Id, state.Allocation_SUCCEEDED)
	}
	require.Equal(t, map[string]string{"head": "special"}, placed())
}
