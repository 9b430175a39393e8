package leader

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/cluster"
	"github.com/usher/usher/internal/jobspec"
	"github.com/usher/usher/internal/leader/pluginhost"
	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/access"
)

// scriptedLog applies commands straight to a store, and can leave their fate open as raft does.
type scriptedLog struct {
	store *state.Store

	mu      sync.Mutex
	entries []*state.Command
	// doubtful, if set, picks the commands that fail with an unknown outcome.
	// Those for which it also says lands are applied by the next barrier.
	doubtful func(*state.Command) (doubt, lands bool)
	inFlight []*state.Command
}

func (l *scriptedLog) Apply(_ context.Context, command *state.Command) (*state.Result, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.doubtful != nil {
		if doubt, lands := l.doubtful(command); doubt {
			if lands {
				l.inFlight = append(l.inFlight, command)
			}
			return nil, cluster.ErrOutcomeUnknown
		}
	}
	return l.append(command)
}

func (l *scriptedLog) append(command *state.Command) (*state.Result, error) {
	l.entries = append(l.entries, command)
	return l.store.Apply(uint64(len(l.entries)), command)
}

func (l *scriptedLog) Barrier(context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, command := range l.inFlight {
		_, _ = l.append(command)
	}
	l.inFlight = nil
	return nil
}

func (*scriptedLog) IsLeader() bool { return true }

func (l *scriptedLog) count(wanted func(*state.Command) bool) (n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, command := range l.entries {
		if wanted(command) {
			n++
		}
	}
	return n
}

func isPlan(command *state.Command) bool { return command.GetPlan() != nil }

// lead runs a server on the log, with a queue of that many MHz and MB.
func lead(t *testing.T, log *scriptedLog, room int) *Server {
	t.Parallel()
	log.store = state.NewStore(access.Guard)
	dir, err := os.MkdirTemp("", "usher")
	require.NoError(t, err)
	plugins := pluginhost.New(pluginhost.Options{})
	s := New(Options{
		Store: log.store, Log: log, Plugins: plugins, Clock: SystemClock(), Logger: hclog.NewNullLogger(),
		WorkDir: dir, Retention: Retention{Jobs: time.Hour},
	})
	ctx, stepDown := context.WithCancel(context.Background())
	var leading sync.WaitGroup
	leading.Go(func() { s.Lead(ctx, 1) })
	t.Cleanup(func() {
		stepDown()
		leading.Wait()
		assert.Empty(t, plugins.Status(), "stepping down ends the plugins")
		plugins.Close()
		// The tasks' supervisor may still be writing its last.
		assert.Eventually(t, func() bool { return os.RemoveAll(dir) == nil }, time.Minute, 10*time.Millisecond)
	})
	queues, err := config.ParseQueues("test.hcl", fmt.Appendf(nil, "queue \"default\" {\nallocator \"local\" {\ncpu = %d\nmemory = %[1]d\n}\n}", room))
	require.NoError(t, err)
	_, err = s.ApplyQueues(t.Context(), QueueChange{Configs: queues})
	require.NoError(t, err)
	return s
}

// runToEnd runs a job of count tasks of 100 MHz and MB.
func runToEnd(t *testing.T, s *Server, count int) *state.Job {
	file, err := jobspec.Parse("job.hcl", fmt.Appendf(nil, `job "j" {
  type = "batch"
  group "g" {
    count = %d
    task "t" {
      driver = "raw_exec"
      config { command = "true" }
      resources {
        cpu    = 100
        memory = 100
      }
    }
  }
}`, count), jobspec.Options{})
	require.NoError(t, err)
	_, err = s.Register(t.Context(), Registration{Job: file.Job})
	require.NoError(t, err)
	require.Eventually(t, func() bool { return s.store.View().Job("default", "j").Finished() }, 2*time.Minute, 5*time.Millisecond)
	return s.store.View().Job("default", "j")
}

func TestAPlanOfUnknownFateIsNeitherLostNorRepeated(t *testing.T) {
	for _, lands := range []bool{false, true} {
		t.Run(fmt.Sprint("lands=", lands), func(t *testing.T) {
			var plans atomic.Int32
			log := &scriptedLog{doubtful: func(c *state.Command) (bool, bool) { return isPlan(c) && plans.Add(1) == 1, lands }}
			job := runToEnd(t, lead(t, log, 100), 2)
			assert.EqualValues(t, 2, job.Progress[0].Succeeded)
			assert.Equal(t, 2, log.count(isPlan))
			assert.Empty(t, log.inFlight, "the scheduler went on before the plan's fate was known")
		})
	}
}

func TestAResultThatFailsToCommitIsReportedAgain(t *testing.T) {
	var results atomic.Int32
	log := &scriptedLog{doubtful: func(c *state.Command) (bool, bool) {
		updates := c.GetUpdateAllocations().GetUpdates()
		return len(updates) > 0 && updates[0].Status.State == state.Allocation_SUCCEEDED && results.Add(1) == 1, false
	}}
	job := runToEnd(t, lead(t, log, 100), 1)
	assert.Equal(t, state.Job_SUCCEEDED, job.Outcome)
	assert.EqualValues(t, 2, results.Load())
	assert.Equal(t, 1, log.count(isPlan))
}

func TestWhatFitsTogetherIsOneEntry(t *testing.T) {
	log := new(scriptedLog)
	runToEnd(t, lead(t, log, 2000), 20)
	assert.Equal(t, 1, log.count(isPlan))
}

