package kubernetes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
	corev1 "k8s.io/api/core/v1"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/tracking"
)

const (
	pending   = allocator.State_STATE_PENDING
	running   = allocator.State_STATE_RUNNING
	succeeded = allocator.State_STATE_SUCCEEDED
	failed    = allocator.State_STATE_FAILED
	timedOut  = allocator.State_STATE_TIMED_OUT
	stopped   = allocator.State_STATE_STOPPED
	lost      = allocator.State_STATE_LOST
	withdrawn = allocator.State_STATE_WITHDRAWN
)

// The keys of Status.details.
const (
	detailPod       = "pod"
	detailNamespace = "kubernetes_namespace"
	detailNode      = "node"
)

const notInTime = "Kubernetes did not start it within the start_timeout"

// verdict is a state, and the reason for it.
type verdict struct {
	state   allocator.State
	message string
}

// status keeps the details and tasks of the last one if there is no pod.
func (t *tracker) status(pod *corev1.Pod, v verdict) *allocator.Status {
	status := &allocator.Status{
		AllocationId: t.allocation.Id, State: v.state, Message: tracking.OneLine(v.message), Tasks: t.last.GetTasks(),
		Details: merged(t.last.GetDetails(), map[string]string{detailNamespace: t.cluster.namespace}),
	}
	if pod == nil {
		return status
	}
	status.Details[detailPod] = pod.Name
	if pod.Spec.NodeName != "" && v.state != pending { // Being bound is not worth a commit.
		status.Details[detailNode] = pod.Spec.NodeName
	}
	if tasks := tasksOf(pod); tasks != nil {
		status.Tasks = tasks
	}
	return status
}

func tasksOf(pod *corev1.Pod) (tasks []*allocator.TaskStatus) {
	for _, c := range containersOf(pod) {
		task := &allocator.TaskStatus{Name: taskOf(pod, c)}
		if at := startOf(c); !at.IsZero() {
			task.StartedAt = timestamppb.New(at)
		}
		if exit := exitOf(c); exit != nil {
			task.FinishedAt, task.ExitCode, task.Message = timestamppb.New(exit.FinishedAt.Time), exit.ExitCode, describeExit(exit)
			if 128 < exit.ExitCode && exit.ExitCode <= 128+64 {
				task.Signal = exit.ExitCode - 128
			}
		}
		if task.StartedAt != nil || task.FinishedAt != nil {
			tasks = append(tasks, task)
		}
	}
	return tasks
}

// progress is for a pod that has not ended.
func (t *tracker) progress(n news) verdict {
	if !n.startedAt.IsZero() {
		return verdict{state: running}
	} else if why := unschedulable(n.pod); why != "" {
		return verdict{pending, "Kubernetes could not schedule it: " + why}
	} else if t.gang != nil && atGate(n.pod) {
		return verdict{pending, "it waits for the rest of its gang"}
	}
	return verdict{pending, cannotCreate(n.pod)}
}

// outcome is for a pod that has finished, or is gone.
func (t *tracker) outcome(n news) verdict {
	pod, end := n.pod, cmp.Or(endingOf(n.pod), t.ending)
	started := !n.startedAt.IsZero() || t.last.GetState() == running
	// Only the kubelet's last word shows that a bound pod never started.
	neverStarted := !started && (finished(pod) || pod.Spec.NodeName == "")
	// One that the engine took away is lost if it may have run.
	takenAway := func(why string) verdict {
		if neverStarted {
			return verdict{withdrawn, why}
		}
		return verdict{lost, why}
	}
	cause := strings.TrimSuffix(pod.Status.Reason+": "+pod.Status.Message, ": ")
	switch limit := t.allocation.TimeLimit; {
	case end != nil && end.state == stopped && neverStarted:
		return verdict{withdrawn, "stopped before it started"}
	case end != nil && end.state == withdrawn:
		return takenAway(end.message)
	case end != nil:
		return *end
	case pod.Status.Reason == "DeadlineExceeded" && started && limit != nil && time.Since(n.startedAt) >= limit.AsDuration():
		return verdict{timedOut, pastLimit(limit.AsDuration())}
	case pod.Status.Reason == "Evicted" && strings.Contains(pod.Status.Message, " limit") && !strings.HasPrefix(pod.Status.Message, "The node"): // Its own, on disk space.
		return verdict{failed, "the pod was evicted: " + pod.Status.Message}
	case pod.Status.Reason != "" && neverStarted:
		return takenAway(fmt.Sprintf("node %s refused the pod: %s", pod.Spec.NodeName, cause))
	case pod.Status.Reason != "" && pod.Status.Phase != corev1.PodSucceeded:
		return takenAway(fmt.Sprintf("node %s ended the pod: %s", pod.Spec.NodeName, cause))
	case interruption(pod) != "":
		return takenAway(interruption(pod))
	case pod.Status.Phase == corev1.PodSucceeded:
		return verdict{state: succeeded}
	}
	if failure := firstFailure(pod); failure != nil {
		return *failure
	}
	return takenAway(fmt.Sprintf("node %s lost track of the pod's containers", pod.Spec.NodeName))
}

// interruption says who else ended a pod before it had finished. A task may well exit with 0 at their signal.
func interruption(pod *corev1.Pod) string {
	before := func(at time.Time) bool {
		return !finished(pod) || !slices.ContainsFunc(containersOf(pod), func(c corev1.ContainerStatus) bool { return exitOf(c) != nil }) ||
			slices.ContainsFunc(containersOf(pod), func(c corev1.ContainerStatus) bool { return exitOf(c) != nil && !exitOf(c).FinishedAt.Time.Before(at) })
	}
	for _, c := range pod.Status.Conditions {
		// The kubelet dates its own condition from when the containers have ended.
		if c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue &&
			(c.Reason == corev1.PodReasonTerminationByKubelet || before(c.LastTransitionTime.Time)) {
			return fmt.Sprintf("the pod was evicted: %s: %s", c.Reason, c.Message)
		}
	}
	deleted := !finished(pod)
	if at, grace := pod.DeletionTimestamp, cmp.Or(pod.DeletionGracePeriodSeconds, new(int64)); at != nil {
		deleted = before(at.Add(-time.Duration(*grace) * time.Second))
	}
	if deleted {
		return "the pod was deleted"
	}
	return ""
}
