package scheduler_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
)

func smallJob(i int) *state.Spec {
	return specOf(fmt.Sprint("t", i%10), 50, &state.Group{Name: "main", Count: 1, CpuMhz: 1000, MemoryMb: int64(i % 4), TimeLimitMs: hour})
}

// bytesAllocated is a measure of work that does not depend on the machine.
func bytesAllocated(work func()) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc - before.TotalAlloc)
}

func TestAnEventCostsTheSameBehindALongQueue(t *testing.T) {
	cost := func(jobs int) float64 {
		w := newWorld(t, formula, nodeOf("a", 1000, 1000), nodeOf("b", 1000, 1000))
		flood(w, jobs, smallJob)
		require.Len(t, w.decide(), 2)
		return bytesAllocated(func() {
			for range 50 {
				for _, change := range []scheduler.Capacity{{Removed: []string{"b"}}, {Nodes: w.nodes[1:]}, {}} {
					w.now += second
					w.scheduler.SetCapacity(change, w.now)
					require.Empty(t, w.decide())
				}
			}
		})
	}
	assert.InEpsilon(t, cost(500), cost(20_000), 0.1, "bytes allocated for ticks, and for nodes that come and go")
}

func TestLoadingInStepsGivesTheSameOrder(t *testing.T) {
	w := newWorld(t, formula)
	flood(w, 2500, smallJob)
	view, steps := w.store.View(), 0
	w.scheduler = scheduler.Load(view, view.Queue(queueName), w.now, func(s *scheduler.Scheduler) bool {
		steps++
		score(s, w.now, w.answer)
		return true
	})
	require.Equal(t, 3, steps)
	requireNaiveListing(w)
	require.Nil(t, scheduler.Load(view, view.Queue(queueName), w.now, func(*scheduler.Scheduler) bool { return false }))
}

// collect returns how many rows each entry removed.
func collect(w *world) (rows []int32) {
	for bounds := new(state.Collect); w.store.View().Collectable(bounds, w.now); w.catchUp() {
		rows = append(rows, w.must(&state.Command{Action: &state.Command_Collect{Collect: bounds}}).Count)
	}
	return rows
}

func runAll(w *world) {
	for placed := w.decide(); len(placed) > 0; placed = w.decide() {
		var updates []*state.UpdateAllocations_Update
		for _, allocation := range placed {
			updates = append(updates, scheduler.Conclude(w.store.View(), allocation.Id, &state.Status{State: state.Allocation_SUCCEEDED}, w.now))
		}
		w.must(reportOf(updates...))
	}
}

func TestNothingIsLeftOfJobsThatRanAndWereCollected(t *testing.T) {
	const jobs = 10_000
	liveBytes := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // Pools are emptied in two steps.
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	w := newWorld(t, formula, nodeOf("n", 200_000, 1000))
	empty := liveBytes()
	for i := range jobs {
		command := register(fmt.Sprint("job", i), smallJob(i))
		command.RequestId = fmt.Sprint("request", i)
		w.must(command)
	}
	runAll(w)
	w.now += hour
	collect(w)

	view := w.store.View()
	assert.Empty(t, slices.Collect(view.Jobs(state.AllNamespaces, "", state.JobID{})))
	assert.Empty(t, slices.Collect(view.Allocations("", "")))
	assert.Empty(t, slices.Collect(view.Evaluations("", "")))
	assert.Zero(t, w.scheduler.Waiting())
	assert.Less(t, liveBytes()-empty, 2<<20, "bytes left, which are mostly the receipts that are always kept")
	runtime.KeepAlive(w)
}

func TestPurgingAHugeJobTakesSeveralBoundedEntries(t *testing.T) {
	w := newWorld(t, formula, nodeOf("n", 200_000, 1000))
	w.must(register("sweep", specOf("t", 50, &state.Group{Name: "main", Count: 2500, CpuMhz: 1000})))
	runAll(w)
	left := func() int { return len(slices.Collect(w.store.View().Allocations("", ""))) }
	w.must(stop("sweep", true))
	assert.Nil(t, w.store.View().Job(state.DefaultNamespace, "sweep"))
	assert.Equal(t, 2500-1024, left())
	assert.Len(t, collect(w), 2)
	assert.Zero(t, left())
}
