package simtest

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/state"
)

// A promise is named by its breach.
type breach string

const (
	jobLost      breach = "an acknowledged job is lost"
	startedTwice breach = "a task started twice"
	overNode     breach = "a node is oversubscribed"
	overCap      breach = "a cap is exceeded"
	outOfOrder   breach = "a task started before what it follows had succeeded"
	evictedEarly breach = "a task was preempted before its min_runtime"
	wrongOutcome breach = "a job's outcome or tries are not those of its tasks"
	wrongOrder   breach = "a leader's scores are not those that the state gives"
	wrongLedger  breach = "the ledger differs from what ran"
	storesDiffer breach = "the servers' stores differ"
	stuck        breach = "work is left long after the last fault"
	unexpected   breach = "an unexpected error"
)

// checker holds the engine's tasks and the committed state to what the clients asked for.
type checker struct {
	// reference is a fourth store, whose changes are checked. It has no archive, and applies entries in long batches.
	reference *replica
	terms     terms
	// allocations has the last row of each, collected or not.
	allocations map[string]*state.Allocation

	clocksJumped bool
	// lastRestore is the index of the last of the restores.
	restores, lastRestore int

	breach breach
	detail string
}

func (s *simulation) fail(kind breach, format string, args ...any) {
	if !s.failed() {
		s.breach, s.detail = kind, fmt.Sprintf(format, args...)
		s.note("BREACH: %s: %s", kind, s.detail)
	}
}

func (s *simulation) failed() bool { return s.breach != "" }

func (s *simulation) must(err error) {
	if err != nil {
		s.fail(unexpected, "%v", err)
	}
}

func (s *simulation) startChecker() {
	s.reference, s.allocations = s.newReplica(), map[string]*state.Allocation{}
	s.reference.store.Subscribe(s.checkChanges)
}

// committed returns the reference once it has caught up.
func (s *simulation) committed() *replica {
	s.reference.applyUpTo(len(s.log))
	return s.reference
}

func (s *simulation) adoptTerms(queue *state.Queue) {
	variant, err := strconv.Atoi(queue.Source)
	s.must(err)
	s.terms = configs[variant]
}

func (s *simulation) checkChanges(changes *state.Changes) {
	for _, change := range changes.Queues {
		s.adoptTerms(change.After)
	}
	for _, change := range changes.Allocations {
		before, after := change.Before, change.After
		if after == nil && before.Nomination != nil {
			s.count("withdrawn nominees")
		}
		if after == nil {
			continue
		}
		if s.allocations[after.Id] = after; before == nil {
			s.checkCaps(after)
		} else if before.Eviction == nil && after.Eviction != nil {
			s.count("evictions by " + after.Eviction.Rule.String())
			if ran := state.Duration(after.Eviction.EvictedAt - after.PlacedAt); ran < s.terms.minRuntime && after.Eviction.Rule != state.Eviction_DRAIN {
				s.fail(evictedEarly, "%s after %v", after.JobId, ran)
			}
		}
	}
}

// checkCaps runs at each placement, since a new config may leave more running than it would allow.
func (s *simulation) checkCaps(placed *state.Allocation) {
	var mlMemory, speech, siblings int64
	for _, a := range s.allocations {
		if !a.Live() {
			continue
		}
		tenant := s.jobsByID[a.JobId].tenant
		if tenant != "web" {
			mlMemory += a.MemoryMb
		}
		if tenant == "speech" {
			speech++
		}
		if a.JobId == placed.JobId {
			siblings++
		}
	}
	switch j := s.jobsByID[placed.JobId]; {
	case j.tenant != "web" && mlMemory > s.terms.mlSlots*slot:
		s.fail(overCap, "with %s, ml holds %d MB", j.id, mlMemory)
	case j.tenant == "speech" && speech > s.terms.speechRunning:
		s.fail(overCap, "with %s, speech runs %d", j.id, speech)
	case j.throttle > 0 && siblings > int64(j.throttle):
		s.fail(overCap, "%s runs %d", j.id, siblings)
	}
}

