package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/tracking"
)

// start is for an allocation with no known pod. Unless it fails, there is a pod afterwards, or an outcome.
func (t *tracker) start(ctx context.Context) error {
	if t.claim != nil && !t.holdsClaim() || t.last.GetDetails()[detailPod] != "" {
		return t.adopt(ctx)
	}
	if t.claim == nil && t.unwanted() == nil {
		if err := t.confirmLeadership(ctx); err != nil {
			return err
		}
	}
	// A pod follows its claim at once, and not after all the other claims of a batch.
	select {
	case t.session.starting <- struct{}{}:
		defer func() { <-t.session.starting }()
	case <-ctx.Done():
		return ctx.Err()
	}
	pod, data, never := t.prepare()
	if never == nil && t.gang != nil {
		if err := t.session.createGangService(ctx); refused(err) || unauthorized(err) {
			never = &verdict{withdrawn, fmt.Sprintf("Kubernetes refused Service %s, by which a gang's members find each other: %s", gangService, reason(err))}
		} else if err != nil {
			return t.stalled(err)
		}
	}
	if t.claim == nil {
		if err := t.takeClaim(ctx, data, never); refused(err) {
			return t.withdrawUnclaimed(ctx, cmp.Or(never, refusal("its Secret", err)), err)
		} else if err != nil {
			return t.stalled(err)
		} else if !t.holdsClaim() {
			return t.adopt(ctx)
		}
	}
	if never != nil {
		return t.conclude(ctx, t.status(nil, *never))
	}

	created, err := send[corev1.Pod](ctx, t.cluster, t.cluster.request(http.MethodPost, "pods").Body(pod))
	switch {
	case err == nil:
		t.learn(created)
		return nil
	case refused(err):
		return t.conclude(ctx, t.status(nil, *refusal("the pod", err)))
	case !withoutEffect(err) || apierrors.IsAlreadyExists(err):
		t.nonce = "" // It may run, and be deleted, before a second try.
	}
	return t.stalled(err)
}

// unwanted says why the allocation must not start, or is nil.
func (t *tracker) unwanted() *verdict {
	if t.current().stop {
		return &verdict{withdrawn, "stopped before it started"}
	} else if by := t.allocation.StartBy; by != nil && !time.Now().Before(by.AsTime()) {
		return &verdict{withdrawn, cmp.Or(t.obstacle, notInTime)}
	}
	return nil
}

// prepare returns the pod and the claim's data, or else why there will be no pod.
func (t *tracker) prepare() (*corev1.Pod, map[string][]byte, *verdict) {
	var node *corev1.Node
	t.update(func(*news) { node = t.session.capacity.node(t.allocation.NodeId) })
	if never := t.unwanted(); never != nil {
		return nil, nil, never
	} else if node == nil {
		return nil, nil, &verdict{withdrawn, "its node is no longer in the cluster"}
	} else if t.noRoom {
		return nil, nil, &verdict{withdrawn, fmt.Sprintf("node %s is at its limit of %s pods", node.Name, node.Status.Allocatable.Pods())}
	}
	if t.cluster.namespace != t.session.config.Namespace {
		return nil, nil, &verdict{withdrawn, "the queue has another namespace now"}
	}
	pod, data, err := translate(t.session.config, t.session.queue, t.allocation, node)
	if errors.Is(err, errNoDevice) {
		return nil, nil, &verdict{withdrawn, err.Error()}
	} else if err != nil {
		return nil, nil, &verdict{failed, err.Error()}
	}
	return pod, data, nil
}

func refusal(what string, err error) *verdict {
	if invalid(err) {
		return &verdict{failed, "Kubernetes finds " + what + " invalid: " + reason(err)}
	}
	return &verdict{withdrawn, "Kubernetes refused " + what + ": " + reason(err)}
}

// stalled tells the job's owner why a start is taking long.
func (t *tracker) stalled(err error) error {
	if !apierrors.IsConflict(err) && !errors.Is(err, context.Canceled) {
		t.obstacle = t.cluster.describe(err)
		t.report(t.status(nil, verdict{pending, t.obstacle}))
	}
	return err
}

// confirmLeadership commits a status before the claim is taken. Kubernetes has no way to refuse a
// deposed leader, but such a leader can commit nothing.
func (t *tracker) confirmLeadership(ctx context.Context) error {
	select {
	case <-t.acknowledged: // That was for an earlier report.
	default:
	}
	t.last = nil
	t.report(t.status(nil, verdict{pending, t.obstacle}))
	tracking.Wait(ctx, t.acknowledged, time.Time{})
	return ctx.Err()
}

// withdrawUnclaimed is for a cluster that will take no claim, as when the quota of Secrets is used up.
// The ID stays free, so it waits until no earlier leader can still be taking it.
func (t *tracker) withdrawUnclaimed(ctx context.Context, never *verdict, refusal error) (err error) {
	// Admission comes before the check for the name.
	if t.claim, err = get[corev1.Secret](ctx, t.cluster, "secrets", t.name); err != nil {
		return err
	} else if t.claim != nil {
		return t.adopt(ctx)
	}
	if by := t.allocation.StartBy; t.inherited && by != nil && time.Since(by.AsTime()) < callTimeout {
		return t.stalled(refusal)
	}
	t.finish(t.status(nil, *never))
	return nil
}

// adopt finds out what has become of an allocation whose claim is not this tracker's to use.
func (t *tracker) adopt(ctx context.Context) (err error) {
	c := t.cluster
	if t.claim, err = get[corev1.Secret](ctx, c, "secrets", t.name); err != nil {
		return err
	}
	for outcomeIn(t.claim) == nil {
		pod, err := get[corev1.Pod](ctx, c, "pods", t.name)
		switch {
		case err != nil:
			return err
		case pod != nil:
			t.learn(pod)
			return nil
		case closed(t.claim) && t.current().stop:
			return t.conclude(ctx, t.status(nil, verdict{stopped, "stopped"}))
		case closed(t.claim):
			return t.conclude(ctx, t.status(nil, verdict{lost, cmp.Or(t.obstacle, "its pod was deleted unseen, or never created")}))
		}
		// A request to create the pod may still be on its way, so look again once it cannot start.
		if err := t.writeClaim(ctx, t.closedClaim()); err != nil {
			return err
		}
	}
	return t.conclude(ctx, outcomeIn(t.claim))
}

// finish reports an outcome, and frees the node's place for a pod in the same report.
func (t *tracker) finish(outcome *allocator.Status) {
	t.update(func(*news) {
		t.session.capacity.release(t.key(), t.allocation)
		t.session.reportCapacity()
		t.report(outcome)
	})
}