func TestATaskCostsTwoEntriesAndOneMoreIfItLasts(t *testing.T) {
	const tasks = 30
	log := new(scriptedLog)
	runToEnd(t, lead(t, log, 100), tasks)
	running := log.count(func(c *state.Command) bool {
		updates := c.GetUpdateAllocations().GetUpdates()
		return len(updates) > 0 && updates[0].Status.State == state.Allocation_RUNNING
	})
	assert.LessOrEqual(t, running, tasks)
	const setUp = 5 // The cluster's name, the queue, the allocator's checkpoint and the job, with one to spare.
	assert.LessOrEqual(t, log.count(func(*state.Command) bool { return true })-running, setUp+2*tasks)
}

// readerWithAllocations places count allocations of the job "j", with no allocator running.
func readerWithAllocations(t *testing.T, log *scriptedLog, count int32) (reader *reportReader, ids []string) {
	s := New(Options{Store: log.store, Log: log, Clock: SystemClock()})
	l := &leadership{Server: s, time: startQueueTime(s.clock, 0)}
	commit := func(command *state.Command) {
		_, err := l.commit(t.Context(), command)
		require.NoError(t, err)
	}
	queue := config.ForServer(config.NewQueue("default"))
	commit(&state.Command{Action: &state.Command_ApplyQueue{ApplyQueue: &state.ApplyQueue{Config: queue}}})
	spec := &state.Spec{Queue: "default", Groups: []*state.Group{{Name: "g", Count: count}}}
	commit(&state.Command{Action: &state.Command_RegisterJob{RegisterJob: &state.RegisterJob{Namespace: "default", Id: "j", Spec: spec}}})
	for range count {
		allocation := log.store.View().Job("default", "j").NextAllocation(0, 0)
		placements := []*state.Plan_Placement{{Allocations: []*state.Allocation{allocation}}}
		commit(&state.Command{Action: &state.Command_Plan{Plan: &state.Plan{Queue: "default", Placements: placements}}})
		ids = append(ids, allocation.Id)
	}
	return &reportReader{runner: &runner{leader: l, queue: "default"}, config: queue}, ids
}

func TestALargeReportIsSplitWithItsCheckpointLast(t *testing.T) {
	for count, message := range map[int32]string{200: strings.Repeat("é", 1<<15), 600: ""} {
		log := &scriptedLog{store: state.NewStore(access.Guard)}
		reader, ids := readerWithAllocations(t, log, count)
		report := &allocator.Report{Checkpoint: []byte("done")}
		for _, id := range ids {
			report.Statuses = append(report.Statuses, &allocator.Status{AllocationId: id, State: allocator.State_STATE_SUCCEEDED, Message: message})
		}

		before := len(log.entries)
		require.NoError(t, reader.read(t.Context(), report))
		entries := log.entries[before:]
		require.Greater(t, len(entries), 1, count)
		for i, entry := range entries {
			assert.Less(t, entry.SizeVT(), 512<<10)
			assert.Equal(t, i == len(entries)-1, entry.GetUpdateAllocations().Checkpoint != nil)
		}
		assert.Equal(t, state.Job_SUCCEEDED, log.store.View().Job("default", "j").Outcome)
		assert.Equal(t, "done", string(log.store.View().Checkpoint("default")))
	}
}

// deposedLog is that of a leader which has been replaced, and has yet to hear of it.
type deposedLog struct{ Log }

func (deposedLog) Apply(context.Context, *state.Command) (*state.Result, error) {
	return nil, cluster.ErrOutcomeUnknown
}

func (deposedLog) Barrier(context.Context) error { return cluster.ErrOutcomeUnknown }

func TestADeposedLeaderAcknowledgesNoStatusEvenIfItIsNoNews(t *testing.T) {
	log := &scriptedLog{store: state.NewStore(access.Guard)}
	reader, ids := readerWithAllocations(t, log, 1)
	report := &allocator.Report{Statuses: []*allocator.Status{{AllocationId: ids[0], Message: "about to start"}}}
	require.NoError(t, reader.read(t.Context(), report))
	entries := len(log.entries)
	require.NoError(t, reader.read(t.Context(), report))
	require.Len(t, log.entries, entries)

	reader.leader.options.Log = deposedLog{log}
	require.ErrorIs(t, reader.read(t.Context(), report), cluster.ErrOutcomeUnknown)
}

func TestBothProtocolsNumberStatesAlike(t *testing.T) {
	require.Len(t, allocator.State_name, len(state.Allocation_State_name))
	for number, name := range state.Allocation_State_name {
		assert.Equal(t, "STATE_"+name, allocator.State_name[number])
	}
}

func TestLatestLaunchAgreesWithCountingThemAll(t *testing.T) {
	first := time.Date(2026, 3, 27, 0, 0, 0, 0, time.UTC)
	for _, crons := range [][]string{{"*/7 * * * *"}, {"30 2 * * *"}, {"0 0 1 * *", "5 9 * * MON"}, {"*/20 * 3 * * * *"}} {
		timetable := &state.Periodic{Crons: crons, TimeZone: "Europe/Berlin"}
		due, _ := jobspec.NextLaunch(timetable, first)
		for want, now := due, due; now.Before(due.AddDate(0, 0, 40)); now = now.Add(11*time.Hour + 13*time.Second) {
			for next, _ := jobspec.NextLaunch(timetable, want); !next.After(now); next, _ = jobspec.NextLaunch(timetable, want) {
				want = next
			}
			require.Equal(t, want.Unix(), latestLaunch(timetable, due, now).Unix(), "%v at %v", crons, now)
		}
	}
}
