package state

import (
	"fmt"
	"iter"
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
