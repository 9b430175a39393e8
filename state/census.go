package state

import (
	"maps"
	"slices"

	"github.com/usher/usher/state/message"
)

// Census counts a queue's waiting jobs by their tenants under a config that has yet to be applied.
// It is taken beside the FSM, which would otherwise pass over every job while all writes wait.
type Census struct {
	config *QueueConfig
	queued map[string]int64
}

// maxCensusTenants keeps a log entry small.
const maxCensusTenants = 10_000

// NewCensus returns one that has counted nothing.
func NewCensus(config *QueueConfig) *Census { return &Census{config, map[string]int64{}} }

// CountAll counts the jobs of a view, for as long as the count is wanted.
func (c *Census) CountAll(view *View, wanted func() bool) {
	for job := range view.UnfinishedIn(c.config.Name) {
		if c.count(job, +1); !wanted() {
			return
		}
	}
}

// Observe takes in a later commit.
func (c *Census) Observe(changes *Changes) {
	for _, change := range changes.Jobs {
		c.count(change.Before, -1)
		c.count(change.After, +1)
	}
}

func (c *Census) count(job *Job, sign int64) {
	if job.Queued() && job.Spec.Queue == c.config.Name {
		c.queued[c.config.TenantOf(job)] += sign
	}
}

// Add takes in the counts of another.
func (c *Census) Add(other *Census) {
	for tenant, count := range other.queued {
		c.queued[tenant] += count
	}
}

// Enclose puts the counts, which must be those of the view, in the command that applies the config.
func (c *Census) Enclose(apply *ApplyQueue, view *View) {
	if len(c.queued) > maxCensusTenants {
		return
	}
	apply.Queued, apply.CountedAt = nil, view.header.JobsIndex
	for _, tenant := range slices.Sorted(maps.Keys(c.queued)) {
		apply.Queued = append(apply.Queued, &Amount{Name: tenant, Count: c.queued[tenant]})
	}
}

// censusFor counts afresh, unless the command's counts still hold.
func (tx *transaction) censusFor(apply *ApplyQueue) *Census {
	c := NewCensus(apply.Config)
	if apply.CountedAt == 0 || apply.CountedAt != tx.header.JobsIndex {
		c.CountAll(&tx.View, func() bool { return true })
		return c
	}
	for _, tenant := range apply.Queued {
		c.queued[tenant.Name] = tenant.Count
	}
	return c
}

// unfinished counts the unfinished jobs of each queue that has any.
type unfinished map[string]int32

func (u *unfinished) count(job *Job, sign int32) {
	if job.Finished() {
		return
	}
	if *u == nil {
		*u = unfinished{}
	}
	if (*u)[job.Spec.Queue] += sign; (*u)[job.Spec.Queue] == 0 {
		delete(*u, job.Spec.Queue)
	}
}

// CheckUnused refuses the deletion of a queue that has an unfinished job.
func (v *View) CheckUnused(queue string) error {
	for job := range v.UnfinishedIn(queue) {
		return Refuse(ErrConflict, message.QueueInUse, queue, job.Id)
	}
	return nil
}
