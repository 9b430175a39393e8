package state

import (
	"cmp"
	"slices"

	"github.com/usher/usher/state/message"
)

// Unlike a registration, an amendment keeps all progress. So it suits a child, and a job that is about to be retried.
func (c *Command_AmendJob) apply(tx *transaction) (*Result, error) {
	request := c.AmendJob
	before, err := tx.FindJob(request.Job.GetNamespace(), request.Job.GetId())
	if err != nil {
		return nil, err
	}
	after := before.edit(tx.now())
	after.Spec, after.Priority = cmp.Or(request.Spec, before.Spec), cmp.Or(request.Priority, before.Priority)
	if err := checkAmendment(before, after, request.CheckIndex); err != nil {
		return nil, err
	}
	warnings, err := tx.admit(before, after)
	if err != nil {
		return nil, err
	} else if request.Priority == 0 {
		after.Priority, warnings = before.Priority, tx.capWarnings(after)
	}
	grows := !after.Spec.within(before.Spec)
	// admit passes over a job with nothing in the queue, but a later stage or a retry would meet the quota.
	if config := tx.Queue(after.Spec.Queue).Config; grows && !after.IsParent() {
		if err := config.checkQuotas(config.TenantOf(after), after.Spec, tx.limits.GetCoreMhz()); err != nil {
			return nil, err
		}
	}
	if request.MovesLimits {
		if err := tx.checkLongerLimits(after); err != nil {
			return nil, err
		}
	}
	// The new version voids a plan that was made for the old size.
	after.Version, after.SpecIndex = before.Version+1, tx.header.Index
	if grows && after.Queued() {
		// Otherwise a small job could wait in place of a large one.
		after.Sequence, after.WaitedMs = tx.nextSequence(), 0
	}
	if after.ExpediteIndex != 0 && (grows || tx.Queue(after.Spec.Queue).Config.lengthens(before.Spec, after.Spec)) {
		after.ExpediteIndex, warnings = 0, append(warnings, message.ExpediteLapsed)
	}
	if request.MovesLimits {
		tx.moveLimits(after)
	}
	tx.putJob(before, after)
	return jobResult(after, warnings...), nil
}

// lengthens reports whether some group may run for longer after an amendment.
func (c *QueueConfig) lengthens(before, after *Spec) bool {
	return !slices.EqualFunc(before.Groups, after.Groups, func(was, is *Group) bool {
		return c.TimeLimit(was) == 0 || c.TimeLimit(is) != 0 && c.TimeLimit(is) <= c.TimeLimit(was)
	})
}

func checkAmendment(before, after *Job, checkIndex uint64) error {
	sameIndexes := func(a, b *Group) bool { return a.Name == b.Name && a.Count == b.Count }
	switch {
	case before.Outcome == Job_SUCCEEDED || before.IsParent() && before.Finished():
		return Refuse(ErrConflict, message.NotInQueue, before.Id)
	case before.SpecIndex != checkIndex || before.Spec.Queue != after.Spec.Queue || !slices.EqualFunc(before.Spec.Groups, after.Spec.Groups, sameIndexes):
		return Refuse(ErrConflict, message.ChangedMeanwhile, before.Id)
	}
	for i, progress := range before.Progress {
		was, is := before.Spec.Groups[i].Request(), after.Spec.Groups[i].Request()
		if progress.live() > 0 && (!was.Holds(is) || !is.Holds(was)) {
			return Refuse(ErrConflict, message.SizeInForce, before.Spec.Groups[i].Name, before.Id)
		}
	}
	return nil
}

// LimitChanges returns the live allocations of a job whose time limit is not the one that a spec gives, and those limits.
func (v *View) LimitChanges(job *Job, spec *Spec) (changed []*Allocation, limits []int64) {
	for allocation := range v.LiveAllocationsOf(job) {
		if group := spec.GroupIndex(allocation.Group); group >= 0 && allocation.StopReason == "" {
			if limit := v.Queue(allocation.Queue).Config.TimeLimit(spec.Groups[group]); limit != 0 && limit != allocation.TimeLimitMs {
				changed, limits = append(changed, allocation), append(limits, limit)
			}
		}
	}
	return changed, limits
}

func (tx *transaction) moveLimits(job *Job) {
	changed, limits := tx.LimitChanges(job, job.Spec)
	for i, before := range changed {
		after := copyOf(before)
		if after.TimeLimitMs, after.JobVersion = limits[i], job.Version; after.ExpectedMs >= limits[i] {
			after.ExpectedMs = 0
		}
		tx.putAllocation(before, after)
		tx.recommit(before, after)
		if job.PlacedLimitMs >= 0 {
			job.PlacedLimitMs = max(job.PlacedLimitMs, limits[i])
		}
	}
}
