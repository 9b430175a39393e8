//go:build e2e && linux

package kubernetes

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/e2e/kubernetes/controlplane"
	"github.com/usher/usher/e2e/kubernetes/kubelet"
	"github.com/usher/usher/internal/testkit/testbinary"
	"github.com/usher/usher/plugins/allocator/conformance"
	plugin "github.com/usher/usher/plugins/kubernetes"
)

const (
	image = "busybox"
	gates = `feature_gates = ["ContainerStopSignals", "PodLogsQuerySplitStreams"]`
)

// site is one test's part of the cluster: a namespace with the shipped role, and the nodes that are labelled with its name.
type site struct {
	t                            testing.TB
	namespace, token, kubeconfig string
	// notes is a folder in which tasks leave their traces.
	notes string
	nodes atomic.Int32
}

var (
	sites    atomic.Int32
	applying sync.Mutex
)

func newSite(t testing.TB) *site {
	t.Helper()
	needCluster(t)
	s := &site{t: t, namespace: fmt.Sprint("jobs-", sites.Add(1)), notes: testbinary.TempDir(t)}
	applying.Lock()
	defer applying.Unlock()
	kubectl(t, strings.ReplaceAll(manifest(t, "rbac.yaml"), "usher-jobs", s.namespace), "apply", "--server-side", "--validate=false", "-f", "-")
	// A controller would make this.
	require.NoError(t, plane.Create(t.Context(), s.path("serviceaccounts"), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}))
	var err error
	s.token, err = plane.Token(t.Context(), "usher", "usher")
	require.NoError(t, err)
	s.kubeconfig = filepath.Join(s.notes, "kubeconfig")
	s.write("kubeconfig", controlplane.Kubeconfig(plane.Address, plane.CA, s.token))
	t.Cleanup(func() {
		require.NoError(t, plane.Delete(context.Background(), s.path("pods")))
		require.NoError(t, plane.REST.Delete().Resource("nodes").Param("labelSelector", "site="+s.namespace).Do(context.Background()).Error())
	})
	return s
}

func (s *site) path(below string) string { return "namespaces/" + s.namespace + "/" + below }

func (s *site) write(name, content string) {
	require.NoError(s.t, os.WriteFile(filepath.Join(s.notes, name), []byte(content), 0o600))
}

// until is a script that waits for a note.
func (s *site) until(name string) string {
	return fmt.Sprintf("until [ -e %s/%s ]; do sleep 0.05; done; ", s.notes, name)
}

// await returns a note's lines once it has so many.
func (s *site) await(name string, count int) (lines []string) {
	s.t.Helper()
	testbinary.Wait(s.t, fmt.Sprintf("%d lines in %s", count, name), func() bool {
		content, _ := os.ReadFile(filepath.Join(s.notes, name))
		lines = strings.Split(string(content), "\n")
		return len(lines) > count
	})
	return lines[:len(lines)-1]
}

// amounts reads a list such as "cpu=2 memory=1Gi".
func amounts(text string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for pair := range strings.FieldsSeq(text) {
		name, amount, _ := strings.Cut(pair, "=")
		list[corev1.ResourceName(name)] = resource.MustParse(amount)
	}
	return list
}

// addNode has 4 cores, 8 GiB and 110 pods, unless allocatable says otherwise.
func (s *site) addNode(mode kubelet.Mode, allocatable string, edits ...func(*corev1.Node)) (name string) {
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("%s-node-%d", s.namespace, s.nodes.Add(1)), Labels: map[string]string{"site": s.namespace}},
		Status:     corev1.NodeStatus{Allocatable: amounts("cpu=4 memory=8Gi pods=110 " + allocatable)},
	}
	for _, edit := range edits {
		edit(node)
	}
	require.NoError(s.t, nodes.AddNode(s.t.Context(), node, mode))
	return node.Name
}

func (s *site) pods() []corev1.Pod {
	var list corev1.PodList
	require.NoError(s.t, plane.Get(s.t.Context(), s.path("pods"), &list))
	return list.Items
}

func (s *site) claims() []corev1.Secret {
	var list corev1.SecretList
	require.NoError(s.t, plane.Get(s.t.Context(), s.path("secrets"), &list))
	return list.Items
}

func (s *site) awaitNoPods() {
	s.t.Helper()
	defer func() {
		if !s.t.Failed() {
			return
		}
		for _, pod := range s.pods() {
			s.t.Logf("left: %s, %s, deleted at %v, with %v", pod.Name, pod.Status.Phase, pod.DeletionTimestamp, pod.Annotations)
		}
	}()
	testbinary.Wait(s.t, "every pod to be deleted", func() bool { return len(s.pods()) == 0 })
}

// config is the body of an allocator block.
func (s *site) config(more string) string {
	return fmt.Sprintf("kubeconfig = %q\nnamespace = %q\nnode_selector = { site = %[2]q }\n%s\n", s.kubeconfig, s.namespace, more)
}

func (s *site) engine(more string) conformance.Engine {
	return conformance.Engine{New: plugin.New, Config: s.config(more), Image: image, Preempts: true, HoldsGangs: true}
}

// lead returns the allocator alone, with a leader.
func (s *site) lead(more string) *conformance.Rig {
	r := conformance.NewRig(s.t, s.engine(more))
	r.Lead()
	// The API server's authorizer hears of a new role a moment later.
	testbinary.Wait(s.t, "the allocator to have nodes", func() bool { return len(r.Nodes()) > 0 })
	return r
}

func shell(script string) *nomad.Task {
	return &nomad.Task{Name: "main", Driver: "docker", Config: map[string]any{"image": image, "command": "sh", "args": []string{"-c", script}}}
}
