//go:build e2e && linux

package kubernetes

import (
	"fmt"
	"strings"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/e2e/kubernetes/kubelet"
	"github.com/usher/usher/internal/testkit/testbinary"
	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/allocator/conformance"
)

const (
	running   = allocator.State_STATE_RUNNING
	succeeded = allocator.State_STATE_SUCCEEDED
	failed    = allocator.State_STATE_FAILED
	timedOut  = allocator.State_STATE_TIMED_OUT
	stopped   = allocator.State_STATE_STOPPED
	lost      = allocator.State_STATE_LOST
	withdrawn = allocator.State_STATE_WITHDRAWN
)

func run(r *conformance.Rig, tasks ...*nomad.Task) *allocator.Allocation {
	allocation := r.Place(tasks...)
	r.Start(allocation)
	return allocation
}

func logsOf(t testing.TB, r *conformance.Rig, allocation *allocator.Allocation, task string) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, r.Logs(&allocator.LogsRequest{AllocationId: allocation.Id, Task: task, Follow: true}, &out))
	return out.String()
}

// bound waits until the scheduler has bound an allocation's pod, and returns that.
func (s *site) bound(allocation *allocator.Allocation) (found *corev1.Pod) {
	s.t.Helper()
	testbinary.Wait(s.t, "the pod to be bound", func() bool {
		for _, pod := range s.pods() {
			if strings.HasSuffix(pod.Name, allocation.Id) && pod.Spec.NodeName != "" {
				found = &pod
			}
		}
		return found != nil
	})
	return found
}

// setStatus plays the kubelet of a silent node.
func (s *site) setStatus(pod *corev1.Pod, status corev1.PodStatus, main corev1.ContainerState) {
	s.t.Helper()
	if main != (corev1.ContainerState{}) {
		status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", Image: image, State: main}}
	}
	require.NoError(s.t, plane.Patch(s.t.Context(), s.path("pods/"+pod.Name+"/status"), map[string]any{"status": status}))
}

func started() corev1.ContainerState {
	return corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}}
}

func exited(code int32, reason string) corev1.ContainerState {
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason, StartedAt: metav1.Now(), FinishedAt: metav1.Now()}}
}

// These ends need a real kubelet's cgroups or admission, so the test writes the status that one would.
func TestEndsThatAKubeletReports(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	node := s.addNode(kubelet.Silent, "")
	r := s.lead(`lost_after = "1s"`)
	const failedPod = corev1.PodFailed
	for _, c := range []struct {
		status  corev1.PodStatus
		main    corev1.ContainerState
		want    allocator.State
		message string
	}{
		{corev1.PodStatus{Phase: failedPod}, exited(137, "OOMKilled"), failed, `task "main" ran out of memory (OOMKilled)`},
		{corev1.PodStatus{Phase: failedPod, Reason: "Evicted", Message: "The node was low on resource: memory."}, exited(137, "Error"), lost, "Evicted: The node was low on"},
		{corev1.PodStatus{Phase: failedPod, Reason: "Evicted", Message: "ephemeral local storage usage exceeds the total limit"}, exited(137, "Error"), failed, "exceeds the total limit"},
		{corev1.PodStatus{Phase: failedPod, Reason: "OutOfcpu", Message: "Node didn't have enough resource"}, corev1.ContainerState{}, withdrawn, "refused the pod: OutOfcpu"},
		{corev1.PodStatus{Phase: failedPod}, exited(255, "Unknown"), lost, "lost track of"},
	} {
		allocation := run(r, shell("true"))
		s.setStatus(s.bound(allocation), c.status, c.main)
		require.Contains(t, r.Await(allocation.Id, c.want).Message, c.message)
	}

	// The image takes longer to come than the task may run.
	slow := r.Place(shell("true"))
	slow.TimeLimit = durationpb.New(300 * time.Millisecond)
	r.Start(slow)
	pod := s.bound(slow)
	require.Greater(t, *pod.Spec.ActiveDeadlineSeconds, int64(600), "the kubelet's backstop leaves all of start_timeout")
	pulled := time.Now().Add(time.Second)
	testbinary.Wait(t, "the pull", func() bool { return time.Now().After(pulled) })
	s.setStatus(pod, corev1.PodStatus{Phase: corev1.PodRunning}, started())
	testbinary.Wait(t, "the pod to be ended", func() bool { return *s.bound(slow).Spec.ActiveDeadlineSeconds == 1 })
	require.GreaterOrEqual(t, time.Since(pulled), slow.TimeLimit.AsDuration())
	s.setStatus(pod, corev1.PodStatus{Phase: failedPod, Reason: "DeadlineExceeded"}, exited(143, "Error"))
	r.Await(slow.Id, timedOut)

	orphan := run(r, shell("true"))
	s.setStatus(s.bound(orphan), corev1.PodStatus{Phase: corev1.PodRunning}, started())
	r.Await(orphan.Id, running)
	require.NoError(t, plane.Patch(t.Context(), "nodes/"+node+"/status", map[string]any{"status": map[string]any{
		"conditions": []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, LastTransitionTime: metav1.Now()}},
	}}))
	require.Equal(t, "node "+node+" has not been ready for 1s", r.Await(orphan.Id, lost).Message)
	require.Empty(t, r.Nodes())
	require.NotNil(t, s.bound(orphan).DeletionTimestamp, "a kubelet that comes back must end it")
}

