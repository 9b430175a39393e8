package state

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/usher/usher/state/message"
)

func (c *Command_RegisterJob) apply(tx *transaction) (*Result, error) {
	request := c.RegisterJob
	if request.Spec == nil {
		return nil, Refuse(ErrInvalid, message.NoSpec, request.Id)
	}
	before := tx.Job(request.Namespace, request.Id)
	if err := checkIndex(before, request.CheckIndex); err != nil {
		return nil, err
	}
	if before != nil && !before.Stopped && !before.Curtailed && before.Outcome != Job_SKIPPED && before.Spec.EqualVT(request.Spec) {
		if before.Finished() {
			return jobResult(before, fmt.Sprintf(message.AlreadyRun, before.Id)), nil
		}
		return jobResult(before), nil
	}
	if err := checkKind(before, request.Spec); err != nil {
		return nil, err
	}
	if tx.ChildBatch(request.Namespace, request.Id) != nil {
		return nil, Refuse(ErrConflict, message.BatchTaken, request.Id)
	}

	job := tx.newJob(request.Namespace, request.Id, "", request.Spec)
	job.Owner = tx.caller.OwnerOfUpdate(before)
	if tx.header.Format >= FormatOfOwners {
		job.Work = request.Work
	}
	tx.interner.share(job)
	// An admin's update leaves a job with its tenant.
	job.FixedTenant, job.Held = cmp.Or(tx.callersTenant(), request.FixedTenant, before.GetFixedTenant()), request.Held
	var unwanted func(*Allocation) bool
	if before != nil {
		unwanted = job.succeed(before, tx.now())
		if tx.header.Format >= FormatOfOwners && (job.Sequence == before.Sequence || job.StartTime != 0) {
			job.FirstSubmitTime = cmp.Or(before.FirstSubmitTime, before.SubmitTime)
		}
	}
	if err := tx.checkKeptLimits(before, job, unwanted); err != nil {
		return nil, err
	}
	if job.IsParent() {
		job.Children.Endings, job.Children.Private = request.Endings, request.Private && job.Owner != nil
	}
	warnings, err := tx.submit(before, job, Evaluation_REGISTER, request.Endings)
	if err != nil {
		return nil, err
	}
	if before != nil {
		tx.stopAllocations(before, StopCause_STOP_JOB_UPDATED, unwanted)
	}
	if was := before.GetOwner(); was != nil && was.Name != tx.caller.Name() {
		warnings = append(warnings, fmt.Sprintf(message.ReplacedAnothers, was.Name, job.Owner.GetName()))
	}
	return jobResult(job, warnings...), nil
}

// checkKeptLimits refuses an update that changes the time limit of an allocation which it keeps, since the engine holds that limit.
func (tx *transaction) checkKeptLimits(before, job *Job, unwanted func(*Allocation) bool) error {
	if unwanted == nil || before.Live == 0 || tx.header.Format < FormatOfOwners {
		return nil
	}
	limits := map[string]int64{}
	for _, group := range before.Spec.Groups {
		limits[group.Name] = group.TimeLimitMs
	}
	asked := map[string]*Group{}
	for _, group := range job.Spec.Groups {
		if group.TimeLimitMs != limits[group.Name] {
			asked[group.Name] = group
		}
	}
	if len(asked) == 0 {
		return nil
	}
	for allocation := range tx.LiveAllocationsOf(before) {
		group := asked[allocation.Group]
		if group != nil && allocation.StopReason == "" && !unwanted(allocation) && allocation.TimeLimitMs != tx.Queue(allocation.Queue).Config.TimeLimit(group) {
			return Refuse(ErrConflict, message.TimeLimitInForce, group.Name, job.Id)
		}
	}
	return nil
}

func checkIndex(job *Job, index *uint64) error {
	switch {
	case index == nil || *index == job.GetSpecIndex():
		return nil
	case job == nil:
		return Refuse(ErrConflict, message.IndexOfNoJob, *index)
	case *index == 0:
		return Refuse(ErrConflict, message.IndexOfNewJob)
	}
	return Refuse(ErrConflict, message.IndexConflict, *index, job.SpecIndex)
}

func checkKind(before *Job, spec *Spec) error {
	switch {
	case before == nil:
		return nil
	case before.ParentId != "":
		return Refuse(ErrConflict, message.UpdateOfChild, before.Id, before.ParentId)
	case before.IsParent() != spec.hasChildren():
		return Refuse(ErrConflict, message.ChangeOfKind, before.Id)
	}
	return nil
}

