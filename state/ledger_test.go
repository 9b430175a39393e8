package state_test

import (
	"fmt"
	"math"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/state"
)

// BenchmarkAYearsLedger has each of 1,000 owners run a job on each of 365 days. What is left once
// the jobs have been collected is the ledger, and a row or two for each owner.
func BenchmarkAYearsLedger(b *testing.B) {
	const owners, days, hourMs = 1000, 365, state.HourMs
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / 1e6
	}
	for b.Loop() {
		f := newFixture(b)
		before := heap()
		for range days {
			allocations := make([]string, owners)
			for i := range allocations {
				id := fmt.Sprint("job-", i)
				command := register("default", id, 1)
				command.Caller = &state.Owner{Name: fmt.Sprint("researcher-", i)}
				f.must(command)
				allocations[i] = f.place(id)
			}
			f.now += hourMs
			for _, id := range allocations {
				f.report(id, state.Allocation_SUCCEEDED)
			}
			f.now += 23 * hourMs
			for everything := new(state.Collect); f.View().Collectable(everything, f.now); {
				f.must(&state.Command{Action: &state.Command_Collect{Collect: everything}})
			}
		}
		grown, entries := heap()-before, 0
		for range f.View().Ledger(0, math.MaxInt32, f.now) {
			entries++
		}
		require.Equal(b, owners*days, entries)
		require.Less(b, grown, 100.0)
		b.ReportMetric(grown, "heap-MB")
		b.ReportMetric(float64(len(f.saved()))/1e6, "snapshot-MB")
	}
}
