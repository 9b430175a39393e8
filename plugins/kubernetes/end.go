package kubernetes

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/tracking"
)

// A pod that usher ends carries the verdict, so that the next leader comes to the same.
const (
	annotationEnding = "usher/ending"
	annotationReason = "usher/ending-reason"
)

const (
	// unschedulableGrace lets the cluster's scheduler hear of room that has just come free.
	unschedulableGrace = 5 * time.Second
	// stuckGrace is how long the kubelet may fail to create a container once another has started. It would try for ever.
	stuckGrace = 5 * time.Minute
)

// endingOf is nil unless usher has set out to end the pod.
func endingOf(pod *corev1.Pod) *verdict {
	if state, ok := allocator.State_value[pod.Annotations[annotationEnding]]; ok && allocator.State(state).Final() {
		return &verdict{allocator.State(state), pod.Annotations[annotationReason]}
	}
	return nil
}

// nextEnding says why and when the pod must be ended if nothing changes. The time is zero for never.
func (t *tracker) nextEnding(n news) (verdict, time.Time) {
	pod, now := n.pod, time.Now()
	if deadline := pod.Spec.ActiveDeadlineSeconds; pod.DeletionTimestamp != nil || deadline != nil && *deadline == 1 || finishing(pod) {
		return verdict{}, time.Time{}
	}
	if n.stop {
		return *cmp.Or(endingOf(pod), endedByTask(pod), &verdict{stopped, "stopped"}), now
	} else if end := cmp.Or(endingOf(pod), endedByTask(pod), cannotPull(pod)); end != nil {
		return *end, now
	}
	if !n.startedAt.IsZero() {
		return t.endingOnceStarted(n)
	}
	if closed(t.claim) {
		return verdict{withdrawn, "its pod was created too late, by a leader that had been replaced"}, now
	}
	var due time.Time
	if t.allocation.StartBy != nil {
		due = t.allocation.StartBy.AsTime()
	}
	why := t.progress(n).message
	if unschedulable(pod) != "" {
		t.unschedulable = tracking.Earliest(t.unschedulable, now)
		return verdict{withdrawn, why}, tracking.Earliest(due, t.unschedulable.Add(unschedulableGrace))
	} else if why != "" {
		return verdict{withdrawn, notInTime + ": " + why}, due
	}
	return verdict{withdrawn, notInTime}, due
}

func (t *tracker) endingOnceStarted(n news) (end verdict, due time.Time) {
	if why := cannotCreate(n.pod); why == "" {
		t.stuck = time.Time{}
	} else {
		t.stuck = tracking.Earliest(t.stuck, time.Now())
		end, due = verdict{withdrawn, why}, t.stuck.Add(stuckGrace)
	}
	if limit := t.allocation.TimeLimit; limit != nil {
		if at := n.startedAt.Add(limit.AsDuration()); due.IsZero() || at.Before(due) {
			return verdict{timedOut, pastLimit(limit.AsDuration())}, at
		}
	}
	return end, due
}

// end has the kubelet signal the containers, and kill them after their grace. A deadline in the past
// does that and keeps the pod for its output. Only a deletion can name another grace.
func (t *tracker) end(ctx context.Context, n news, why verdict) error {
	c, byDeadline := t.cluster, n.grace == nil && !n.startedAt.IsZero()
	// The version makes sure that the pod has not started or finished meanwhile.
	change := map[string]any{"metadata": map[string]any{
		"resourceVersion": n.pod.ResourceVersion,
		"annotations":     map[string]string{annotationEnding: why.state.String(), annotationReason: why.message},
	}}
	if byDeadline {
		change["spec"] = map[string]any{"activeDeadlineSeconds": 1}
	}
	pod, err := t.patch(ctx, change)
	if refused(err) && !apierrors.IsNotFound(err) { // A quota's scope or a policy may forbid the change.
		pod, t.ending = n.pod, &why
	} else if err != nil || byDeadline {
		return err
	}
	t.followOutput(ctx, pod)
	options := metav1.DeleteOptions{}
	if n.grace != nil {
		options.GracePeriodSeconds = new(seconds(n.grace.AsDuration()))
	}
	if pod.Spec.NodeName == "" { // It is deleted at once, which must not happen if it has been bound since.
		options.Preconditions = &metav1.Preconditions{UID: &pod.UID, ResourceVersion: &pod.ResourceVersion}
	}
	return c.delete(ctx, "pods", &pod.ObjectMeta, options)
}

func (t *tracker) patch(ctx context.Context, change map[string]any) (*corev1.Pod, error) {
	c := t.cluster
	body, _ := json.Marshal(change)
	pod, err := send[corev1.Pod](ctx, c, c.api.Patch(types.MergePatchType).Namespace(c.namespace).Resource("pods").Name(t.name).MaxRetries(0).Body(body))
	if err == nil {
		t.learn(pod)
	} else if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		t.update(func(n *news) { n.stale = true })
	}
	return pod, err
}

// abandon gives up a pod whose node is lost. Should the kubelet come back, it finds the pod deleted.
func (t *tracker) abandon(ctx context.Context, pod *corev1.Pod, why string) error {
	if err := t.cluster.delete(ctx, "pods", &pod.ObjectMeta, metav1.DeleteOptions{}); err != nil {
		return err
	}
	t.output = &capture{cancel: func() {}} // Nobody is there to ask for it.
	return t.conclude(ctx, t.status(pod, verdict{lost, why}))
}

func pastLimit(limit time.Duration) string {
	return fmt.Sprintf("ran past its time limit of %s", limit)
}
