package state_test

import (
	"bytes"
	"flag"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/memarchive"
	"github.com/usher/usher/state"
)

var archiveSeeds = flag.Int("archive-seeds", 10, "how many histories compare a store that archives with one that does not")

// busyArchive lets commands come while rows are on their way.
type busyArchive struct {
	memarchive.Archive
	meanwhile func()
}

func (a *busyArchive) Write(edits []state.Edit) state.ArchiveView {
	if a.meanwhile != nil {
		a.meanwhile()
	}
	return a.Archive.Write(edits)
}

func (f *fixture) archiveAll() {
	for f.Archive(math.MaxUint64) {
	}
}

// twins gives the same commands to a store that archives, and to the model: one that keeps everything in go-memdb.
type twins struct {
	t            *testing.T
	random       *rand.Rand
	model, store *fixture
	archive      *busyArchive
	// names are all the IDs, of any kind, that have been in use.
	names []string
}

func (w *twins) pick(names ...string) string { return names[w.random.IntN(len(names))] }

func (w *twins) jobID() string {
	return fmt.Sprint(w.pick("a", "a", "b", "p/", "p/", "q/"), w.random.IntN(12))
}

func (w *twins) anyJob() *state.JobKey { return &state.JobKey{Namespace: "default", Id: w.jobID()} }

func deleteQueue() *state.Command {
	return &state.Command{Action: &state.Command_DeleteQueue{DeleteQueue: &state.DeleteQueue{Queue: "default"}}}
}

func (w *twins) command() *state.Command {
	view, size := w.model.View(), []int{10, 700, 700, 3000}[w.random.IntN(4)]
	switch w.random.IntN(16) {
	case 0, 1, 2:
		command := sized(register(w.pick("default", "default", "default-2"), strings.ReplaceAll(w.jobID(), "/", ""), 1+w.random.Int32N(2)), size)
		command.GetRegisterJob().Spec.Queue = w.pick("default", "default", "default", "other")
		if request := command.GetRegisterJob(); w.random.IntN(3) == 0 {
			following(command, w.pick(w.jobID(), w.jobID(), "p/batch-x"))
			request.Spec.Dependencies[0].AnyOutcome = w.random.IntN(3) == 0
			request.Endings = view.Endings(request.Namespace, request.Id, request.Spec, func(_, _, _ string) bool { return true })
		}
		return command
	case 3:
		if w.random.IntN(3) == 0 && view.CheckUnused("default") != nil {
			return deleteQueue()
		}
		return sized(registerParent(w.pick("p", "q")), size)
	case 4, 5:
		command := dispatch(w.pick("p", "q"), w.random.IntN(12))
		command.GetDispatchJob().Dispatch = &state.Dispatch{Payload: make([]byte, size), IdempotencyToken: w.pick("", "1", "2", "3"), Batch: w.pick("", "x", "y")}
		return command
	case 6:
		return stop(w.pick(w.jobID(), w.jobID(), w.jobID(), w.jobID(), "q"), w.random.IntN(3) == 0)
	case 7:
		return &state.Command{Action: &state.Command_HoldJob{HoldJob: &state.HoldJob{Job: w.anyJob(), Held: w.random.IntN(3) == 0}}}
	case 8:
		return &state.Command{Action: &state.Command_RetryJobs{RetryJobs: &state.RetryJobs{Jobs: []*state.JobKey{w.anyJob(), w.anyJob(), w.anyJob()}}}}
	case 9:
		bounds := &state.Collect{ThresholdMs: w.random.Int64N(100) * 3600_000, HistoryAgeMs: w.random.Int64N(400) * 3600_000, HistorySize: w.random.Int32N(60)}
		view.SkipKeptJobs(bounds, w.model.now)
		return &state.Command{Action: &state.Command_Collect{Collect: bounds}}
	case 10, 11, 12:
		plan := &state.Plan{Queue: "default"}
		for job := range view.Jobs("default", "", state.JobID{Namespace: "default", ID: w.jobID()}) {
			if job.Eligible() && job.Spec.Queue == "default" && len(plan.Placements) == 0 {
				allocation := job.NextAllocation(0, w.model.now)
				allocation.Tenant, allocation.CpuMhz = "default", 100
				plan.Placements = append(plan.Placements, &state.Plan_Placement{Allocations: []*state.Allocation{allocation}})
			}
		}
		return &state.Command{Action: &state.Command_Plan{Plan: plan}}
	}
	report := &state.UpdateAllocations{Queue: "default"}
	for allocation := range view.Allocations("", "") {
		if w.random.IntN(3) == 0 {
			status := &state.Status{State: state.Allocation_RUNNING + state.Allocation_State(w.random.IntN(3))}
			report.Updates = append(report.Updates, &state.UpdateAllocations_Update{AllocationId: allocation.Id, Status: status})
		}
	}
	return &state.Command{Action: &state.Command_UpdateAllocations{UpdateAllocations: report}}
}

