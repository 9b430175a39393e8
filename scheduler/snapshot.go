package scheduler

import (
	"fmt"
	"sync"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// What a job waits for when nothing of its own blocks it. The broker has the other causes.
const (
	Paused    broker.Cause = "paused"
	Outage    broker.Cause = "outage"
	Room      broker.Cause = "resources"
	Reserved  broker.Cause = "reservation"
	JobsAhead broker.Cause = "jobs-ahead"
	Drain     broker.Cause = "drain"
	// Preemption is for a head whose victims have yet to have their min_runtime.
	Preemption broker.Cause = "preemption"
)

// leadingJobs is how many of the best jobs a snapshot takes straight from the
// broker's trees, so that the first page of any queue needs no sorting.
const leadingJobs = 100

// Snapshot is a queue at one instant. Taking it costs nothing for each job; the
// ranking is done on first need, on the caller's goroutine. It is safe for concurrent use.
type Snapshot struct {
	// At is the instant, in queue time.
	At    int64
	Queue *state.Queue
	// Outage says why the allocator can take no work, if it cannot.
	Outage string

	order    *broker.Snapshot
	leading  []broker.Place
	ranked   func() []broker.Place
	nodes    []NodeUse
	pooled   resource.Vector
	rounding Rounding
	refusals refusals
	head     *blockedHead
	// draining is set while the whole queue is drained.
	draining *state.Drain
	// promoted is the position by score of an urgent head, which is listed first, or else 0.
	promoted func() int
}

// NodeUse is a node and what usher holds of it.
type NodeUse struct {
	*Node
	Used resource.Vector
}

// Standing is a waiting job's place in the queue, and the reasons for it.
type Standing struct {
	// Position counts from 1. Jobs that cannot start come after all that can.
	Position int
	Job      *state.Job
	Tenant   string
	WaitedMs int64
	Score    broker.Score
	// Cause and Reason name the one thing that it waits for.
	Cause  broker.Cause
	Reason string
}

// Snapshot returns the queue as it is now.
func (s *Scheduler) Snapshot(now int64) *Snapshot {
	s.settle(now)
	snapshot := &Snapshot{At: s.broker.Now(), Queue: s.queue, Outage: s.outage, order: s.broker.Snapshot(), rounding: s.timeline.rounding}
	snapshot.refusals, snapshot.pooled = s.timeline.refusals.frozen(), s.timeline.pool.used()
	snapshot.ranked = sync.OnceValue(snapshot.order.Rank)
	if s.broker.Scored() {
		for candidate := range s.broker.Ranked() {
			if snapshot.leading = append(snapshot.leading, snapshot.order.PlaceOf(candidate)); len(snapshot.leading) == leadingJobs {
				break
			}
		}
	}
	snapshot.nodes = make([]NodeUse, len(s.timeline.index.nodes))
	for i, n := range s.timeline.index.nodes {
		snapshot.nodes[i] = NodeUse{n.Node, n.used()}
	}
	if head, ok := s.peekHead(); ok && len(s.timeline.index.nodes) > 0 {
		snapshot.head = s.describeHead(head)
		snapshot.head.place = snapshot.order.PlaceOf(head.Candidate)
	}
	snapshot.draining = s.timeline.drains.ofQueue(snapshot.At)
	snapshot.promoted = sync.OnceValue(func() (position int) {
		if snapshot.head != nil && snapshot.head.urgent() {
			_, position = snapshot.locateByScore(snapshot.head.place.Serial())
		}
		return position
	})
	return snapshot
}

// Reservation is room that is kept for a job which does not fit yet.
type Reservation struct {
	Job *state.Job
	// Nodes has what the job will take of each.
	Nodes map[*Node]resource.Vector
	// Pooled is what it will take of the queue's pools.
	Pooled resource.Vector
	// StartsAt is the latest start that the time limits allow, in queue time, or state.Never if they do not tell.
	StartsAt int64
}

// Reservations returns those in force.
func (s *Snapshot) Reservations() []Reservation {
	if s.head == nil || s.Queue.Paused || s.Outage != "" || s.draining != nil {
		return nil
	}
	return s.head.reservations
}

// Len returns how many jobs wait.
func (s *Snapshot) Len() int { return s.order.Len() }

// Nodes returns the nodes that take work.
func (s *Snapshot) Nodes() []NodeUse { return s.nodes }

// Pooled returns what live allocations hold of the queue's pools.
func (s *Snapshot) Pooled() resource.Vector { return s.pooled }

// Leading returns how many positions can be read without ranking the whole queue.
func (s *Snapshot) Leading() int { return len(s.leading) }

func (s *Snapshot) place(index int) broker.Place {
	if promoted := s.promoted(); index == 0 && promoted > 0 {
		return s.head.place
	} else if index < promoted {
		index--
	}
	if index < len(s.leading) {
		return s.leading[index]
	}
	return s.ranked()[index]
}

// Place returns the job at a position, from 1 to Len. Unlike Standing, it looks up no row.
func (s *Snapshot) Place(position int) broker.Place { return s.place(position - 1) }

// Standing describes the job at a position, from 1 to Len.
func (s *Snapshot) Standing(position int) Standing { return s.standing(s.place(position-1), position) }

func (s *Snapshot) standing(place broker.Place, position int) Standing {
	job := s.order.Job(place)
	standing := Standing{Position: position, Job: job, Tenant: place.Tenant(), WaitedMs: job.Waited(s.At), Score: s.order.Score(place)}
	standing.Cause, standing.Reason = s.waitsFor(place, position)
	return standing
}

// locate returns 0 for the position of a job that does not wait.
func (s *Snapshot) locate(job *state.Job) (place broker.Place, position int) {
	switch place, position = s.locateByScore(job.Serial); {
	case position == 0 || position > s.promoted():
		return place, position
	case position == s.promoted():
		return place, 1
	}
	return place, position + 1
}

func (s *Snapshot) locateByScore(serial uint64) (place broker.Place, position int) {
	for i, place := range s.leading {
		if place.Serial() == serial {
			return place, i + 1
		}
	}
	return s.order.Locate(serial)
}

func (s *Snapshot) waitsFor(place broker.Place, position int) (broker.Cause, string) {
	switch {
	case place.Blocked():
		return s.order.Obstacle(place)
	case s.Queue.Paused:
		return Paused, "the queue is paused"
	case s.Outage != "":
		return Outage, s.Outage
	case len(s.nodes) == 0:
		return Outage, "the allocator has reported no nodes"
	case s.draining != nil:
		return Drain, "the queue is " + describeDrain(s.draining, s.At)
	case s.head == nil:
		return JobsAhead, "waits for its score"
	case s.head.place.Serial() == place.Serial():
		return s.head.cause, whyNext[s.head.route] + s.head.reason
	case position == 1 && s.head.route == state.Choice_OVERDUE:
		return JobsAhead, fmt.Sprintf("behind overdue job %q", s.head.place.ID())
	case position == 1:
		return JobsAhead, fmt.Sprintf("behind job %q, which keeps its turn while another is overdue", s.head.place.ID())
	case position == 2:
		return JobsAhead, "1 job ahead"
	}
	return JobsAhead, fmt.Sprintf("%d jobs ahead", position-1)
}