func TestEndsOfRealCommands(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.addNode(kubelet.Real, "")
	r := s.lead("")
	starts := func(allocation *allocator.Allocation) int { return nodes.Starts(s.namespace)[allocation.JobId] }
	// It exits with 0 at a signal, as tasks that save their work do.
	polite := func(note string) *allocator.Allocation {
		allocation := run(r, shell(fmt.Sprintf(`trap 'echo bye; exit 0' TERM; echo hello; echo > %s/%s; %s`, s.notes, note, s.until("never"))))
		r.Await(allocation.Id, running)
		s.await(note, 1)
		return allocation
	}

	noImage, noCommand := shell("true"), shell("true")
	noImage.Config["image"], noCommand.Config["command"] = kubelet.MissingImage, "no-such-command"
	require.Contains(t, r.Await(run(r, noImage).Id, withdrawn).Message, `image "missing" cannot be pulled`)
	require.Contains(t, r.Await(run(r, noCommand).Id, failed).Message, "could not start")

	deleted := polite("deleted")
	kubectl(t, "", "delete", "pod", "--wait=false", "-n", s.namespace, s.bound(deleted).Name)
	require.Equal(t, "the pod was deleted", r.Await(deleted.Id, lost).Message)
	require.Contains(t, logsOf(t, r, deleted, "main"), "hello\n")

	drained := polite("drained")
	kubectl(t, fmt.Sprintf(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`, s.bound(drained).Name),
		"create", "-f", "-", "--raw", "/api/v1/"+s.path("pods/"+s.bound(drained).Name+"/eviction"))
	require.Contains(t, r.Await(drained.Id, lost).Message, "evicted: EvictionByEvictionAPI")

	preempted := polite("preempted")
	r.Preempt(preempted.Id, time.Minute)
	r.Await(preempted.Id, stopped)
	s.awaitNoPods()
	require.Equal(t, "hello\nbye\n", logsOf(t, r, preempted, "main"))

	// With usher gone, nothing holds a deleted pod back, and nothing makes it again.
	unseen := polite("unseen")
	r.Crash()
	kubectl(t, "", "delete", "pod", "--wait=false", "-n", s.namespace, s.bound(unseen).Name)
	s.awaitNoPods()
	r.Lead()
	require.Contains(t, r.Await(unseen.Id, lost).Message, "deleted unseen")
	require.Equal(t, []int{1, 1, 1, 1}, []int{starts(deleted), starts(drained), starts(preempted), starts(unseen)})
}

func TestRefusalsSpendNoAttempt(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	node := s.addNode(kubelet.Real, "")
	r := s.lead(`allow = ["privileged"]`)

	privileged := shell("true")
	privileged.Config["privileged"] = true
	require.Contains(t, r.Await(run(r, privileged).Id, withdrawn).Message, `violates PodSecurity "baseline:latest"`)

	// Another's pod takes the room before usher hears of it.
	large := shell("true")
	large.Resources = &nomad.Resources{CPU: new(3000)}
	crowded := r.Place(large)
	s.addStranger(node, "cpu=2")
	r.Start(crowded)
	require.Contains(t, r.Await(crowded.Id, withdrawn).Message, "Insufficient cpu")

	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: "small"}, Spec: corev1.ResourceQuotaSpec{Hard: amounts("pods=0 secrets=100")}}
	require.NoError(t, plane.Create(t.Context(), s.path("resourcequotas"), quota))
	for limits, want := range map[string]string{"pods=0 secrets=100": "refused the pod", "pods=100 secrets=0": "refused its Secret"} {
		// A controller would write the status. Admission hears of it a moment later.
		status := corev1.ResourceQuotaStatus{Hard: amounts(limits), Used: amounts("pods=0 secrets=0")}
		require.NoError(t, plane.Patch(t.Context(), s.path("resourcequotas/small/status"), map[string]any{"status": status}))
		testbinary.Wait(t, "the quota's refusal", func() bool {
			outcome := r.Outcome(run(r, shell("true")).Id)
			return outcome.State == withdrawn && strings.Contains(outcome.Message, want) && strings.Contains(outcome.Message, "exceeded quota: small")
		})
	}
}

// A leader freezes between taking a claim and creating its pod, and thaws after the next has given the allocation up.
func TestALatePodNeverStarts(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.addNode(kubelet.Real, "")
	proxy := s.startProxy()
	r := s.lead(`keep_finished = "1h"`)
	held := proxy.holdNextPod()
	allocation := run(r, shell("true"))
	deliver := <-held
	r.Lead()
	r.Await(allocation.Id, lost)

	deliver()
	testbinary.Wait(t, "the kubelet to refuse the pod", func() bool {
		statuses := s.bound(allocation).Status.ContainerStatuses
		return len(statuses) == 1 && statuses[0].State.Waiting != nil && statuses[0].State.Waiting.Reason == "CreateContainerConfigError"
	})
	r.Lead()
	s.awaitNoPods()
	require.Empty(t, nodes.Starts(s.namespace))
}

func TestAPodOutlivesAChangeOfNamespace(t *testing.T) {
	t.Parallel()
	before, after := newSite(t), newSite(t)
	before.addNode(kubelet.Real, "")
	u := startServer(t, before.queue("default", "", ""))
	u.register(newJob("old", "a", 100, shell("echo > "+before.notes+"/started; "+before.until("go")+"echo done")))
	before.await("started", 1)
	after.addNode(kubelet.Real, "")
	after.write("queue.hcl", after.queue("default", "", ""))
	u.MustRun("queue", "apply", after.notes+"/queue.hcl")
	u.awaitText(after.namespace, "node", "status")
	before.write("go", "")
	require.Zero(t, u.Run("job", "wait", "old").ExitCode)
	require.Equal(t, "done\n", u.MustRun("job", "logs", "old"))
	require.Empty(t, nodes.Starts(after.namespace))
	before.awaitNoPods()
}

func TestAPodStaysUntilItsOutputIsSaved(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.addNode(kubelet.Real, "")
	proxy := s.startProxy()
	r := s.lead("")
	proxy.muted.Store(true)
	allocation := run(r, shell("echo result"))
	r.Await(allocation.Id, succeeded)
	require.Len(t, s.pods(), 1)
	proxy.muted.Store(false)
	s.awaitNoPods()
	require.Equal(t, "result\n", logsOf(t, r, allocation, "main"))
}

func TestWhatIsKeptAfterTheEnd(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.addNode(kubelet.Real, "")
	r := s.lead("")
	quiet, loud := shell("echo out; sleep 0.1; echo err >&2"), shell("head -c 100000 /dev/zero | tr '\\0' x; echo end")
	quiet.Env = map[string]string{"PASSWORD": "hunter2"}
	brief, long := run(r, quiet), run(r, loud)
	r.Await(brief.Id, succeeded)
	r.Await(long.Id, succeeded)
	testbinary.Wait(t, "only the pod with long output to be left", func() bool { return len(s.pods()) == 1 })
	require.Equal(t, "out\nerr\n", logsOf(t, r, brief, "main"), "without the feature gate, the streams are one")
	require.Len(t, logsOf(t, r, long, "main"), 100004)
	require.NotContains(t, fmt.Sprintf("%s", s.claims()[0].Data)+fmt.Sprintf("%s", s.claims()[1].Data), "hunter2")

	require.NoError(t, plane.Delete(t.Context(), s.path("pods")))
	end := logsOf(t, r, long, "main")
	require.Len(t, end, 16<<10)
	require.True(t, strings.HasSuffix(end, "xend\n"))

	r.Await(run(r, loud).Id, succeeded)
	r.Handover.ClaimRetention = durationpb.New(500 * time.Millisecond)
	r.Lead()
	testbinary.Wait(t, "the pod and the claims to expire", func() bool { return len(s.pods())+len(s.claims()) == 0 })
	require.ErrorContains(t, r.Logs(&allocator.LogsRequest{AllocationId: brief.Id, Task: "main"}, new(strings.Builder)), "the logs are gone")
}
