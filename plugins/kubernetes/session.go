package kubernetes

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/tracking"
)

// checkpoint keeps the names of the queue's pods when a snapshot is restored into another usher cluster.
type checkpoint struct {
	Queue string `json:"kubernetes_queue"`
}

// The sources of faults, besides trackers.
const (
	accessCheck = "access"
	nodeWatch   = "nodes"
	podWatch    = "pods"
)

// session is one leader's run of the allocator.
type session struct {
	config  *config
	cluster *cluster
	link    allocator.Session
	outbox  *allocator.Outbox
	// queue is the value of labelQueue.
	queue string
	// doubt asks for usher's access to be checked again.
	doubt chan struct{}
	// leftover asks for an early sweep.
	leftover chan struct{}
	// leading is closed once the first capacity is committed. A deposed leader touches nothing.
	leading chan struct{}
	// starting has a place for each allocation that is between its claim and its pod.
	starting       chan struct{}
	hasGangService atomic.Bool

	mu       sync.Mutex
	capacity *capacity
	// faults has what keeps the cluster from taking work, by its source. heard has every source that has worked once.
	faults     map[string]string
	heard      map[string]bool
	outage     string
	reconciled bool
	// pods has the queue's pods, trackers the allocations with no committed outcome, and concluded
	// when the others' were committed, until their claims are deleted. All go by the pod's name.
	pods      map[string]*corev1.Pod
	trackers  map[string]*tracker
	concluded map[string]time.Time
	gangs     map[string]*gang
}

func newSession(c *config, cluster *cluster, link allocator.Session) *session {
	var last checkpoint
	_ = json.Unmarshal(link.Handover.GetCheckpoint(), &last) // It may be empty, or another allocator's.
	sum := sha256.Sum256([]byte(link.Handover.GetClusterId() + "\x00" + link.Handover.GetQueue()))
	return &session{
		config: c, cluster: cluster, link: link, outbox: allocator.NewOutbox(), queue: cmp.Or(last.Queue, fmt.Sprintf("%x", sum[:4])),
		doubt: make(chan struct{}, 1), leftover: make(chan struct{}, 1), leading: make(chan struct{}), starting: make(chan struct{}, maxCalls), capacity: newCapacity(&c.template.Spec),
		faults: map[string]string{}, heard: map[string]bool{},
		pods: map[string]*corev1.Pod{}, trackers: map[string]*tracker{}, concluded: map[string]time.Time{}, gangs: map[string]*gang{},
	}
}

func (s *session) checkpoint() *allocator.Report {
	encoded, _ := json.Marshal(checkpoint{Queue: s.queue})
	return &allocator.Report{Checkpoint: encoded}
}

func (s *session) run(ctx context.Context) error {
	workers, ctx := errgroup.WithContext(ctx)
	track := func(order *allocator.LiveAllocation, handedOver bool) {
		if t := s.track(order, handedOver); t != nil {
			workers.Go(func() error { return t.run(ctx) })
		}
	}
	for _, live := range s.link.Handover.GetLive() {
		track(live, true)
	}
	nodes := informer[*corev1.Node]{s, nodeWatch, func() runtime.Object { return new(corev1.NodeList) }, s.setNode, s.removeNode, s.replaceNodes}
	pods := informer[*corev1.Pod]{s, podWatch, func() runtime.Object { return new(corev1.PodList) }, s.setPod, s.removePod, s.replacePods}
	workers.Go(func() error { return nodes.run(ctx, new(corev1.Node)) })
	workers.Go(func() error { return pods.run(ctx, new(corev1.Pod)) })
	workers.Go(func() error { return s.outbox.Run(ctx, s.link, s.committed) })
	workers.Go(func() error { return s.watchAccess(ctx) })
	workers.Go(func() error { return s.cleanUp(ctx) })
	recheck := time.NewTicker(recheckInterval)
	defer recheck.Stop()
	for {
		select {
		case <-ctx.Done():
			return workers.Wait()
		case <-recheck.C:
			s.mu.Lock()
			s.capacity.recheckNarrowed()
			s.reportCapacity()
			s.mu.Unlock()
		case order := <-s.link.Orders:
			for _, allocation := range order.GetStart() {
				track(&allocator.LiveAllocation{Allocation: allocation}, false)
			}
			for _, id := range order.GetStop() {
				track(&allocator.LiveAllocation{Allocation: &allocator.Allocation{Id: id}, Stop: true, Grace: order.Grace[id]}, false)
			}
		}
	}
}

// track returns a tracker to run, unless the allocation is known already.
func (s *session) track(order *allocator.LiveAllocation, handedOver bool) (started *tracker) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := podName(s.queue, order.Allocation.GetId())
	t := s.trackers[name]
	if _, over := s.concluded[name]; over {
		return nil
	} else if t == nil {
		t = newTracker(s, name, order)
		s.trackers[name], started = t, t
		t.noRoom = !s.capacity.admit(t.key(), t.allocation, handedOver || s.pods[name] != nil)
		s.joinGang(t)
		if pod := s.pods[name]; pod != nil {
			t.see(pod, false)
		}
		s.reportCapacity()
	}
	t.news.stop, t.news.grace = t.news.stop || order.Stop, cmp.Or(t.news.grace, order.Grace)
	tracking.Nudge(t.wake)
	return started
}

func (s *session) committed(report *allocator.Report) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if report.Checkpoint != nil {
		close(s.leading)
	}
	for _, status := range report.Statuses {
		t := s.trackers[podName(s.queue, status.AllocationId)]
		if t == nil {
			continue
		}
		if tracking.Nudge(t.acknowledged); status.State.Final() {
			delete(s.trackers, t.name)
			s.concluded[t.name] = time.Now()
			s.leaveGang(t)
		}
	}
}

// reportCapacity needs s.mu. The first report waits until all is known, and usher is allowed all that it will need.
func (s *session) reportCapacity() {
	if !s.heard[accessCheck] || !s.heard[nodeWatch] || !s.heard[podWatch] {
		return
	}
	change := s.capacity.changes()
	if !s.reconciled {
		first := s.checkpoint()
		first.Capacity, first.Outage, s.reconciled = change, new(s.outage), true
		s.outbox.Add(first)
	} else if len(change.Nodes)+len(change.Removed) > 0 {
		s.outbox.Add(&allocator.Report{Capacity: change})
	}
}

// setFault notes what one source finds wrong with the cluster, which is "" for nothing.
func (s *session) setFault(source, fault string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if fault != "" {
		s.faults[source] = fault
		tracking.Nudge(s.doubt)
	} else if delete(s.faults, source); source == accessCheck || source == nodeWatch || source == podWatch {
		s.heard[source] = true
	}
	outage := cmp.Or(s.faults[accessCheck], s.faults[podWatch], s.faults[nodeWatch])
	for _, fault := range s.faults {
		outage = cmp.Or(outage, fault)
		break
	}
	if outage != s.outage {
		s.outage = outage
		s.outbox.Add(&allocator.Report{Outage: &outage})
	}
	s.reportCapacity()
}