func (w *twins) apply(command *state.Command) {
	encoded, err := command.MarshalVT()
	require.NoError(w.t, err)
	w.model.now += w.random.Int64N(3) * 3600_000
	w.store.now = w.model.now
	var answers [2]string
	for i, f := range []*fixture{w.model, w.store} {
		own := new(state.Command)
		require.NoError(w.t, own.UnmarshalVT(encoded))
		result, err := f.try(own)
		answers[i] = fmt.Sprint(result, err)
	}
	require.Equal(w.t, answers[0], answers[1], "%v", command)
}

// restart reloads the store that archives from an increment, or from a whole snapshot.
func (w *twins) restart(whole bool) {
	var snapshot bytes.Buffer
	next := new(busyArchive)
	if whole {
		snapshot.Write(w.store.saved())
	} else {
		var files *state.ArchiveFiles
		increment := w.store.BeginIncrement()
		increment.CopyArchive(func(state.Archive) { next.Archive, files = w.archive.Archive, &state.ArchiveFiles{} })
		require.NoError(w.t, increment.Save(&snapshot, files))
	}
	require.NoError(w.t, w.store.RestoreFrames(state.Frames(&snapshot), func(*state.ArchiveFiles) (state.Archive, error) { return next, nil }))
	w.archive = next
}

type marshaler interface{ MarshalVT() ([]byte, error) }

// transcript is what a view has answered.
type transcript []string

func (t *transcript) add(question string, rows ...marshaler) {
	for _, row := range rows {
		encoded, _ := row.MarshalVT()
		question += "|" + string(encoded)
	}
	*t = append(*t, question)
}

func addAll[Row marshaler](t *transcript, question string, rows iter.Seq[Row]) {
	for row := range rows {
		t.add(question, row)
	}
}

// ask puts every kind of question, with arguments drawn from a seed.
func (w *twins) ask(view *state.View, seed uint64) (t transcript) {
	random := rand.New(rand.NewPCG(seed, 0))
	name := func() string { return w.names[random.IntN(len(w.names))] }
	prefix := func() string { id := name(); return id[:random.IntN(min(len(id), 9)+1)] }
	t.add(fmt.Sprint("sums", view.JobDataBytes(), view.FinishedDataBytes(), view.HistoryEnd(), view.QueuedJobs()))
	for range 6 {
		id, namespace := name(), []string{"default", "default-2", state.AllNamespaces}[random.IntN(3)]
		t.add("by ID "+id, view.Job(namespace, id), view.Allocation(id), view.Evaluation(id), view.Record(namespace, id), view.ChildBatch(namespace, id))
		addAll(&t, "evaluations of "+id, slices.Values(view.JobEvaluations(namespace, id)))
		if job := view.Job(namespace, id); job != nil {
			addAll(&t, "allocations of "+id, view.JobAllocationsFrom(job, job.Serial+random.Uint64N(9)))
			t.add("latest batch", view.LatestBatch(job, ""))
		}
	}
	for _, namespace := range []string{"default", state.AllNamespaces} {
		for _, outcomes := range []state.Outcomes{state.AnyOutcome, state.NotSucceeded, state.NoOutcome} {
			addAll(&t, "jobs", view.JobsWith(outcomes, namespace, prefix(), state.JobID{Namespace: "default", ID: prefix()}))
		}
	}
	addAll(&t, "in the queue", view.UnfinishedIn([]string{"default", "other"}[random.IntN(2)]))
	addAll(&t, "followers", view.Followers("default"))
	addAll(&t, "allocations", view.Allocations(prefix(), prefix()))
	addAll(&t, "evaluations", view.Evaluations(prefix(), prefix()))
	for number, record := range view.History(state.HistoryQuery{From: random.Uint64N(view.HistoryEnd() + 2), Reverse: random.IntN(2) == 0}) {
		t.add(fmt.Sprint("record ", number), record)
	}
	today := state.Day(w.model.now / (24 * 3600_000))
	addAll(&t, "ledger", view.Ledger(today-state.Day(random.IntN(40)), today-state.Day(random.IntN(5))+1, w.model.now))
	return t
}

