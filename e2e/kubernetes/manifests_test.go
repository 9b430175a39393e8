//go:build e2e && linux

package kubernetes

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/e2e/kubernetes/kubelet"
	"github.com/usher/usher/internal/testkit/testbinary"
)

func TestTheAPIServerAcceptsTheManifests(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	// A template that broke the namespace's restricted level would get a warning.
	applied := kubectl(t, manifest(t, "rbac.yaml")+"---\n"+manifest(t, "servers.yaml"), "apply", "--server-side", "--force-conflicts", "--validate=strict", "--warnings-as-errors", "-f", "-")
	require.Contains(t, applied, "statefulset.apps/usher serverside-applied")
	require.Contains(t, applied, "poddisruptionbudget.policy/usher serverside-applied")

	kubectl(t, strings.ReplaceAll(manifest(t, "placeholders.yaml"), "usher-jobs", s.namespace), "apply", "--server-side", "--warnings-as-errors", "-f", "-")

	// No controller runs here, so the test makes a pod as the StatefulSet's would.
	var template corev1.PodTemplateSpec
	require.NoError(t, json.Unmarshal([]byte(kubectl(t, "", "get", "statefulset", "usher", "-n", "usher", "-o", "jsonpath={.spec.template}")), &template))
	template.Spec.Volumes = append(template.Spec.Volumes, corev1.Volume{Name: "data", VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data-usher-0"},
	}})
	require.NoError(t, plane.REST.Post().Namespace("usher").Resource("pods").Param("dryRun", metav1.DryRunAll).
		Body(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "usher-0"}, Spec: template.Spec}).Do(t.Context()).Error())

	var config corev1.ConfigMap
	require.NoError(t, plane.Get(t.Context(), "namespaces/usher/configmaps/usher", &config))
	tls := filepath.Join(s.notes, "tls")
	require.Zero(t, testbinary.Run(t, "tls", "init", "-dir", tls, "usher.usher.svc").ExitCode)
	s.write("usher.hcl", strings.ReplaceAll(config.Data["usher.hcl"], "/etc/usher/tls", tls+"/usher.usher.svc")+config.Data["usher-2.hcl"])
	result := testbinary.Run(t, "config", "validate", filepath.Join(s.notes, "usher.hcl"))
	require.Zero(t, result.ExitCode, result.Stderr)
}

func TestAPlaceholderMakesWay(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	node := s.addNode(kubelet.Real, "nvidia.com/gpu=1")
	kubectl(t, strings.ReplaceAll(manifest(t, "placeholders.yaml"), "usher-jobs", s.namespace), "apply", "--server-side", "-f", "-")
	var template corev1.PodTemplateSpec
	require.NoError(t, json.Unmarshal([]byte(kubectl(t, "", "get", "deployment", "gpu-placeholders", "-n", s.namespace, "-o", "jsonpath={.spec.template}")), &template))
	template.Name, template.Spec.NodeName = "placeholder", node
	template.Spec.Containers[0].Args = []string{"sleep", "600"}
	testbinary.Wait(t, "admission to know the priority class", func() bool {
		return plane.Create(t.Context(), s.path("pods"), &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}) == nil
	})

	r, task := s.lead(""), shell("true")
	require.Zero(t, r.Nodes()[0].Devices[0].Taken)
	task.Resources = &nomad.Resources{Devices: []*nomad.RequestedDevice{{Name: "gpu"}}}
	r.Await(run(r, task).Id, succeeded)
	s.awaitNoPods()
}

func TestAServerInAPodUsesItsServiceAccount(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	node := s.addNode(kubelet.Real, "")
	u := serverOf(t, testbinary.NewAgent(t))
	u.Configure(fmt.Sprintf("queue \"default\" {\nallocator \"kubernetes\" {\nnamespace = %q\nnode_selector = { site = %[1]q }\n}\n}", s.namespace))
	require.NoError(t, plane.Create(t.Context(), s.path("serviceaccounts"), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "server"}}))
	kubectl(t, "", "create", "rolebinding", "server", "-n", s.namespace, "--role=usher", "--serviceaccount="+s.namespace+":server")
	kubectl(t, "", "create", "clusterrolebinding", s.namespace, "--clusterrole=usher-capacity", "--serviceaccount="+s.namespace+":server")
	require.NoError(t, plane.Create(t.Context(), s.path("pods"), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "server"}, Spec: corev1.PodSpec{
		NodeName: node, ServiceAccountName: "server",
		Containers: []corev1.Container{{Name: "usher", Image: image, Args: []string{testbinary.Path(), "agent", "-config", u.ConfigFile}}},
	}}))
	testbinary.Wait(t, "the server to lead", func() bool { return u.Leader() != "" })
	require.Equal(t, "hello\n", u.MustRun("run", "-image", image, "-wait", "--", "echo", "hello"))
}
