package httpapi

import (
	"regexp"
	"slices"

	"github.com/usher/usher/api"
	"github.com/usher/usher/broker"
	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/httpapi/convert"
	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/access"
)

// This file says what a request may read. A token's scope bounds which jobs it knows of, and their owners what is in them.

func notYours(kind, id string) error {
	return denied("%s %.300q belongs to another tenant, namespace or queue than the token's", kind, id)
}

// checkNamespace passes a request for all namespaces, which gets those of its token.
func (r *request) checkNamespace() error {
	if r.namespace() == state.AllNamespaces {
		return nil
	}
	return r.caller().CheckNamespace(r.namespace())
}

// checkJob passes a nil job, so long as the token may know that there is none.
func (r *request) checkJob(view *state.View, job *state.Job) error {
	if err := r.caller().CheckNamespace(r.namespace()); err != nil || job == nil || r.caller().Sees(view, job) {
		return err
	}
	return notYours("job", job.Id)
}

// seesAllocation looks at the job as well, which is sent with an allocation and may have moved since.
func (r *request) seesAllocation(view *state.View, row *state.Allocation) bool {
	if !r.caller().Limited() {
		return true
	}
	job := view.JobOf(row)
	return r.caller().Reaches(row.Namespace, row.Queue, row.Tenant) && (job == nil || r.caller().ReachesJob(view, job))
}

// specs returns a converter that leaves out what is in the jobs of others.
func (r *request) specs(view *state.View) *convert.Specs {
	return &convert.Specs{View: view, Caller: r.caller()}
}

func (r *request) seesEvaluation(view *state.View, row *state.Evaluation) bool {
	if !r.caller().Limited() {
		return true
	}
	job := view.Job(row.Namespace, row.JobId)
	return job != nil && r.caller().ReachesJob(view, job)
}

func (r *request) seesRecord(row *state.Record) bool {
	return r.caller().Reaches(row.Namespace, row.Queue, row.Tenant)
}

// record returns the latest record of the job that the request names, or nil if there is none that it may see.
func (r *request) record(view *state.View) *state.Record {
	_ = r.spendOnHistory(view) // A request that has ended needs no answer.
	if row := view.Record(r.namespace(), r.name); row != nil && r.seesRecord(row) {
		return row
	}
	return nil
}

// listedJob describes a waiting job. Of one out of the token's reach it gives the place, the tenant and the score alone.
func (r *request) listedJob(standing scheduler.Standing) *api.QueueJob {
	job, view := convert.QueueJob(standing), r.store.View()
	after := view.Queue(standing.Job.Spec.Queue).GetConfig().GetOverdueAfterMs()
	job.Overdue, job.Private = after > 0 && standing.WaitedMs >= after && standing.Job.Eligible(), !r.caller().Controls(view, standing.Job)
	if r.caller().Reaches(job.Namespace, standing.Job.Spec.Queue, job.Tenant) {
		job.Reason = reasonFor(r.caller(), standing)
		return job
	}
	job.ID, job.Namespace, job.Owner, job.Reason = "", "", "", causeInWords[standing.Cause]
	for name, factor := range job.Factors {
		factor.Reason = ""
		job.Factors[name] = factor
	}
	return job
}

// causeInWords is the reason for a job of which nothing else may be told.
var causeInWords = map[broker.Cause]string{
	scheduler.Paused:     "the queue is paused",
	scheduler.Outage:     "the engine takes no work",
	scheduler.Room:       "next; waits for room",
	scheduler.Reserved:   "the room is reserved for another job",
	scheduler.JobsAhead:  "other jobs are ahead",
	scheduler.Preemption: "next; waits to preempt others",
	scheduler.Drain:      "a drain is in its way",
	broker.Held:          "held",
	broker.Dependency:    "waits for other jobs to end",
	broker.Throttle:      "as many of its tasks run as it allows",
	broker.Begin:         "waits for its time to begin",
	broker.BackOff:       "waits to be tried again",
	broker.TenantLimit:   "its tenant is at a limit",
	broker.Quota:         "its tenant is at a quota",
	broker.Budget:        "its tenant has too little budget left",
	broker.Guarantee:     "it cannot be preempted, and waits for room within a guarantee",
	broker.ParentLimit:   "its parent is at a limit",
	broker.SetAside:      "no node can take it",
}

var (
	quotedJob  = regexp.MustCompile(`job "(\\.|[^"\\])*"`)
	quotedGang = regexp.MustCompile(`gang "(\\.|[^"\\])*"$`)
)

// reasonFor leaves out the name of the job in front, which may be another tenant's or in another namespace.
func reasonFor(caller access.Caller, standing scheduler.Standing) string {
	switch {
	case caller.Limited() && slices.Contains([]broker.Cause{scheduler.JobsAhead, scheduler.Reserved, scheduler.Preemption, broker.Quota}, standing.Cause):
		return quotedJob.ReplaceAllLiteralString(standing.Reason, "job (hidden)")
	case caller.Limited() && standing.Cause == broker.TenantLimit:
		return quotedGang.ReplaceAllLiteralString(standing.Reason, "gang (hidden)")
	}
	return standing.Reason
}

// visibleConfig leaves the bodies of plugins' blocks, which may hold secrets, to those who can apply them.
func (r *request) visibleConfig(queue *state.QueueConfig) *state.QueueConfig {
	if r.caller().IsAdmin() {
		return queue
	}
	return config.Redact(queue, "Only an admin sees these settings.")
}
