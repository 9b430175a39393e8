package state_test

import (
	"bytes"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"testing"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/usher/usher/state"
	"github.com/usher/usher/state/access"
)

// The rules of jobs, plans and usage are in the scheduler's scenarios. These
// tests are of what only the store does.

type fixture struct {
	*state.Store
	t     testing.TB
	index uint64
	now   int64
}

func newFixture(t testing.TB) *fixture {
	f := &fixture{Store: state.NewStore(access.Guard), t: t, now: 1_800_000_000_000}
	f.must(applyQueue("default", "local"))
	return f
}

func (f *fixture) try(command *state.Command) (*state.Result, error) {
	f.index++
	command.Format, command.IssuedAt, command.IssueTime = state.Format, f.now, f.now*1e6
	return f.Apply(f.index, command)
}

func (f *fixture) must(command *state.Command) *state.Result {
	result, err := f.try(command)
	require.NoError(f.t, err)
	return result
}

func (f *fixture) saved() []byte { return save(f.t, f.View()) }

// place starts the next allocation of a job, and returns its ID.
func (f *fixture) place(id string) string {
	allocation := f.View().Job("default", id).NextAllocation(0, f.now)
	allocation.Tenant, allocation.CpuMhz = "default", 100
	plan := &state.Plan{Queue: "default", Placements: []*state.Plan_Placement{{Allocations: []*state.Allocation{allocation}}}}
	require.EqualValues(f.t, 1, f.must(&state.Command{Action: &state.Command_Plan{Plan: plan}}).Count)
	return allocation.Id
}

func (f *fixture) report(id string, as state.Allocation_State) int32 {
	return f.must(&state.Command{Action: &state.Command_UpdateAllocations{UpdateAllocations: &state.UpdateAllocations{
		Queue: "default", Checkpoint: []byte("after " + id),
		Updates: []*state.UpdateAllocations_Update{{AllocationId: id, Status: &state.Status{State: as}}},
	}}}).Count
}

func applyQueue(name, allocator string) *state.Command {
	config := &state.QueueConfig{Name: name, HalfLifeMs: 3600_000, Allocator: &state.Plugin{Name: allocator}}
	return &state.Command{Action: &state.Command_ApplyQueue{ApplyQueue: &state.ApplyQueue{Config: config}}}
}

func applyNamespace(name string) *state.Command {
	return &state.Command{Action: &state.Command_ApplyNamespace{ApplyNamespace: &state.ApplyNamespace{Namespace: &state.Namespace{Name: name}}}}
}

func register(namespace, id string, count int32) *state.Command {
	spec := &state.Spec{Source: make([]byte, 300), Queue: "default", Priority: 50, Groups: []*state.Group{{Name: "main", Count: count, CpuMhz: 100}}}
	return &state.Command{Action: &state.Command_RegisterJob{RegisterJob: &state.RegisterJob{Namespace: namespace, Id: id, Spec: spec}}}
}

func registerParent(id string) *state.Command {
	command := register("default", id, 1)
	command.GetRegisterJob().Spec.Parameterized = &state.Parameterized{}
	return command
}

func dispatch(parent string, child int) *state.Command {
	return &state.Command{Action: &state.Command_DispatchJob{DispatchJob: &state.DispatchJob{Namespace: "default", ParentId: parent, Id: fmt.Sprintf("%s/%d", parent, child)}}}
}

func stop(id string, purge bool) *state.Command {
	return &state.Command{Action: &state.Command_StopJobs{StopJobs: &state.StopJobs{Jobs: []*state.JobKey{{Namespace: "default", Id: id}}, Purge: purge}}}
}

func withID(id string, command *state.Command) *state.Command {
	command.RequestId = id
	return command
}

