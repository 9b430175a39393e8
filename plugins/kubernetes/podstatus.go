package kubernetes

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/usher/usher/plugins/internal/tracking"
)

// This file reads what the kubelet and the scheduler say of a pod.

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// finishing holds from the last container's exit. The kubelet changes the phase only once it has taken the sandbox down.
func finishing(pod *corev1.Pod) bool {
	all := pod.Status.ContainerStatuses
	return len(all) > 0 && !slices.ContainsFunc(all, func(c corev1.ContainerStatus) bool { return exitOf(c) == nil })
}

// containersOf leaves out those that a webhook has added.
func containersOf(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.DeleteFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses),
		func(c corev1.ContainerStatus) bool { return taskOf(pod, c) == "" })
}

func taskOf(pod *corev1.Pod, c corev1.ContainerStatus) string {
	return pod.Annotations[annotationTask+c.Name]
}

// startOf is zero for a container that has not started. One that could not has the start of the epoch.
func startOf(c corev1.ContainerStatus) time.Time {
	if c.State.Running != nil {
		return cmp.Or(c.State.Running.StartedAt.Time, time.Now())
	} else if exit := c.State.Terminated; exit != nil && exit.StartedAt.Unix() > 0 {
		return exit.StartedAt.Time
	}
	return time.Time{}
}

func firstStart(pod *corev1.Pod) (first time.Time) {
	for _, c := range containersOf(pod) {
		first = tracking.Earliest(first, startOf(c))
	}
	return first
}

// exitOf is nil unless the container has exited. The kubelet makes up a code for one that it cannot find.
func exitOf(c corev1.ContainerStatus) *corev1.ContainerStateTerminated {
	if exit := c.State.Terminated; exit != nil && exit.Reason != "ContainerStatusUnknown" && exit.Reason != "Unknown" {
		return exit
	}
	return nil
}

// describeExit gives words that follow a task's name.
func describeExit(exit *corev1.ContainerStateTerminated) string {
	switch exit.Reason {
	case "OOMKilled":
		return "ran out of memory (OOMKilled)"
	case "StartError", "ContainerCannotRun":
		return "could not start: " + tracking.OneLine(exit.Message)
	}
	return fmt.Sprintf("exited with code %d", exit.ExitCode)
}

// firstFailure is nil unless a task has failed by itself.
func firstFailure(pod *corev1.Pod) *verdict {
	for _, c := range containersOf(pod) {
		if exit := exitOf(c); exit != nil && exit.ExitCode != 0 {
			return &verdict{failed, fmt.Sprintf("task %q %s", taskOf(pod, c), describeExit(exit))}
		}
	}
	return nil
}

// endedByTask is set when, as in Nomad, one task's end is that of the containers that still run.
func endedByTask(pod *corev1.Pod) *verdict {
	if !slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.State.Running != nil }) && cannotCreate(pod) == "" {
		return nil // The pod is about to finish.
	}
	tasks := containersOf(pod)
	done := !slices.ContainsFunc(tasks, func(c corev1.ContainerStatus) bool { return exitOf(c) == nil })
	leaderDone := slices.ContainsFunc(tasks, func(c corev1.ContainerStatus) bool {
		return exitOf(c) != nil && c.Name == pod.Annotations[annotationLeader]
	})
	if failure := firstFailure(pod); failure != nil || !done && !leaderDone {
		return failure
	}
	return &verdict{state: succeeded}
}

// cannotPull is set once an image has failed to come. usher's back-off takes the place of the kubelet's, and holds no room.
func cannotPull(pod *corev1.Pod) *verdict {
	for _, c := range containersOf(pod) {
		switch waiting := cmp.Or(c.State.Waiting, new(corev1.ContainerStateWaiting)); waiting.Reason {
		case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull":
			return &verdict{withdrawn, fmt.Sprintf("image %q cannot be pulled: %s", c.Image, tracking.OneLine(waiting.Message))}
		case "InvalidImageName":
			return &verdict{failed, fmt.Sprintf("%q is not the name of an image: %s", c.Image, tracking.OneLine(waiting.Message))}
		}
	}
	return nil
}

// cannotCreate says why the kubelet has failed to create a task's container, if it has.
func cannotCreate(pod *corev1.Pod) string {
	for _, c := range containersOf(pod) {
		if waiting := c.State.Waiting; waiting != nil && waiting.Message != "" {
			return fmt.Sprintf("task %q waits: %s: %s", taskOf(pod, c), waiting.Reason, waiting.Message)
		}
	}
	return ""
}

// unschedulable is the scheduler's reason for binding the pod nowhere, if it has given one.
func unschedulable(pod *corev1.Pod) string {
	for _, c := range pod.Status.Conditions {
		if pod.Spec.NodeName == "" && c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable && pod.Status.NominatedNodeName == "" {
			return cmp.Or(c.Message, c.Reason)
		}
	}
	return ""
}
