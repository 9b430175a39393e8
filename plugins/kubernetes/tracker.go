package kubernetes

import (
	"context"
	"crypto/rand"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/tracking"
)

// news is what the session has learnt about an allocation. session.mu guards it.
type news struct {
	stop bool
	// grace is set if the stop is a preemption.
	grace *durationpb.Duration
	// pod is the latest version up to its end. gone says that it is deleted, and stale that it may be.
	pod         *corev1.Pod
	gone, stale bool
	// startedAt is when its first container started, by this server's clock if it saw that happen.
	startedAt time.Time
}

// tracker sees one allocation through the cluster, in a goroutine of its own.
type tracker struct {
	session    *session
	cluster    *cluster
	allocation *allocator.Allocation
	name       string
	gang       *gang
	// noRoom says that the node had its fill of pods when the order came.
	noRoom bool
	// inherited says that an earlier leader may have set out to start it.
	inherited bool

	news         news
	wake         chan struct{}
	acknowledged chan struct{}

	last *allocator.Status // The last one reported.
	// claim is as last read or written, or nil. Only while it has this nonce may the pod be created.
	claim *corev1.Secret
	nonce string
	// obstacle is why the last write failed, and unschedulable since when the scheduler has found no room.
	obstacle      string
	unschedulable time.Time
	// stuck is since when a container cannot be created, in a pod that has started.
	stuck time.Time
	// ending stands in for annotations that the pod could not be given.
	ending *verdict
	output *capture
}

func newTracker(s *session, name string, order *allocator.LiveAllocation) *tracker {
	return &tracker{
		session: s, cluster: s.cluster.in(order.Status.GetDetails()[detailNamespace]),
		name: name, allocation: order.Allocation, last: order.Status, inherited: order.Status != nil, nonce: rand.Text(),
		wake: make(chan struct{}, 1), acknowledged: make(chan struct{}, 1),
	}
}

func (t *tracker) key() types.NamespacedName {
	return types.NamespacedName{Namespace: t.cluster.namespace, Name: t.name}
}

// see takes in a version of the pod, from a watch or from an answer. It needs session.mu.
func (t *tracker) see(pod *corev1.Pod, gone bool) {
	n := &t.news
	if known := n.pod; known != nil {
		if order, err := resourceversion.CompareResourceVersion(pod.ResourceVersion, known.ResourceVersion); err == nil && order < 0 || pod.UID != known.UID {
			return
		}
	}
	if started := firstStart(pod); n.startedAt.IsZero() && !started.IsZero() {
		// Kubernetes cuts times to the second, and a node's clock may be off.
		if n.startedAt = time.Now(); n.pod == nil || t.session.faults[podWatch] != "" || time.Since(started) > time.Minute {
			n.startedAt = tracking.Earliest(n.startedAt, started.Add(time.Second))
		}
	}
	// Deleting a pod that has finished changes nothing about how it did.
	if n.gone = n.gone || gone; n.pod == nil || !finished(n.pod) {
		n.pod = pod
	}
	t.gang.see(t.name, pod)
	tracking.Nudge(t.wake)
}

func (t *tracker) update(change func(*news)) news {
	t.session.mu.Lock()
	defer t.session.mu.Unlock()
	change(&t.news)
	return t.news
}

func (t *tracker) current() news { return t.update(func(*news) {}) }

// learn takes in the pod from an answer.
func (t *tracker) learn(pod *corev1.Pod) {
	slim(pod)
	t.update(func(*news) { t.see(pod, false) })
}

func (t *tracker) run(ctx context.Context) error {
	if !tracking.Wait(ctx, t.session.leading, time.Time{}) {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for failures, faulting := 0, false; ; {
		deadline, err := t.step(ctx)
		if affectsAll(err) && ctx.Err() == nil {
			t.session.setFault(t.name, t.cluster.describe(err))
		} else if faulting {
			t.session.setFault(t.name, "")
		}
		if faulting = affectsAll(err); t.last.GetState().Final() {
			return nil
		}
		wake := t.wake
		if err == nil {
			failures = 0
		} else {
			asked, _ := apierrors.SuggestsClientDelay(err)
			deadline = time.Now().Add(max(tracking.RetryDelay(failures), time.Duration(min(asked, 30))*time.Second))
			if failures++; !apierrors.IsConflict(err) {
				wake = nil
			}
		}
		if !tracking.Wait(ctx, wake, deadline) {
			return nil
		}
	}
}

// step does what the news call for, and says when to look again without any.
func (t *tracker) step(ctx context.Context) (time.Time, error) {
	if t.current().pod == nil {
		if err := t.start(ctx); err != nil || t.last.GetState().Final() {
			return time.Time{}, err
		}
	}
	if err := t.refresh(ctx); err != nil {
		return time.Time{}, err
	}
	var lostAt time.Time
	var lost string
	n := t.update(func(n *news) { lostAt, lost = t.session.lostAt(n.pod.Spec.NodeName) })
	switch {
	case n.gone || finished(n.pod):
		return time.Time{}, t.conclude(ctx, t.status(n.pod, t.outcome(n)))
	case !lostAt.IsZero() && !time.Now().Before(lostAt):
		return time.Time{}, t.abandon(ctx, n.pod, lost)
	case n.pod.DeletionTimestamp != nil:
		t.followOutput(ctx, n.pod)
	}
	t.report(t.status(n.pod, t.progress(n)))

	end, due := t.nextEnding(n)
	if !due.IsZero() && !time.Now().Before(due) {
		return lostAt, t.end(ctx, n, end)
	}
	return tracking.Earliest(lostAt, due), t.passGate(ctx, n.pod)
}

// refresh asks after a pod that a list has lacked.
func (t *tracker) refresh(ctx context.Context) error {
	stale := false
	if t.update(func(n *news) { stale, n.stale = n.stale, false }); !stale {
		return nil
	}
	pod, err := get[corev1.Pod](ctx, t.cluster, "pods", t.name)
	t.update(func(n *news) {
		n.stale, n.gone = n.stale || err != nil, n.gone || err == nil && (pod == nil || pod.UID != n.pod.UID)
	})
	if pod != nil {
		t.learn(pod)
	}
	return err
}

func (t *tracker) report(status *allocator.Status) {
	if !proto.Equal(status, t.last) {
		t.last = status
		t.session.outbox.Add(&allocator.Report{Statuses: []*allocator.Status{proto.CloneOf(status)}})
	}
}