func (w *twins) learnNames() {
	view := w.model.View()
	for allocation := range view.Allocations("", "") {
		w.names = append(w.names, allocation.Id, allocation.JobId)
	}
	for evaluation := range view.Evaluations("", "") {
		w.names = append(w.names, evaluation.Id, evaluation.JobId)
	}
	slices.Sort(w.names)
	w.names = slices.Compact(w.names)
}

func TestArchivingChangesNoAnswer(t *testing.T) {
	for seed := range uint64(*archiveSeeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := &twins{
				t: t, random: rand.New(rand.NewPCG(seed, 1)), model: newFixture(t), store: newFixture(t), archive: new(busyArchive),
				names: []string{"p", "p/batch-x", "q/batch-y"},
			}
			w.store.UseArchive(w.archive)
			w.apply(applyNamespace("default-2"))
			w.apply(applyQueue("other", "local"))
			most, oldModel, oldStore := 0, w.model.View(), w.store.View()
			for step := range uint64(400) {
				w.apply(w.command())
				switch w.random.IntN(12) {
				case 0, 1, 2:
					w.store.Archive(w.store.index - min(w.store.index, w.random.Uint64N(4)))
				case 3, 4:
					w.archive.meanwhile = func() {
						for range 4 {
							w.apply(w.command())
						}
					}
					w.store.Archive(w.store.index)
					w.archive.meanwhile = nil
				case 5:
					w.restart(w.random.IntN(4) == 0)
				}
				if w.learnNames(); step%20 == 0 {
					require.Equal(t, save(t, oldModel), save(t, oldStore), "a view stays as it was")
					oldModel, oldStore = w.model.View(), w.store.View()
				}
				require.Equal(t, w.ask(w.model.View(), step), w.ask(w.store.View(), step), "step %d", step)
				most = max(most, w.archive.Len())
			}
			require.Equal(t, w.model.saved(), w.store.saved())
			require.Greater(t, most, 100, "keys in the archive")
			w.requireNothingLeft()
		})
	}
}

// requireNothingLeft ends and collects everything.
func (w *twins) requireNothingLeft() {
	for job := range w.model.View().Jobs(state.AllNamespaces, "", state.JobID{}) {
		w.apply(&state.Command{Action: &state.Command_StopJobs{StopJobs: &state.StopJobs{Jobs: []*state.JobKey{{Namespace: job.Namespace, Id: job.Id}}}}})
	}
	for allocation := range w.store.View().LiveAllocations("default") {
		w.store.report(allocation.Id, state.Allocation_STOPPED)
	}
	w.store.archiveAll()
	for all := new(state.Collect); w.store.View().Collectable(all, w.store.now); {
		w.store.must(&state.Command{Action: &state.Command_Collect{Collect: all}})
	}
	w.store.must(deleteQueue())
	w.store.archiveAll()
	for key := range w.archive.Write(nil).Scan(nil, []byte{0xff}, false) {
		require.Equal(w.t, "l", string(key[:1]), "only the ledger stays")
	}
}

func TestWhoeverWatchesAnArchivedRowHearsOfItsChange(t *testing.T) {
	collect := &state.Command{Action: &state.Command_Collect{Collect: &state.Collect{}}}
	for name, change := range map[string]*state.Command{"stopped": stop("parent/1", false), "collected": collect} {
		f := populated(t)
		f.UseArchive(new(memarchive.Archive))
		f.archiveAll()
		view := f.View()
		watches := []<-chan struct{}{view.WatchJob("default", "parent/1"), view.Outdated()}
		if change == collect {
			watches = append(watches, view.WatchAllocation(slices.Collect(view.JobAllocations(view.Job("default", "parent/1")))[0].Id))
		}
		f.must(change)
		for i, watch := range watches {
			select {
			case <-watch:
			default:
				t.Errorf("%s: watch %d was not woken", name, i)
			}
		}
	}
}

