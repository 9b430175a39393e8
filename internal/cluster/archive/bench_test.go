package archive_test

import (
	"flag"
	"fmt"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/cluster/archive"
	"github.com/usher/usher/state"
)

var jobsFlag = flag.Int("jobs", 200_000, "how many jobs BenchmarkLifeOfAJob takes through each step")

// BenchmarkLifeOfAJob gives the processor time of each step, compactions included, with an archive and without.
// Every step finds its rows archived.
func BenchmarkLifeOfAJob(b *testing.B) {
	for _, archives := range []bool{false, true} {
		b.Run(fmt.Sprint("archive=", archives), func(b *testing.B) {
			for b.Loop() {
				s := &store{Store: state.NewStore(nil), b: b}
				if archives {
					folder, err := archive.OpenFolder(filepath.Join(b.TempDir(), "archives"), hclog.NewNullLogger(), func(err error) { panic(err) })
					require.NoError(b, err)
					b.Cleanup(folder.Close)
					db, err := folder.New()
					require.NoError(b, err)
					s.UseArchive(db)
				}
				s.live()
			}
		})
	}
}

type store struct {
	*state.Store
	b     *testing.B
	index uint64
}

const jobsAtOnce = 250

func jobID(number int) string { return fmt.Sprintf("job-%08x", uint32(number)*0x9e3779b1) }

func (s *store) live() {
	config := &state.QueueConfig{Name: "default", HalfLifeMs: state.HourMs, Allocator: &state.Plugin{Name: "local"}}
	s.Batch(func(batch state.Batch) {
		s.apply(batch, &state.Command{Action: &state.Command_ApplyQueue{ApplyQueue: &state.ApplyQueue{Config: config}}})
	})
	s.step("submit", func(batch state.Batch, id string) {
		source := fmt.Appendf(nil, `{"ID":%q,"command":"/opt/simulate","args":["--input","/data/%s.csv"]%100s}`, id, id, "")
		spec := &state.Spec{Source: source, Name: id, Queue: "default", Groups: []*state.Group{{Name: "main", Count: 1, CpuMhz: 1000}}}
		s.apply(batch, &state.Command{Action: &state.Command_RegisterJob{RegisterJob: &state.RegisterJob{Namespace: "default", Id: id, Spec: spec}}})
	})
	s.step("run", func(batch state.Batch, id string) {
		allocation := batch.View().Job("default", id).NextAllocation(0, 0)
		allocation.Tenant = "default"
		plan := &state.Plan{Queue: "default", Placements: []*state.Plan_Placement{{Allocations: []*state.Allocation{allocation}}}}
		require.EqualValues(s.b, 1, s.apply(batch, &state.Command{Action: &state.Command_Plan{Plan: plan}}).Count)
		ended := []*state.UpdateAllocations_Update{{AllocationId: allocation.Id, Status: &state.Status{State: state.Allocation_SUCCEEDED}}}
		s.apply(batch, &state.Command{Action: &state.Command_UpdateAllocations{UpdateAllocations: &state.UpdateAllocations{Queue: "default", Updates: ended}}})
	})
	s.step("look-up", func(batch state.Batch, id string) {
		require.True(s.b, batch.View().Job("default", id).Finished())
	})
	calls := 0
	s.step("collect", func(batch state.Batch, _ string) {
		if calls++; calls%jobsAtOnce == 1 {
			s.apply(batch, &state.Command{Action: &state.Command_Collect{Collect: &state.Collect{}}})
		}
	})
	require.Nil(s.b, s.View().Job("default", jobID(*jobsFlag-1)))
}

func (s *store) apply(batch state.Batch, command *state.Command) *state.Result {
	s.index++
	command.Format, command.IssuedAt = state.Format, int64(s.index)
	result, err := batch.Apply(s.index, command)
	require.NoError(s.b, err)
	return result
}

func (s *store) step(name string, do func(batch state.Batch, id string)) {
	began := processorTime(s.b)
	for first := 0; first < *jobsFlag; first += jobsAtOnce {
		s.Batch(func(batch state.Batch) {
			for i := first; i < min(first+jobsAtOnce, *jobsFlag); i++ {
				do(batch, jobID(i))
			}
		})
		for s.Archive(s.index) {
		}
	}
	s.b.ReportMetric(float64((processorTime(s.b)-began).Microseconds())/float64(*jobsFlag), "µs/"+name)
}

func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
