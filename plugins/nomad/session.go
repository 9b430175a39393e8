package nomad

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"sync"
	"time"

	"github.com/hashicorp/nomad/api"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/tracking"
)

// checkpoint keeps the names of the queue's jobs when a snapshot is restored
// into another cluster.
type checkpoint struct {
	JobPrefix string `json:"nomad_job_prefix"`
}

// session is one leader's run of the allocator.
type session struct {
	config config
	engine *engine
	// logs is the engine for readers of logs, who must not hold up the work.
	logs   *engine
	link   allocator.Session
	outbox *allocator.Outbox
	// prefix begins the ID of each of this queue's Nomad jobs.
	prefix string
	// doubt asks the watcher to check that Nomad still works.
	doubt chan struct{}
	// surveyed is closed once the nodes are known.
	surveyed chan struct{}

	mu       sync.Mutex
	capacity *capacity
	// trackers has the allocations with no committed outcome, and finished the
	// others until their jobs are purged. Both go by the Nomad job's ID.
	trackers map[string]*tracker
	finished map[string]finish
	// gangs goes by the ID of each one's first member.
	gangs map[string]*gang
}

// finish is what is remembered of an allocation whose outcome is committed.
type finish struct {
	at      time.Time
	details map[string]string
}

func newSession(c config, engine *engine, link allocator.Session) *session {
	var last checkpoint
	_ = json.Unmarshal(link.Handover.GetCheckpoint(), &last) // It may be empty, or another allocator's.
	queue := sha256.Sum256([]byte(link.Handover.GetClusterId() + "\x00" + link.Handover.GetQueue()))
	s := &session{
		config: c, engine: engine, logs: engine.lane(maxLogCalls), link: link, outbox: allocator.NewOutbox(),
		prefix: cmp.Or(last.JobPrefix, fmt.Sprintf("usher-%x-", queue[:4])),
		doubt:  make(chan struct{}, 1), surveyed: make(chan struct{}),
		trackers: map[string]*tracker{}, finished: map[string]finish{}, gangs: map[string]*gang{},
	}
	s.capacity = newCapacity(c.NodePool, func(job jobRef) *allocator.Allocation {
		if t := s.tracking(job); t != nil {
			return t.allocation
		}
		return nil
	})
	return s
}

func (s *session) checkpoint() []byte {
	encoded, _ := json.Marshal(checkpoint{JobPrefix: s.prefix})
	return encoded
}

func (s *session) jobID(allocation string) string { return s.prefix + url.PathEscape(allocation) }

func (s *session) run(ctx context.Context) error {
	defer s.engine.client.Close()
	workers, ctx := errgroup.WithContext(ctx)
	track := func(allocation *allocator.Allocation, last *allocator.LiveAllocation, stop bool, grace *durationpb.Duration) {
		if t := s.track(allocation, last, stop, grace); t != nil {
			workers.Go(func() error { return t.run(ctx) })
		}
	}
	for _, live := range s.link.Handover.GetLive() {
		track(live.GetAllocation(), live, live.GetStop(), live.GetGrace())
	}
	s.outbox.Add(&allocator.Report{Checkpoint: s.checkpoint()})
	workers.Go(func() error { return s.outbox.Run(ctx, s.link, s.committed) })
	workers.Go(func() error { return s.watch(ctx) })
	workers.Go(func() error { return s.cleanUp(ctx) })
	for {
		select {
		case <-ctx.Done():
			return workers.Wait()
		case order := <-s.link.Orders:
			for _, allocation := range order.GetStart() {
				track(allocation, nil, false, nil)
			}
			for _, id := range order.GetStop() {
				track(&allocator.Allocation{Id: id}, nil, true, order.Grace[id])
			}
		}
	}
}