// newJob returns a job that is not yet in the table.
func (tx *transaction) newJob(namespace, id, parent string, spec *Spec) *Job {
	job := &Job{
		Namespace: namespace, Id: id, ParentId: parent, Spec: spec, Priority: spec.Priority,
		SubmitTime: tx.wall, WaitedAt: tx.now(), CreateIndex: tx.header.Index, SpecIndex: tx.header.Index,
	}
	if job.IsParent() {
		job.Children = &Children{LaunchTime: tx.wall}
		return job
	}
	if spec.BeginTime > tx.wall {
		job.BeginsAt = tx.now() + (spec.BeginTime-tx.wall+1e6-1)/1e6
		job.WaitedAt = job.BeginsAt // It earns no age until then.
	}
	for range spec.Groups {
		job.Progress = append(job.Progress, untouched)
	}
	return job
}

// untouched is the progress of every group of which nothing has been placed.
var untouched = &Progress{}

// submit checks a job and, if it passes, writes it.
func (tx *transaction) submit(before, job *Job, trigger Evaluation_Trigger, endings []*Ending) (warnings []string, err error) {
	if warnings, err = tx.admit(before, job); err != nil {
		return nil, err
	}
	if err := tx.awaitDependencies(before, job, endings); err != nil {
		return nil, err
	}
	if job.Sequence == 0 {
		job.Sequence = tx.nextSequence()
	}
	job.Serial = cmp.Or(job.Serial, job.Sequence)
	if job.IsParent() {
		tx.retireEvaluation(job)
		job.Evaluation = nil
	} else {
		tx.evaluate(job, trigger)
	}
	tx.putJob(before, job)
	return warnings, nil
}

// succeed makes j the next version of before, keeping what the update leaves
// valid. It returns which of the live allocations are no longer wanted.
func (j *Job) succeed(before *Job, now int64) (unwanted func(*Allocation) bool) {
	j.Serial, j.CreateIndex, j.Version = before.Serial, before.CreateIndex, before.Version+1
	j.Live, j.Evaluation = before.Live, before.Evaluation
	ongoing := !before.Finished() && !before.abandoned()
	if ongoing {
		j.Held = j.Held || before.Held
	}
	if j.IsParent() {
		launched := j.Children.LaunchTime
		j.Children = copyOf(before.Children)
		if !before.OnTimetable() || !before.Spec.Periodic.EqualVT(j.Spec.Periodic) {
			j.Children.LaunchTime = max(launched, j.Children.LaunchTime)
		}
		return nil
	}
	// Otherwise a small job could wait in place of a large one.
	if ongoing && j.Spec.within(before.Spec) {
		j.Sequence, j.WaitedMs = before.Sequence, before.Waited(now)
	}

	keeps := ongoing && j.Spec.Queue == before.Spec.Queue
	if j.Spec.Gang || before.Spec.Gang {
		keeps = keeps && j.Spec.Gang == before.Spec.Gang && slices.Equal(j.Spec.Digests, before.Spec.Digests) &&
			slices.EqualFunc(j.Spec.Groups, before.Spec.Groups, func(a, b *Group) bool { return a.Name == b.Name && a.Count == b.Count })
	}
	kept := map[string]int32{}
	for i, group := range j.Spec.Groups {
		old := before.Spec.GroupIndex(group.Name)
		if old < 0 {
			continue
		}
		progress := before.Progress[old]
		if keeps && j.Spec.digest(i) == before.Spec.digest(old) {
			j.Progress[i], kept[group.Name] = progress.cutTo(group.Count), group.Count
		} else {
			j.Progress[i] = &Progress{Starting: progress.Starting, Running: progress.Running}
		}
	}
	if len(kept) > 0 {
		j.Regroup, j.Choice, j.StartTime = before.Regroup, before.Choice, before.StartTime
		j.PlacedLimitMs, j.Usage, j.Preempted = before.PlacedLimitMs, before.Usage, before.Preempted
		// A failure stands for as long as the work that failed is not done again.
		if _, ok := kept[before.Failure.GetGroup()]; ok {
			j.Failure = before.Failure
		}
		for _, progress := range j.Progress {
			j.Failure = cmp.Or(j.Failure, progress.Failure)
		}
	}
	return func(allocation *Allocation) bool { return allocation.Index >= kept[allocation.Group] }
}

func (p *Progress) cutTo(count int32) *Progress {
	after := copyOf(p)
	after.cutMarks(count)
	after.Next = min(after.Next, count)
	after.Retries = slices.DeleteFunc(slices.Clone(p.Retries), func(r *Retry) bool { return r.Index >= count })
	return after
}
