//go:build e2e && linux

package kubernetes

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/e2e/kubernetes/kubelet"
	"github.com/usher/usher/internal/testkit/testbinary"
)

// addStranger puts a pod that is not usher's on a node. It never starts.
func (s *site) addStranger(node, requests string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{GenerateName: "stranger-"}, Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{
		{Name: "main", Image: kubelet.MissingImage, Resources: corev1.ResourceRequirements{Limits: amounts(requests)}},
	}}}
	require.NoError(s.t, plane.Create(s.t.Context(), s.path("pods"), pod))
	return pod
}

func tainted(key string) func(*corev1.Node) {
	return func(node *corev1.Node) {
		node.Spec.Taints = []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoSchedule}}
	}
}

func TestCapacityFollowsTheCluster(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	node := s.addNode(kubelet.Silent, "pods=3 nvidia.com/gpu=4 example.com/fpga=1", tainted("nvidia.com/gpu"), func(node *corev1.Node) {
		node.Labels["nvidia.com/gpu.product"], node.Labels["nvidia.com/gpu.memory"], node.Labels[corev1.LabelTopologyZone] = "A100", "40960", "west"
	})
	s.addNode(kubelet.Silent, "", tainted("databases"))
	s.addNode(kubelet.Silent, "", func(node *corev1.Node) { node.Spec.Unschedulable = true })
	r := s.lead(`toleration { key = "nvidia.com/gpu" }`)
	await := func(want string) {
		t.Helper()
		testbinary.Wait(t, want, func() bool {
			var offers []string
			for _, n := range r.Nodes() {
				offers = append(offers, fmt.Sprintf("%d MHz, %d MB", n.Available.CpuMhz, n.Available.MemoryMb))
				for _, d := range n.Devices {
					offers = append(offers, fmt.Sprintf("%d of %d %s", d.Count-d.Taken, d.Count, d.Name))
				}
			}
			return strings.Join(offers, ", ") == want
		})
	}
	await("4000 MHz, 8192 MB, 1 of 1 example/fpga, 4 of 4 nvidia/gpu/A100")
	require.Equal(t, "west", r.Nodes()[0].Attributes["meta.topology.kubernetes.io.zone"])
	require.Equal(t, "40960 MiB", r.Nodes()[0].Devices[1].Attributes["memory"])

	ours := run(r, shell("true"))
	require.Empty(t, s.bound(ours).Finalizers)
	stranger := s.addStranger(node, "cpu=1500m memory=1Gi nvidia.com/gpu=3")
	await("2500 MHz, 7168 MB, 1 of 1 example/fpga, 1 of 4 nvidia/gpu/A100")

	// At its limit on pods, the node offers no more than usher holds.
	third := s.addStranger(node, "")
	await("20 MHz, 7168 MB, 1 of 1 example/fpga, 1 of 4 nvidia/gpu/A100")

	require.NoError(t, plane.Delete(t.Context(), s.path("pods/"+third.Name)))
	s.setStatus(stranger, corev1.PodStatus{Phase: corev1.PodSucceeded}, exited(0, "Completed"))
	await("60 MHz, 8192 MB, 1 of 1 example/fpga, 4 of 4 nvidia/gpu/A100")
	kubectl(t, "", "cordon", node)
	await("")

	require.NoError(t, plane.Delete(t.Context(), "nodes/"+node))
	require.Contains(t, r.Await(ours.Id, lost).Message, "was removed from the cluster")
}

func TestSmallJobsKeepToTheLimitOnPods(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for range 4 {
		s.addNode(kubelet.Simulated, "cpu=2 pods=5")
	}
	u := startServer(t, s.queue("default", "", ""))
	u.MustRun("run", "-name", "sweep", "-image", image, "-count", "60", "-cpu", "100", "--", "sleep", "0.5")
	require.Zero(t, u.Run("job", "wait", "sweep").ExitCode)
	require.Equal(t, map[string]int{"sweep": 60}, nodes.Starts(s.namespace))
	tries, _, err := u.client.Jobs().Allocations("sweep", true, nil)
	require.NoError(t, err)
	t.Logf("60 tasks took %d allocations", len(tries))
	require.LessOrEqual(t, len(tries), 3*60, "nodes must not overflow again at each end")
}