// populated has something of every kind.
func populated(t testing.TB) *fixture {
	f := newFixture(t)
	f.must(applyNamespace("other"))
	f.must(registerParent("parent"))
	f.must(withID("first", dispatch("parent", 1)))
	f.must(dispatch("parent", 2))
	f.report(f.place("parent/1"), state.Allocation_SUCCEEDED)
	f.must(register("default", "sweep", 3))
	f.report(f.place("sweep"), state.Allocation_RUNNING)
	f.must(stop("parent/2", true))
	return f
}

func TestASnapshotHoldsEverything(t *testing.T) {
	original := populated(t)
	restored := &fixture{Store: state.NewStore(access.Guard), t: t, index: original.index, now: original.now}
	before := restored.View()
	require.NoError(t, restored.Restore(bytes.NewReader(original.saved())))
	require.Equal(t, original.saved(), restored.saved())
	<-before.Replaced()

	view := restored.View()
	require.Same(t, view.Job("default", "parent").Spec, view.Job("default", "parent/1").Spec)
	require.Equal(t, state.Job_STOPPED, view.Record("default", "parent/2").Outcome)
	require.Nil(t, view.Record("default", "parent/"))
	require.NotEmpty(t, view.Checkpoint("default"))

	// Both go on alike, and the restored one knows what was asked before.
	for _, f := range []*fixture{original, restored} {
		require.Equal(t, "parent/1", f.must(withID("first", dispatch("parent", 3))).JobId)
		f.place("sweep")
	}
	require.Equal(t, original.saved(), restored.saved())
}

func TestADamagedSnapshotChangesNothing(t *testing.T) {
	good, f := populated(t).saved(), newFixture(t)
	before := f.View()
	for at := range good {
		require.Error(t, f.Restore(bytes.NewReader(good[:at])), "cut at %d", at)
		flipped := bytes.Clone(good)
		flipped[at] ^= 0x10
		require.Error(t, f.Restore(bytes.NewReader(flipped)), "flipped at %d", at)
	}
	require.Same(t, before, f.View())
}

func TestASnapshotOfANewerFormatIsRefused(t *testing.T) {
	header, err := (&state.Frame{Item: &state.Frame_Header{Header: &state.Header{Format: state.Format + 1}}}).MarshalVT()
	require.NoError(t, err)
	snapshot := slices.Concat([]byte("usher snapshot\n"), []byte{0, 0, 0, byte(len(header))}, header)
	require.ErrorIs(t, state.NewStore(access.Guard).Restore(bytes.NewReader(snapshot)), state.ErrFormat)
}

func FuzzRestore(f *testing.F) {
	f.Add(populated(f).saved())
	f.Add(newFixture(f).saved())
	f.Fuzz(func(t *testing.T, snapshot []byte) {
		store := &fixture{Store: state.NewStore(access.Guard), t: t}
		if store.Restore(bytes.NewReader(snapshot)) == nil {
			require.NoError(t, store.Restore(bytes.NewReader(store.saved())))
		}
	})
}

func TestAnUnknownEntryHaltsTheServer(t *testing.T) {
	newer := stop("job", false)
	newer.Format = state.Format + 1
	newerFormat, err := newer.MarshalVT()
	require.NoError(t, err)
	for name, entry := range map[string][]byte{
		"a newer format":     newerFormat,
		"an unknown command": protowire.AppendBytes(protowire.AppendTag(nil, 999, protowire.BytesType), nil),
		"nonsense":           {0xff},
	} {
		var halted error
		fsm := state.FSM{Store: state.NewStore(access.Guard), Halt: func(err error) { halted = err }}
		require.Panics(t, func() { fsm.ApplyBatch([]*raft.Log{{Index: 7, Type: raft.LogCommand, Data: entry}}) }, name)
		require.ErrorIs(t, halted, state.ErrFormat, name)
		require.ErrorContains(t, halted, "entry 7", name)
		require.Zero(t, fsm.Store.View().Header().Index, name)
	}
}