// checkStart compares a task with all that the engine has started before.
func (s *simulation) checkStart(t *task) {
	j, held := s.jobsByID[t.JobId], t.Resources.MemoryMb
	for _, other := range s.started {
		if other.running() && other.NodeId == t.NodeId {
			held += other.Resources.MemoryMb
		}
		// A gang starts over whole, and a restore forgets that a job was retried by hand.
		repeats := other.sameIndex(t) && (other.running() || other.state == allocator.State_STATE_SUCCEEDED && !j.gang)
		if other.id == t.id || repeats && (s.restores == 0 || j.retries == 0) {
			s.fail(startedTwice, "%v, after %v, which is %v", t, other, other.state)
		}
	}
	// The state knows nothing of tasks that were placed since a backup.
	if held > s.node(t.NodeId).slots*slot && s.restores == 0 {
		s.fail(overNode, "%s runs %d MB with %v", t.NodeId, held, t)
	}
	for i := 1; i < len(j.stages); i++ {
		if t.Group != stageName(i) {
			continue
		}
		if s.count("tasks of later stages"); !s.succeeded(j, i-1) {
			s.fail(outOfOrder, "%v", t)
		}
	}
	if j.after != nil && !s.succeeded(j.after, len(j.after.stages)-1) {
		s.fail(outOfOrder, "%v, after %s", t, j.after.id)
	}
}

func (t *task) sameIndex(other *task) bool {
	return t.JobId == other.JobId && t.Group == other.Group && t.Index == other.Index
}

// ended counts the tries at an index that ended in a state.
func (s *simulation) ended(j *job, stage, index int, as allocator.State) (count int) {
	for _, t := range s.started {
		if t.state == as && t.JobId == j.id && int(t.Index) == index && t.Group == stageName(stage) {
			count++
		}
	}
	return count
}

func (s *simulation) succeeded(j *job, stage int) bool {
	for index := range j.stages[stage].count {
		if s.ended(j, stage, index, allocator.State_STATE_SUCCEEDED) == 0 {
			return false
		}
	}
	return true
}

// forgetSinceBackup lets go of what a restore is meant to lose.
func (s *simulation) forgetSinceBackup() {
	s.restores, s.lastRestore = s.restores+1, len(s.log)
	view := s.committed().store.View()
	s.adoptTerms(view.Queue(queueName))
	for _, j := range s.jobs {
		j.acknowledged = view.Job(state.DefaultNamespace, j.id) != nil || view.Record(state.DefaultNamespace, j.id) != nil
	}
	clear(s.allocations)
	for a := range view.LiveAllocations(queueName) {
		s.allocations[a.Id] = a
	}
}

// unfinished names something that has yet to end, if there is any.
func (s *simulation) unfinished() string {
	if s.unanswered > 0 {
		return "a request"
	}
	if i := slices.IndexFunc(s.started, (*task).running); i >= 0 {
		return s.started[i].JobId
	}
	view := s.committed().store.View()
	for a := range view.LiveAllocations(queueName) {
		return a.JobId
	}
	for _, j := range s.jobs {
		if row := view.Job(state.DefaultNamespace, j.id); row != nil && !row.Finished() {
			return j.id
		}
	}
	return ""
}

func (s *simulation) checkEnd() {
	if left := s.unfinished(); left != "" {
		s.fail(stuck, "%s", left)
	}
	view := s.committed().store.View()
	for _, j := range s.jobs {
		if record := view.Record(state.DefaultNamespace, j.id); record != nil {
			s.checkOutcome(j, record.Outcome)
			if view.Job(state.DefaultNamespace, j.id) == nil {
				s.count("collected jobs")
			}
		} else if j.acknowledged {
			s.fail(jobLost, "%s", j.id)
		}
	}
	if s.restores == 0 {
		s.checkLedger(view)
	}
	want := s.committed().save()
	s.note("the state is %x", digest(want.data))
	for _, server := range s.servers {
		server.stepDown()
		if server.applyUpTo(len(s.log)); !bytes.Equal(server.save().data, want.data) {
			s.fail(storesDiffer, "%s, after %d entries", server.name, len(s.log))
		}
	}
}

