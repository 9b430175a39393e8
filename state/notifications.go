package state

import (
	"fmt"
	"iter"
	"slices"
)

// maxNotifications bounds what a dead receiver can cost. Beyond it, its new events are dropped.
const maxNotifications = 100_000

var notifications = table[Notification]{
	name: "notifications",
	key:  func(n *Notification) []byte { return numbered(key(n.Receiver), n.Sequence) },
}

// Notifications yields what a receiver has yet to acknowledge, oldest first.
func (v *View) Notifications(receiver string) iter.Seq[*Notification] {
	return notifications.scan(v.txn, primary, key(receiver))
}

// Receivers yields those for which something waits.
func (v *View) Receivers() iter.Seq[string] {
	return func(yield func(string) bool) {
		for from := ""; ; {
			first := take(notifications.scanFrom(v.txn, primary, []byte(from), func(*Notification) bool { return true }), 1)
			if len(first) == 0 || !yield(first[0].Receiver) {
				return
			}
			from = first[0].Receiver + "\x01"
		}
	}
}

// notify queues an event for its receiver, if it names one. It commits with its cause, so no failover can part them.
func (tx *transaction) notify(n *Notification) {
	if n.Receiver != "" && tx.unacknowledged[n.Receiver] < maxNotifications {
		n.Sequence, n.EventTime = tx.nextSequence(), tx.wall
		tx.putNotification(n)
	}
}

func (tx *transaction) putNotification(n *Notification) {
	notifications.put(tx.txn, n)
	tx.unacknowledged[n.Receiver]++
	tx.changes.Notified = true
}

// notificationOf returns an event about a job that is not finished, or only just.
func (tx *transaction) notificationOf(job *Job, receiver, event, text string) *Notification {
	return &Notification{
		Receiver: receiver, Event: event, Text: text, Namespace: job.Namespace, JobId: job.Id, Owner: job.Owner.GetName(),
		Queue: job.Spec.Queue, Tenant: tx.Queue(job.Spec.Queue).Config.TenantOf(job), Outcome: job.Outcome, ExitCode: job.Failure.GetExitCode(),
	}
}

func (tx *transaction) notifyOfEnd(job *Job) {
	asked, failed := job.Spec.Notify, job.Outcome == Job_FAILED || job.Outcome == Job_TIMED_OUT
	if asked == nil || job.IsParent() || asked.OnlyFailure && !failed {
		return
	}
	event, text := "job.ended", fmt.Sprintf("Job %s %s", job.Id, job.Outcome.Phrase())
	if failed {
		event = "job.failed"
	}
	if why := job.Failure.GetMessage(); why != "" && job.Outcome != Job_STOPPED {
		text += ": " + why
	}
	tx.notify(tx.notificationOf(job, asked.Receiver, event, text))
}

// notifyOfEviction takes the job as it was. Those of its allocations that go together, for one cause, are one event.
func (tx *transaction) notifyOfEviction(job *Job, eviction *Eviction) {
	if !eviction.EqualVT(job.Preempted.GetLast()) {
		receiver := tx.Queue(job.Spec.Queue).Config.Preemption.GetNotify()
		tx.notify(tx.notificationOf(job, receiver, "job.preempted", fmt.Sprintf("Job %s is being stopped, and will run again: %s", job.Id, eviction.Reason())))
	}
}

// notifyIfSpent follows a charge to a tree's budget. A task starts only if the budget covers its whole time
// limit, so a budget seldom reaches zero: it is spent once it could not pay for that task again.
func (tx *transaction) notifyIfSpent(config *QueueConfig, before, after *Tenant, allocation *Allocation) {
	policy := config.Policy(after.Name)
	if policy.GetBudget().GetNotify() == "" {
		return
	}
	for c := range config.Caps(policy) {
		if c.Kind != CapBudget {
			continue
		}
		was, is := c.Account(before, tx.wallMs()), c.Account(after, tx.wallMs())
		had, has := was.Left()+was.Committed, is.Left()+is.Committed
		if need := c.Need(allocation.Load()); has < need && need <= had || has <= 0 && had > 0 {
			tx.notify(&Notification{
				Receiver: policy.Budget.Notify, Event: "budget.spent", Queue: config.Name, Tenant: after.Name,
				Text: fmt.Sprintf("Tenant %s has %s left of its %s for the %s, too little for another task like that of job %s. The budget renews on %v",
					after.Name, c.Amount(max(0, has)), c.Amount(is.Budget+is.Granted), c.Period.Word(), allocation.JobId, is.Renews),
			})
		}
	}
}

// Receivers returns the names of those that the queue's budgets and preemptions tell.
func (c *QueueConfig) Receivers() []string {
	names := []string{c.Preemption.GetNotify(), c.TenantDefaults.GetBudget().GetNotify()}
	for _, policy := range c.Tenants {
		names = append(names, policy.Budget.GetNotify())
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

func (c *Command_AcknowledgeNotifications) apply(tx *transaction) (*Result, error) {
	request, result := c.AcknowledgeNotifications, &Result{}
	for _, sequence := range request.Sequences {
		if n := notifications.get(tx.txn, numbered(key(request.Receiver), sequence)); n != nil {
			notifications.remove(tx.txn, n)
			result.Count++
		}
	}
	if tx.unacknowledged[request.Receiver] -= result.Count; tx.unacknowledged[request.Receiver] == 0 {
		delete(tx.unacknowledged, request.Receiver)
	}
	return result, nil
}