func TestARepeatedRequestGetsItsFirstAnswer(t *testing.T) {
	f := newFixture(t)
	_, refusal := f.try(withID("stop", stop("job", false)))
	require.ErrorIs(t, refusal, state.ErrNotFound)
	first := f.must(withID("register", register("default", "job", 1)))

	_, err := f.try(withID("stop", stop("job", false)))
	require.Equal(t, refusal, err)
	require.False(t, f.View().Job("default", "job").Stopped)

	f.must(stop("job", false))
	f.now += 24 * 3600_000
	f.must(applyNamespace("later"))
	require.Equal(t, first, f.must(withID("register", register("default", "job", 1))))
	require.True(t, f.View().Job("default", "job").Stopped)
}

func TestLateAndRepeatedReportsChangeNothing(t *testing.T) {
	f := newFixture(t)
	f.must(register("default", "job", 1))
	id := f.place("job")
	require.EqualValues(t, 1, f.report(id, state.Allocation_RUNNING))
	require.Zero(t, f.report(id, state.Allocation_RUNNING))
	require.Zero(t, f.report(id, state.Allocation_PENDING))
	require.EqualValues(t, 1, f.report(id, state.Allocation_SUCCEEDED))
	require.Zero(t, f.report(id, state.Allocation_FAILED))
	require.Zero(t, f.report("unknown", state.Allocation_FAILED))
	require.Equal(t, state.Job_SUCCEEDED, f.View().Job("default", "job").Outcome)
}

func TestAllocationIDsMeetTheirClaimsAfterARestore(t *testing.T) {
	f := newFixture(t)
	f.must(register("default", "old", 1))
	backup := f.saved()
	f.must(register("default", "new", 1))
	oldID, newID := f.place("old"), f.place("new")

	require.NoError(t, f.Restore(bytes.NewReader(backup)))
	f.now++
	require.Equal(t, oldID, f.place("old"), "the same work has the same ID")
	f.must(register("default", "new", 1))
	require.NotEqual(t, newID, f.place("new"), "a fresh submission has a fresh one")
}

func TestQueuesAndNamespacesInUseAreProtected(t *testing.T) {
	f := newFixture(t)
	f.must(applyNamespace("other"))
	f.must(register("other", "job", 1))
	f.must(register("default", "job", 1))
	id := f.place("job")
	stale := applyQueue("default", "local")
	stale.GetApplyQueue().CheckVersion = new(uint64)
	for want, command := range map[string]*state.Command{
		"has live allocations":       applyQueue("default", "yarn"),
		"is at version 1, not 0":     stale,
		`queue "default" has unfini`: deleteQueue(),
		`"other" has unfinished`:     {Action: &state.Command_DeleteNamespace{DeleteNamespace: &state.DeleteNamespace{Name: "other"}}},
		"which does not exist":       register("missing", "job", 1),
		"letters, digits or hyphens": applyNamespace("../x"),
	} {
		_, err := f.try(command)
		require.ErrorContains(t, err, want)
	}

	f.report(id, state.Allocation_SUCCEEDED)
	f.must(applyQueue("default", "yarn"))
	require.Empty(t, f.View().Checkpoint("default"), "one allocator never gets another's checkpoint")
}

func ids(jobs iter.Seq[*state.Job]) (list []string) {
	for job := range jobs {
		list = append(list, job.Namespace+":"+job.Id)
	}
	return list
}

