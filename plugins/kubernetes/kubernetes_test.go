package kubernetes

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/base"
)

// What needs a real API server is tested in e2e/kubernetes.

func block(body string) base.Config {
	return base.Config{File: "a.hcl", Line: 3, Body: []byte("namespace = \"jobs\"\n" + body)}
}

func TestConfigFaultsHaveTheirLine(t *testing.T) {
	for body, want := range map[string]string{
		`context = "prod"`:                                              "set kubeconfig too",
		`allow = ["root"]`:                                              `"root" is not one of privileged, host_path, host_network`,
		`feature_gates = ["Other"]`:                                     "only ContainerStopSignals and",
		`node_selector = { "a b" = "c" }`:                               "node_selector",
		`pod_template = "spec: { volums: [] }"`:                         `unknown field "volums"`,
		`pod_template = "metadata: { finalizers: [a] }"`:                "stuck in Terminating",
		`pod_template = "spec: { restartPolicy: OnFailure }"`:           "remove restartPolicy",
		`pod_template = "spec: { nodeName: one }"`:                      "remove nodeName",
		`pod_template = "spec: { initContainers: [{ name: prepare }]}"`: "no initContainers",
	} {
		_, err := New().Configure(t.Context(), block(body))
		require.Regexp(t, `^a.hcl:4,.*`+want, err, body)
	}
	_, err := New().Configure(t.Context(), block("toleration {\nkey = \"a\"\neffect = \"Never\"\n}"))
	require.ErrorContains(t, err, "effect must be one of")
}

func TestAJobCannotUndoTheOperatorsUser(t *testing.T) {
	const fixed = `pod_template = "spec: { securityContext: { runAsUser: 1000 } }"`
	has, err := New().Configure(t.Context(), block(fixed))
	require.NoError(t, err)
	require.NotContains(t, has.Features, "user")
	_, _, err = podOf(t, fixed, &nomad.Task{User: "0"})
	require.ErrorContains(t, err, "pod_template must set none")
}

func podOf(t *testing.T, settings string, task *nomad.Task) (*corev1.Pod, map[string][]byte, error) {
	c, err := readConfig(block(settings))
	require.NoError(t, err)
	task.Name, task.Driver, task.Config = "main", "docker", merged(map[string]any{"image": "busybox"}, task.Config)
	job := nomad.NewBatchJob("job", "job", "global", 50).AddTaskGroup(nomad.NewTaskGroup("group", 1).AddTask(task))
	job.Canonicalize()
	encoded, err := json.Marshal(job)
	require.NoError(t, err)
	return translate(c, "queue", &allocator.Allocation{Id: "a", JobId: "job", Group: "group", Job: encoded}, new(corev1.Node))
}

func TestPrivilegesNeedTheOperator(t *testing.T) {
	greedy := func() *nomad.Task {
		return &nomad.Task{Config: map[string]any{"privileged": true, "network_mode": "host", "volumes": []string{"/scratch:/s:ro"}, "cap_add": []string{"cap_ipc_lock"}}}
	}
	_, _, err := podOf(t, `allow = ["privileged", "host_path"]`, greedy())
	require.ErrorContains(t, err, `config.network_mode needs "host_network"`)

	pod, _, err := podOf(t, `allow = ["privileged", "host_path", "host_network"]`, greedy())
	require.NoError(t, err)
	main := pod.Spec.Containers[0]
	require.True(t, pod.Spec.HostNetwork && *main.SecurityContext.Privileged && !*pod.Spec.AutomountServiceAccountToken)
	require.Equal(t, []corev1.Capability{"IPC_LOCK"}, main.SecurityContext.Capabilities.Add)
	host := pod.Spec.Volumes[len(pod.Spec.Volumes)-1]
	require.Equal(t, "/scratch", host.HostPath.Path)
	require.Contains(t, main.VolumeMounts, corev1.VolumeMount{Name: host.Name, MountPath: "/s", ReadOnly: true})
}

func TestAJobCannotTakeGPUsByAVariable(t *testing.T) {
	pod, _, err := podOf(t, "", &nomad.Task{Env: map[string]string{"NVIDIA_VISIBLE_DEVICES": "all"}})
	require.NoError(t, err)
	require.Contains(t, pod.Spec.Containers[0].Env, corev1.EnvVar{Name: "NVIDIA_VISIBLE_DEVICES", Value: "void"})
}

