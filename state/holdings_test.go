package state_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/state"
)

func sized(command *state.Command, bytes int) *state.Command {
	command.GetRegisterJob().Spec.Source = make([]byte, bytes)
	return command
}

func following(command *state.Command, ids ...string) *state.Command {
	spec := command.GetRegisterJob().Spec
	for _, id := range ids {
		spec.Dependencies = append(spec.Dependencies, &state.Dependency{JobId: id, AnyOutcome: true})
	}
	return command
}

func TestParentsAreBounded(t *testing.T) {
	f := newFixture(t)
	limited := func(command *state.Command) *state.Command {
		command.Limits = &state.Limits{MaxParentJobs: 2}
		return command
	}
	f.must(limited(registerParent("a")))
	f.must(limited(registerParent("b")))
	f.must(limited(dispatch("a", 1)))
	f.reload()
	f.refused(limited(registerParent("c")), state.ErrLimit, "max_parent_jobs of 2")
	f.must(limited(sized(registerParent("a"), 1000)))
	f.must(limited(dispatch("a", 2)))
	f.must(limited(register("default", "plain", 1)))
	f.must(stop("b", false))
	f.must(limited(registerParent("c")))
	f.refused(limited(registerParent("b")), state.ErrLimit, "max_parent_jobs of 2")
}

func TestJobDataIsBounded(t *testing.T) {
	f := newFixture(t)
	limited := func(command *state.Command) *state.Command {
		command.Limits = &state.Limits{MaxJobDataMb: 1, MaxFinishedDataMb: 1}
		return command
	}
	f.must(limited(sized(register("default", "large", 1), 400<<10)))
	f.must(limited(sized(registerParent("parent"), 400<<10)))
	children := make([]*state.DispatchJob, 20)
	for i := range children {
		children[i] = child(i, "")
		children[i].Dispatch.Payload = make([]byte, 16<<10)
	}
	batch := f.must(limited(dispatchBatch("parent", children...)))
	require.EqualValues(t, (1024-800)/16, batch.Count)
	require.ErrorIs(t, batch.Batch.Children()[19].Err, state.ErrLimit)

	f.reload()
	f.refused(limited(register("default", "small", 1)), state.ErrLimit, "max_job_data_mb of 1")
	f.refused(limited(sized(registerParent("parent"), 401<<10)), state.ErrLimit, "max_job_data_mb of 1")
	f.must(limited(sized(register("default", "large", 1), 1<<10)))
	f.must(limited(register("default", "small", 1)))

	// What has finished counts against a limit of its own.
	for _, id := range []string{"first", "second"} {
		f.must(limited(sized(register("default", id, 1), 600<<10)))
		f.must(stop(id, false))
	}
	f.reload()
	f.refused(limited(register("default", "third", 1)), state.ErrLimit, "max_finished_data_mb of 1")
	f.must(stop("first", true))
	f.must(limited(register("default", "third", 1)))
}

func TestJobDataIsTheSameAfterARestoreAndGoesWithTheJobs(t *testing.T) {
	f, restored := newFixture(t), newFixture(t)
	const kb = 1 << 10
	steps := []struct {
		command func() *state.Command
		wantKB  int64
	}{
		{func() *state.Command { return sized(register("default", "first", 1), 10*kb) }, 10},
		{func() *state.Command { return sized(register("default", "second", 1), 10*kb) }, 20},
		{func() *state.Command { return following(sized(registerParent("parent"), 100*kb), "first", "second") }, 120},
		{func() *state.Command { return dispatchBatch("parent", child(1, ""), child(2, "")) }, 121},
		{func() *state.Command { return sized(registerParent("parent"), 200*kb) }, 321}, // The children keep the old spec.
		{func() *state.Command { return sized(registerParent("parent"), 50*kb) }, 171},
		{func() *state.Command { return stop("first", true) }, 160},
		{func() *state.Command { return stop("second", true) }, 150},
		{func() *state.Command { return stop("parent/1", true) }, 150},
		{func() *state.Command { return stop("parent/2", true) }, 50},
		{func() *state.Command { return stop("parent", true) }, 0},
	}
	for i, step := range steps {
		f.must(step.command())
		restored.must(step.command())
		restored.reload()
		require.Equal(t, step.wantKB, f.View().JobDataBytes()/kb, "step %d", i)
		require.Equal(t, f.View().JobDataBytes(), restored.View().JobDataBytes(), "step %d", i)
	}
	require.Zero(t, f.View().JobDataBytes())
}

// BenchmarkWaitingChildren sets the memory of a child that has dependencies beside what it counts for.
func BenchmarkWaitingChildren(b *testing.B) {
	const children = 200
	for _, dependencies := range []int{0, 32, 1000} {
		b.Run(fmt.Sprint(dependencies), func(b *testing.B) {
			for b.Loop() {
				f, parent := newFixture(b), registerParent("parent")
				for i := range dependencies {
					f.must(register("default", fmt.Sprint("shard-", i), 1))
					following(parent, fmt.Sprint("shard-", i))
				}
				f.must(parent)
				live := func() (float64, float64) {
					var stats runtime.MemStats
					runtime.GC()
					runtime.ReadMemStats(&stats)
					return float64(stats.HeapAlloc), float64(f.View().JobDataBytes())
				}
				heapBefore, countedBefore := live()
				for i := range children {
					f.must(dispatch("parent", i))
				}
				heap, counted := live()
				b.ReportMetric((heap-heapBefore)/children, "heap-B/child")
				b.ReportMetric((counted-countedBefore)/children, "counted-B/child")
			}
		})
	}
}