func TestListingsGoByPrefixAndResume(t *testing.T) {
	f := newFixture(t)
	f.must(applyNamespace("default-2"))
	f.must(registerParent("ab"))
	for _, job := range [][2]string{{"default", "a"}, {"default", "b"}, {"default-2", "ac"}, {"default-2", "z"}} {
		f.must(register(job[0], job[1], 1))
	}
	f.must(stop("a", false))
	purged := f.must(stop("b", true)).EvaluationId
	view := f.View()
	require.Equal(t, []string{"default:a", "default:ab"}, ids(view.Jobs("default", "", state.JobID{})))
	require.Equal(t, []string{"default:ab", "default-2:ac"}, ids(view.Jobs("*", "a", state.JobID{Namespace: "default", ID: "ab"})))
	require.Equal(t, []string{"default:ab"}, ids(view.Parents("*", "a", state.JobID{})))

	var all []string
	for evaluation := range view.Evaluations("", "") {
		all = append(all, evaluation.Id)
	}
	require.Len(t, all, 6)
	require.True(t, slices.IsSorted(all))
	require.Len(t, slices.Collect(view.Evaluations("", all[4])), 2)
	require.Len(t, slices.Collect(view.Evaluations(all[2][:8], "")), 1)
	require.Equal(t, "b", view.Evaluation(purged).JobId, "an evaluation outlives a purge")
}

func TestCollectionIsBoundedAndComplete(t *testing.T) {
	f := newFixture(t)
	f.must(register("default", "sweep", 1500))
	for range 1500 {
		f.report(f.place("sweep"), state.Allocation_SUCCEEDED)
	}
	f.must(register("default", "waiting", 1))
	bounds := &state.Collect{ThresholdMs: 1000, HistoryAgeMs: 1000, HistorySize: 10}
	require.EqualValues(t, 1, f.must(&state.Command{Action: &state.Command_Collect{Collect: bounds}}).Count, "the row of the owner, who has used nothing")
	require.False(t, f.View().Collectable(bounds, f.now+999))

	f.now += 1000
	var counts []int32
	for f.View().Collectable(bounds, f.now) {
		counts = append(counts, f.must(&state.Command{Action: &state.Command_Collect{Collect: bounds}}).Count)
	}
	require.Equal(t, []int32{1024 + 1, 1500 - 1024 + 1}, counts, "allocations, with one record and then one job")
	require.Equal(t, []string{"default:waiting"}, ids(f.View().Jobs("*", "", state.JobID{})))
	require.Empty(t, slices.Collect(f.View().Allocations("", "")))
}

func TestARetryCostsTheSameHoweverManyWait(t *testing.T) {
	const batch = 500
	f := newFixture(t)
	f.must(register("default", "sweep", 20*batch))
	failBatch := func() (bytes uint64) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for range batch {
			id := f.place("sweep")
			f.must(&state.Command{Action: &state.Command_UpdateAllocations{UpdateAllocations: &state.UpdateAllocations{
				Queue: "default", Updates: []*state.UpdateAllocations_Update{{
					AllocationId: id, Status: &state.Status{State: state.Allocation_FAILED},
					Retry: &state.Retry{Index: f.View().Allocation(id).Index, ReadyAt: f.now + 3600_000},
				}},
			}}})
		}
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	first := failBatch()
	earlier := f.View().Job("default", "sweep").Progress[0]
	for range 18 {
		failBatch()
	}
	require.Less(t, failBatch(), first*3/2)
	require.Len(t, earlier.Retries, batch, "an earlier row stays as it was")
}

func TestAWaitingJobIsSmall(t *testing.T) {
	const jobs = 20_000
	heap := func() uint64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	f := newFixture(t)
	before := heap()
	for i := range jobs {
		f.must(register("default", fmt.Sprint("job-", i), 1))
	}
	each := (heap() - before) / jobs
	runtime.KeepAlive(f)
	t.Logf("%d bytes a job", each)
	require.Less(t, each, uint64(1600))
}

func TestARehearsalChangesNothing(t *testing.T) {
	f := populated(t)
	saved, watch := f.saved(), f.View().WatchJob("default", "sweep")
	before, after, result, err := f.DryRun(stop("sweep", true))
	require.NoError(t, err)
	require.EqualValues(t, 1, result.Count)
	require.NotNil(t, before.Job("default", "sweep"))
	require.Nil(t, after.Job("default", "sweep"))
	require.Equal(t, saved, f.saved())
	select {
	case <-watch:
		t.Fatal("a watcher was woken")
	default:
	}
}
