//go:build e2e && linux

// Package kubelet stands in for the kubelets of a test's nodes. It runs a pod's commands in PID and
// mount namespaces of their own, with this machine's /usr for every image, and serves their logs.
// It touches no cgroup, so it enforces no limit. It needs root.
package kubelet

import (
	"context"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http/httptest"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"

	"github.com/usher/usher/e2e/kubernetes/controlplane"
)

// Mode is what a node does with its pods.
type Mode int

const (
	// Silent nodes do nothing, and leave a pod's status to the test.
	Silent Mode = iota
	// Real nodes run the commands.
	Real
	// Simulated nodes run "sleep SECONDS" without a process.
	Simulated
)

// MissingImage cannot be pulled.
const MissingImage = "missing"

// Kubelet serves every node that was added to it.
type Kubelet struct {
	plane *controlplane.Plane
	dir   string
	logs  *httptest.Server

	mu      sync.Mutex
	modes   map[string]Mode
	workers map[types.UID]*worker
	// starts counts the containers started, by namespace and then by NOMAD_JOB_ID.
	starts map[string]map[string]int
	pods   uint32
}

// Start follows the cluster's pods for as long as this process lives, and its containers die with it. It keeps their volumes in dir.
func Start(plane *controlplane.Plane, dir string) *Kubelet {
	k := &Kubelet{plane: plane, dir: dir, modes: map[string]Mode{}, workers: map[types.UID]*worker{}, starts: map[string]map[string]int{}}
	k.logs = httptest.NewUnstartedServer(k.logRoutes())
	k.logs.EnableHTTP2, k.logs.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	k.logs.StartTLS()
	source := cache.NewFilteredListWatchFromClient(plane.REST, "pods", "", func(options *metav1.ListOptions) {
		if options.FieldSelector = "spec.nodeName!="; !options.Watch {
			options.ResourceVersion = "" // A list from a cache could bring back a pod that is gone.
		}
	})
	backoff := wait.Backoff{Duration: retryDelay}
	go cache.NewReflectorWithOptions(cache.ToListWatcherWithWatchListSemantics(source, k), new(corev1.Pod), podStore{k},
		cache.ReflectorOptions{Backoff: &backoff}).RunWithContext(context.Background())
	return k
}

// IsWatchListSemanticsUnSupported is for an old etcd.
func (k *Kubelet) IsWatchListSemanticsUnSupported() bool { return true }

// AddNode registers a node as ready.
func (k *Kubelet) AddNode(ctx context.Context, node *corev1.Node, mode Mode) error {
	k.mu.Lock()
	k.modes[node.Name] = mode
	k.mu.Unlock()
	node.Status.Capacity = node.Status.Allocatable
	node.Status.NodeInfo = corev1.NodeSystemInfo{OperatingSystem: "linux", Architecture: "amd64"}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}}
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}}
	node.Status.DaemonEndpoints.KubeletEndpoint.Port = int32(k.logs.Listener.Addr().(*net.TCPAddr).Port)
	return k.plane.Create(ctx, "nodes", node)
}

// Starts returns how many containers each job in a namespace has had started.
func (k *Kubelet) Starts(namespace string) map[string]int {
	k.mu.Lock()
	defer k.mu.Unlock()
	return maps.Clone(k.starts[namespace])
}

// ForgetStarts has the count begin again.
func (k *Kubelet) ForgetStarts(namespace string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.starts, namespace)
}

func (k *Kubelet) countStart(namespace, job string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.starts[namespace] == nil {
		k.starts[namespace] = map[string]int{}
	}
	k.starts[namespace][job]++
}

// hosts stands in for the cluster's DNS, as it is when a container starts.
func (k *Kubelet) hosts(ctx context.Context, pod *corev1.Pod) string {
	var service corev1.Service
	if pod.Spec.Subdomain == "" || k.plane.Get(ctx, "namespaces/"+pod.Namespace+"/services/"+pod.Spec.Subdomain, &service) != nil {
		return ""
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	var lines strings.Builder
	for _, w := range k.workers {
		if p := w.latest.Load(); p.Namespace == service.Namespace && p.Spec.Subdomain == service.Name && service.Spec.ClusterIP == corev1.ClusterIPNone &&
			service.Spec.PublishNotReadyAddresses && labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(p.Labels)) {
			fmt.Fprintf(&lines, "%s %s.%s.%s.svc\n", w.ip, p.Spec.Hostname, service.Name, p.Namespace)
		}
	}
	return lines.String()
}
