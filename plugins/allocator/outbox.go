package allocator

import (
	"context"
	"slices"
	"strings"
	"sync"
)

// Outbox lets an allocator report without waiting. News that arrives while a
// report is being committed is merged into the next one, so reports batch
// under load and never wait on a timer. It is safe for concurrent use.
type Outbox struct {
	arrived chan struct{}

	mu       sync.Mutex
	next     *Report
	statuses map[string]int // Where each allocation is in next.Statuses.
}

// NewOutbox returns an empty outbox.
func NewOutbox() *Outbox {
	return &Outbox{arrived: make(chan struct{}, 1), statuses: map[string]int{}}
}

// Add merges news into the next report, and owns it from then on. A status
// replaces an earlier one of its allocation, unless that one is final.
func (o *Outbox) Add(news *Report) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.next == nil {
		o.next = new(Report)
	}
	next := o.next
	for _, status := range news.GetStatuses() {
		// Engines quote whatever a task printed, and protobuf takes only UTF-8.
		status.Message = strings.ToValidUTF8(status.Message, "\uFFFD")
		for _, task := range status.Tasks {
			task.Message = strings.ToValidUTF8(task.Message, "\uFFFD")
		}
		if at, ok := o.statuses[status.AllocationId]; !ok {
			o.statuses[status.AllocationId] = len(next.Statuses)
			next.Statuses = append(next.Statuses, status)
		} else if !next.Statuses[at].State.Final() {
			next.Statuses[at] = status
		}
	}
	if news.Checkpoint != nil {
		next.Checkpoint = news.Checkpoint
	}
	if news.Outage != nil {
		next.Outage = news.Outage
	}
	next.Capacity = mergeCapacity(next.Capacity, news.Capacity)
	next.Metrics = append(next.Metrics, news.Metrics...)
	select {
	case o.arrived <- struct{}{}:
	default:
	}
}

func mergeCapacity(earlier, later *Capacity) *Capacity {
	if earlier == nil {
		return later
	}
	if later == nil {
		return earlier
	}
	changed := map[string]bool{}
	for _, node := range later.Nodes {
		changed[node.Id] = true
	}
	for _, id := range later.Removed {
		changed[id] = true
	}
	earlier.Nodes = append(slices.DeleteFunc(earlier.Nodes, func(node *Node) bool { return changed[node.Id] }), later.Nodes...)
	earlier.Removed = append(slices.DeleteFunc(earlier.Removed, func(id string) bool { return changed[id] }), later.Removed...)
	if later.Minimum != nil {
		earlier.Minimum = later.Minimum
	}
	if later.Step != nil {
		earlier.Step = later.Step
	}
	return earlier
}

// Run sends reports to the session until ctx is done or one fails. It passes
// each to committed once the allocator may forget what is in it.
func (o *Outbox) Run(ctx context.Context, session Session, committed func(*Report)) error {
	for {
		select {
		case <-o.arrived:
		case <-ctx.Done():
			return ctx.Err()
		}
		o.mu.Lock()
		report := o.next
		o.next = nil
		clear(o.statuses)
		o.mu.Unlock()
		if report == nil {
			continue
		}
		if err := session.Report(ctx, report); err != nil {
			return err
		}
		committed(report)
	}
}