// checkOutcome holds that only a task's own failures spend attempts, and each of them does.
func (s *simulation) checkOutcome(j *job, outcome state.Job_Outcome) {
	s.count("jobs " + outcome.String())
	var mostFailures, allFailures, timeouts int
	for i, stage := range j.stages {
		for index := range stage.count {
			failures := s.ended(j, i, index, allocator.State_STATE_FAILED)
			mostFailures, allFailures = max(mostFailures, failures), allFailures+failures
			timeouts += s.ended(j, i, index, allocator.State_STATE_TIMED_OUT)
		}
	}
	if j.gang {
		mostFailures = allFailures
	}
	explained := map[state.Job_Outcome]bool{
		state.Job_SUCCEEDED: s.succeeded(j, len(j.stages)-1),
		state.Job_FAILED:    mostFailures > j.attempts,
		state.Job_TIMED_OUT: timeouts > 0,
		state.Job_STOPPED:   j.stops > 0,
		state.Job_SKIPPED:   j.after != nil,
	}
	if !explained[outcome] {
		s.fail(wrongOutcome, "%s is %v", j.id, outcome)
	}
	if mostFailures > 0 && outcome == state.Job_SUCCEEDED {
		s.count("jobs that succeeded on a retry")
	}
	spent := map[string]int{}
	for _, t := range s.started {
		// One that was being stopped spends nothing by failing.
		if a := s.allocations[t.id]; t.JobId == j.id && a.GetStatus().GetState() == state.Allocation_FAILED && a.StopReason == "" {
			index := fmt.Sprint(t.Group, t.Index)
			if spent[index]++; spent[index] > (1+j.attempts)*(1+j.retries) {
				s.fail(wrongOutcome, "%v failed %d times", t, spent[index])
			}
		}
	}
}

// checkLedger expects each task to be charged from its placement to its end at the engine. Once clocks
// have jumped no time is the true one, and the ledger need only add up to the allocations' own.
func (s *simulation) checkLedger(view *state.View) {
	ran, rounding := map[string]int64{}, map[string]int64{}
	for id, a := range s.allocations {
		tenant, held := s.jobsByID[a.JobId].tenant, a.HeldMs
		if t := s.claims[id]; (t == nil || t.began.IsZero()) && a.State() != state.Allocation_WITHDRAWN {
			s.fail(wrongLedger, "an allocation of %s is %v, and never started", a.JobId, a.State())
		} else if a.State() == state.Allocation_WITHDRAWN {
			held = 0
		} else if !s.clocksJumped {
			held = t.ended.Sub(time.Unix(0, a.CreateTime)).Milliseconds()
			rounding[tenant] += 4 * a.MemoryMb // Queue time and both spans are cut to milliseconds.
		}
		ran[tenant] += held * a.MemoryMb
	}
	if i := slices.IndexFunc(s.started, func(t *task) bool { return int(s.allocations[t.id].GetStatus().GetState()) != int(t.state) }); i >= 0 {
		s.fail(wrongLedger, "the state does not have %v as %v", s.started[i], s.started[i].state)
	}
	for entry := range view.Ledger(0, 1<<20, view.Header().AppliedAt) {
		ran[entry.Tenant] -= entry.MemoryMbMs
	}
	for _, tenant := range tenants {
		if off := ran[tenant]; max(off, -off) > rounding[tenant] {
			s.fail(wrongLedger, "%s ran %d MB·ms more than it is charged", tenant, off)
		}
	}
}
