package leader_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/agent/agenttest"
	"github.com/usher/usher/internal/leader/pluginhost/rogue"
	"github.com/usher/usher/state"
)

func pauseQueue(paused bool) *state.Command {
	return &state.Command{Action: &state.Command_PauseQueue{PauseQueue: &state.PauseQueue{Queue: "default", Paused: paused}}}
}

// BenchmarkTurnaround runs empty tasks through one slot, and reports the median
// time from one's exit to the next one's start. Its floor is two commits.
func BenchmarkTurnaround(b *testing.B) {
	for _, mode := range []rogue.Mode{rogue.Behave, rogue.Slow} {
		b.Run("weight="+string(mode), func(b *testing.B) {
			r, plugin := startWithRogue(b, allWeights)
			plugin.Set(b, mode)
			measureTurnaround(b, r)
		})
	}
}

func measureTurnaround(b *testing.B, r rig) {
	var commits []time.Duration
	for range 101 {
		began := time.Now()
		r.commit(pauseQueue(true))
		commits = append(commits, time.Since(began))
	}
	r.submit(job("parent", "a", quick, parameterized))
	r.flood("parent", b.N+1)
	r.settle()
	b.ResetTimer()
	r.commit(pauseQueue(false))
	view := r.Await("the jobs to end", func(view *state.View) bool { return view.Job("default", "parent").Children.Dead > int64(b.N) })
	b.StopTimer()

	ran := slices.SortedFunc(view.Allocations("", ""), func(a, b *state.Allocation) int { return cmp.Compare(a.Sequence, b.Sequence) })
	require.Len(b, ran, b.N+1)
	var gaps []time.Duration
	for i := range b.N {
		gaps = append(gaps, time.Duration(ran[i+1].Status.Tasks[0].StartTime-ran[i].Status.Tasks[0].FinishTime))
	}
	b.ReportMetric(median(gaps).Seconds()*1000, "idle-ms")
	b.ReportMetric(float64(median(gaps))/float64(median(commits)), "idle/commit")
}

// BenchmarkDispatch has 64 clients submit to a full cluster, until all the jobs are scored.
func BenchmarkDispatch(b *testing.B) {
	for name, weights := range map[string]string{"no weights": "", "three weights": allWeights} {
		b.Run(name, func(b *testing.B) {
			r := rig{agenttest.Start(b, queueBlock("default", 1, weights)), b}
			r.occupy("holder", "a")
			r.submit(job("parent", "a", quick, parameterized))
			b.ResetTimer()
			r.flood("parent", b.N)
			r.settle()
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "jobs/s")
		})
	}
}

// BenchmarkGroups runs a job's allocations as that many groups of one, and as one group.
func BenchmarkGroups(b *testing.B) {
	for _, size := range []struct{ groups, count int }{{100, 1}, {1000, 1}, {1, 1000}} {
		b.Run(fmt.Sprintf("%dx%d", size.groups, size.count), func(b *testing.B) {
			r := rig{agenttest.Start(b, queueBlock("default", 16, allWeights)), b}
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				wide := job(fmt.Sprint("wide", i), "a", quick)
				group := *wide.TaskGroups[0]
				wide.TaskGroups = nil
				for _, name := range numbered("group", size.groups) {
					group.Name, group.Count = &name, &size.count
					wide.TaskGroups = append(wide.TaskGroups, new(group))
				}
				r.submit(wide)
				r.awaitEnd(*wide.ID)
			}
		})
	}
}

func median(samples []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}