// track returns a tracker to run, unless the allocation is known already.
func (s *session) track(allocation *allocator.Allocation, handed *allocator.LiveAllocation, stop bool, grace *durationpb.Duration) *tracker {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := s.jobID(allocation.GetId())
	if t := s.trackers[id]; t != nil {
		t.news.stop, t.news.grace = t.news.stop || stop, cmp.Or(t.news.grace, grace)
		tracking.Nudge(t.wake)
		return nil
	}
	if s.finished[id].details != nil {
		return nil
	}
	// The config's namespace may have changed since the job was registered.
	namespace := cmp.Or(handed.GetStatus().GetDetails()[detailNamespace], s.config.Namespace, allocation.GetNamespace(), api.DefaultNamespace)
	t := newTracker(s, allocation, jobRef{namespace, id}, handed.GetStatus())
	t.news.stop, t.news.grace, t.news.stale = stop, grace, handed != nil
	s.trackers[id] = t
	return t
}

func (s *session) tracking(job jobRef) *tracker {
	if t := s.trackers[job.id]; t != nil && t.job == job {
		return t
	}
	return nil
}

func (s *session) committed(report *allocator.Report) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, status := range report.GetStatuses() {
		id := s.jobID(status.AllocationId)
		t := s.trackers[id]
		if t == nil {
			continue
		}
		tracking.Nudge(t.acknowledged)
		if status.State.Final() {
			delete(s.trackers, id)
			s.leaveGang(t)
			s.finished[id] = finish{at: time.Now(), details: status.Details}
			s.capacity.dirty[t.allocation.GetNodeId()] = true
		}
	}
	s.reportCapacity()
}

func (s *session) reportCapacity() {
	if change := s.capacity.changes(); change != nil {
		s.outbox.Add(&allocator.Report{Capacity: change})
	}
}

// resume takes a fresh survey, and has every tracker read its job again, since
// it may have missed events.
func (s *session) resume(nodes []*api.Node, allocs []*alloc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.capacity.reset(nodes, allocs)
	s.outbox.Add(&allocator.Report{Capacity: cmp.Or(s.capacity.changes(), new(allocator.Capacity)), Outage: new("")})
	select {
	case <-s.surveyed:
		for _, t := range s.trackers {
			t.news.stale, t.news.resumed = true, time.Now()
			tracking.Nudge(t.wake)
		}
	default:
		close(s.surveyed)
	}
}

// apply takes in events. The survey may be newer than they are.
func (s *session) apply(events batch, newerThanNodes, newerThanAllocs bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, event := range events.Events {
		switch payload := event.Payload; {
		case payload.Node != nil && newerThanNodes && event.Type == "NodeDeregistration":
			s.capacity.removeNode(payload.Node.ID)
		case payload.Node != nil && newerThanNodes:
			s.capacity.setNode(payload.Node)
		case payload.Allocation != nil:
			if newerThanAllocs {
				s.capacity.setAlloc(payload.Allocation)
			}
			if t := s.tracking(payload.Allocation.job()); t != nil {
				t.news.see(payload.Allocation)
				s.checkGang(t)
				tracking.Nudge(t.wake)
			}
		case payload.Deleted:
			// A purge deletes the job's allocations, and they get no event of their own.
			job := jobRef{payload.Job.Namespace, payload.Job.ID}
			if newerThanAllocs {
				s.capacity.removeJob(job)
			}
			if t := s.tracking(job); t != nil {
				t.news.stale = true
				tracking.Nudge(t.wake)
			}
		case payload.Evaluation != nil && len(payload.Evaluation.FailedTGAllocs) > 0:
			if t := s.tracking(jobRef{payload.Evaluation.Namespace, payload.Evaluation.JobID}); t != nil {
				t.news.block(payload.Evaluation.FailedTGAllocs)
				tracking.Nudge(t.wake)
			}
		}
	}
	s.reportCapacity()
}

// details returns the latest known names of an allocation in Nomad, and whether
// more may become known.
func (s *session) details(allocation string) (details map[string]string, live bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := s.jobID(allocation)
	if t := s.trackers[id]; t != nil {
		return detailsOf(t.job, t.news.alloc), true
	}
	return s.finished[id].details, false
}
