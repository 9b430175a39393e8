package kubernetes

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/plugins/allocator"
)

// These are statuses that a real kubelet writes, and the stand-in of e2e/kubernetes does not.

var anHourAgo = time.Now().Add(-time.Hour)

func exited(name string, code int32) corev1.ContainerStatus {
	return corev1.ContainerStatus{Name: name, State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
		ExitCode: code, StartedAt: metav1.NewTime(anHourAgo), FinishedAt: metav1.NewTime(anHourAgo.Add(time.Minute)),
	}}}
}

func runs(name string) corev1.ContainerStatus {
	return corev1.ContainerStatus{Name: name, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(anHourAgo)}}}
}

func waits(name, reason, message string) corev1.ContainerStatus {
	return corev1.ContainerStatus{Name: name, State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}}
}

func startedPod(phase corev1.PodPhase, containers ...corev1.ContainerStatus) news {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{}},
		Spec:       corev1.PodSpec{NodeName: "one"}, Status: corev1.PodStatus{Phase: phase, ContainerStatuses: containers},
	}
	for _, c := range containers {
		pod.Annotations[annotationTask+c.Name] = c.Name
	}
	return news{pod: pod, startedAt: anHourAgo}
}

func TestATaskThatExitsWellAtTheKubeletsSignalHasNotSucceeded(t *testing.T) {
	for reason, want := range map[string]allocator.State{corev1.PodReasonTerminationByKubelet: lost, "EvictionByEvictionAPI": succeeded} {
		n := startedPod(corev1.PodSucceeded, exited("main", 0))
		n.pod.Status.Conditions = []corev1.PodCondition{
			{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: reason, LastTransitionTime: metav1.Now()},
		}
		require.Equal(t, want, (&tracker{allocation: new(allocator.Allocation)}).outcome(n).state, reason)
	}
}

func TestOnlyAnEvictionForItsOwnLimitSpendsAnAttempt(t *testing.T) {
	for message, want := range map[string]allocator.State{
		`Container main exceeded its local ephemeral storage limit "1Gi". `:           failed,
		"The node was low on resource: memory. Container limits was using 2Gi, etc. ": lost,
	} {
		n := startedPod(corev1.PodFailed, exited("main", 137))
		n.pod.Status.Reason, n.pod.Status.Message = "Evicted", message
		require.Equal(t, want, (&tracker{allocation: new(allocator.Allocation)}).outcome(n).state, message)
	}
}

func TestNeitherAStopNorTheTimeLimitUndoesWorkThatIsDone(t *testing.T) {
	limited := &tracker{allocation: &allocator.Allocation{TimeLimit: durationpb.New(2 * time.Minute)}}
	for stop, otherwise := range map[bool]allocator.State{false: timedOut, true: stopped} {
		ending := func(containers ...corev1.ContainerStatus) (allocator.State, bool) {
			n := startedPod(corev1.PodRunning, containers...)
			n.stop, n.pod.Annotations[annotationLeader] = stop, "leader"
			end, due := limited.nextEnding(n)
			return end.state, !due.IsZero()
		}
		_, ends := ending(exited("main", 0))
		require.False(t, ends, "the pod is about to finish by itself")
		state, _ := ending(exited("leader", 0), runs("other"))
		require.Equal(t, succeeded, state)
		state, _ = ending(exited("main", 0), runs("other"))
		require.Equal(t, otherwise, state)
	}
}

func TestAPodWhoseNextTaskCannotBeCreatedIsEnded(t *testing.T) {
	unlimited := &tracker{allocation: new(allocator.Allocation)}
	stuck := startedPod(corev1.PodPending, exited("first", 0), waits("main", "CreateContainerError", "no command specified"))
	end, due := unlimited.nextEnding(stuck)
	require.Equal(t, verdict{withdrawn, `task "main" waits: CreateContainerError: no command specified`}, end)
	require.WithinDuration(t, time.Now().Add(stuckGrace), due, time.Minute)
	_, again := unlimited.nextEnding(stuck)
	require.Equal(t, due, again)

	_, due = unlimited.nextEnding(startedPod(corev1.PodPending, exited("first", 0), waits("main", "PodInitializing", "")))
	require.Zero(t, due, "its image may take long to pull")

	unlimited.allocation.TimeLimit = durationpb.New(time.Minute)
	end, _ = unlimited.nextEnding(stuck)
	require.Equal(t, timedOut, end.state)
}

func TestATaskThatFailedDecidesAPodWhoseNextCannotBeCreated(t *testing.T) {
	tracker := &tracker{allocation: new(allocator.Allocation)}
	end, due := tracker.nextEnding(startedPod(corev1.PodPending, exited("first", 1), waits("main", "CreateContainerError", "no command specified")))
	require.Equal(t, failed, end.state)
	require.WithinDuration(t, time.Now(), due, time.Minute)
}