func TestKubernetesDoesNotEvictAPodBeforeLostAfter(t *testing.T) {
	tolerated := func(settings string) map[string]*int64 {
		pod, _, err := podOf(t, settings, new(nomad.Task))
		require.NoError(t, err)
		seconds := map[string]*int64{}
		for _, toleration := range pod.Spec.Tolerations {
			seconds[toleration.Key] = toleration.TolerationSeconds
		}
		return seconds
	}
	hour := new(int64(3600))
	require.Empty(t, tolerated(""))
	require.Equal(t, map[string]*int64{corev1.TaintNodeNotReady: hour, corev1.TaintNodeUnreachable: hour}, tolerated(`lost_after = "1h"`))
	require.Equal(t, map[string]*int64{corev1.TaintNodeNotReady: hour, corev1.TaintNodeUnreachable: nil},
		tolerated("lost_after = \"1h\"\ntoleration { key = \"node.kubernetes.io/unreachable\" }"))
}

func TestWhatNoPodCanBe(t *testing.T) {
	for want, task := range map[string]*nomad.Task{
		`"args" has the wrong type`:     {Config: map[string]any{"args": "-c"}},
		`"shm_size" must be a number`:   {Config: map[string]any{"shm_size": "1g"}},
		`"local/a" must be "SOURCE:`:    {Config: map[string]any{"volumes": []string{"local/a"}}},
		`"ports" is not supported here`: {Config: map[string]any{"ports": []string{"http"}}},
		"a Secret holds less than 1024": {Env: map[string]string{"LARGE": strings.Repeat("x", 1<<20)}},
	} {
		_, _, err := podOf(t, "", task)
		require.ErrorContains(t, err, want)
	}
}

func TestAnyTextMakesAValidNameOfItsOwn(t *testing.T) {
	names := map[string]bool{}
	for _, text := range []string{"main", "Main", "main!", "", "-", "任务", "a/b", "a-b", strings.Repeat("a-", 100), strings.Repeat("a-", 101)} {
		name := containerName(text)
		require.Empty(t, validation.IsDNS1123Label(name), "%q became %q", text, name)
		require.Empty(t, validation.IsQualifiedName(annotationTask+name))
		require.False(t, names[name], name)
		names[name] = true
	}
}

func TestOnlySoManyFinishedPodsAreKept(t *testing.T) {
	c, err := readConfig(block(`keep_finished = "24h"`))
	require.NoError(t, err)
	s := newSession(c, new(cluster), allocator.Session{})
	var claims []*metav1.ObjectMeta
	for age := range maxFinished + 1 {
		name := fmt.Sprint("aged-", age)
		s.pods[name] = &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.PodStatus{Phase: corev1.PodSucceeded}}
		s.concluded[name] = time.Now().Add(-time.Duration(age) * time.Minute)
		claims = append(claims, &metav1.ObjectMeta{Name: name, Annotations: map[string]string{annotationPod: podSpent}})
	}
	// A restore has made usher forget this one, and may bring its ID again.
	s.pods["orphan"] = &corev1.Pod{Status: corev1.PodStatus{Phase: corev1.PodRunning}}
	pods, expired := s.expired(append(claims, &metav1.ObjectMeta{Name: "orphan"}), map[string]time.Time{}, c.KeepFinished)
	require.Equal(t, []*metav1.ObjectMeta{{Name: fmt.Sprint("aged-", maxFinished)}}, pods)
	require.Empty(t, expired)
}

func TestTheLimitOnPodsNarrowsAnOfferForAWhile(t *testing.T) {
	c := newCapacity(new(corev1.PodSpec))
	for _, id := range []string{"crowded", "empty"} {
		c.edit(id).node = &corev1.Node{Status: corev1.NodeStatus{
			Allocatable: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("8"), corev1.ResourcePods: resource.MustParse("3")},
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		}}
	}
	offers := func(after time.Duration) []int64 {
		now := time.Now().Add(after)
		return []int64{c.offer(c.machines["crowded"], now).Available.CpuMhz, c.offer(c.machines["empty"], now).Available.CpuMhz}
	}
	small := &allocator.Allocation{NodeId: "crowded", Resources: &allocator.Resources{CpuMhz: 100}}
	for _, name := range []string{"a", "b", "c"} {
		require.Equal(t, []int64{8000, 8000}, offers(0))
		require.True(t, c.admit(types.NamespacedName{Name: name}, small, false))
	}
	require.Equal(t, []int64{300, 8000}, offers(0))
	require.False(t, c.admit(types.NamespacedName{Name: "d"}, small, false))
	c.release(types.NamespacedName{Name: "a"}, small)
	require.Equal(t, []int64{300, 300}, offers(0))
	require.Equal(t, []int64{300, 8000}, offers(afterOverflow))
	require.Equal(t, []int64{8000, 8000}, offers(afterFull))
}