func TestAnIncrementLeavesOutWhatHasNotChanged(t *testing.T) {
	size := func(jobs int) int {
		f := populated(t)
		f.UseArchive(new(memarchive.Archive))
		for i := range jobs {
			if f.must(register("default", fmt.Sprint("job-", i), 1)); i%2 == 0 {
				f.report(f.place(fmt.Sprint("job-", i)), state.Allocation_SUCCEEDED)
			}
		}
		f.archiveAll()
		var saved bytes.Buffer
		increment := f.BeginIncrement()
		increment.CopyArchive(func(state.Archive) {})
		require.NoError(t, increment.Save(&saved, &state.ArchiveFiles{}))
		require.ErrorIs(t, f.Restore(bytes.NewReader(saved.Bytes())), state.ErrIncrement)
		return saved.Len()
	}
	require.InDelta(t, size(100), size(1000), 50)
}

func TestNothingIsArchivedWhileAnOlderServerMayNeedASnapshot(t *testing.T) {
	store, archive := state.NewStore(nil), new(memarchive.Archive)
	store.UseArchive(archive)
	for i, command := range []*state.Command{applyQueue("default", "local"), register("default", "job", 1), applyNamespace("later")} {
		require.Zero(t, archive.Len())
		command.Format = uint32(1 + i/2)
		_, err := store.Apply(uint64(i+1), command)
		require.NoError(t, err)
		store.Archive(math.MaxUint64)
	}
	require.NotZero(t, archive.Len())
}

func TestAQueueWhoseJobsAreAllArchivedIsStillInUseAfterARestart(t *testing.T) {
	w := &twins{t: t, store: newFixture(t), archive: new(busyArchive)}
	w.store.UseArchive(w.archive)
	w.store.must(register("default", "job", 1))
	w.store.archiveAll()
	w.restart(false)
	w.store.refused(deleteQueue(), state.ErrConflict, "job")
}

// countingArchive counts the keys that are read.
type countingArchive struct {
	memarchive.Archive
	reads int
}

type countingView struct {
	state.ArchiveView
	reads *int
}

func (a *countingArchive) Write(edits []state.Edit) state.ArchiveView {
	return countingView{a.Archive.Write(edits), &a.reads}
}

func (v countingView) Get(key []byte) []byte {
	*v.reads++
	return v.ArchiveView.Get(key)
}

func TestCommandsReadNoArchivedJobThatTheyHaveNothingToDoWith(t *testing.T) {
	f, archive := newFixture(t), new(countingArchive)
	f.UseArchive(archive)
	f.must(applyQueue("other", "local"))
	f.must(registerParent("parent"))
	// The stopped members of a batch stay for as long as one waits.
	for i := range 200 {
		command := dispatch("parent", i)
		command.GetDispatchJob().Dispatch = &state.Dispatch{Batch: "long", Payload: make([]byte, 2000)}
		if f.must(command); i%2 == 0 {
			f.must(stop(fmt.Sprint("parent/", i), false))
		}
	}
	f.now++
	f.must(register("default", "expired", 1))
	f.must(stop("expired", false))
	bounds, byTeam := new(state.Collect), applyQueue("other", "local")
	byTeam.GetApplyQueue().Config.TenantMetaKey = "team"
	f.View().SkipKeptJobs(bounds, f.now)
	f.archiveAll()

	archive.reads = 0
	f.must(byTeam)
	require.Zero(t, archive.reads)
	f.must(&state.Command{Action: &state.Command_Collect{Collect: bounds}})
	require.Less(t, archive.reads, 110, "one for each replaced evaluation, and none for the jobs that stay")
	require.Nil(t, f.View().Job("default", "expired"))
	require.NotNil(t, f.View().Job("default", "parent/0"))
}
