//go:build e2e && linux

package kubernetes

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/e2e/kubernetes/controlplane"
	"github.com/usher/usher/e2e/kubernetes/kubelet"
	"github.com/usher/usher/internal/testkit/testbinary"
)

var benchPods = flag.Int("pods", 500, "how many pods each side of BenchmarkStartRate starts in a round")

const benchNodes = 50

// rate returns how many pods a second start in a site, from the call of begin.
func (s *site) rate(begin func()) float64 {
	began := time.Now()
	begin()
	for total := 0; total < *benchPods; time.Sleep(10 * time.Millisecond) {
		require.Less(s.t, time.Since(began), 5*testbinary.Patience)
		total = 0
		for _, starts := range nodes.Starts(s.namespace) {
			total += starts
		}
	}
	rate := float64(*benchPods) / time.Since(began).Seconds()
	testbinary.Wait(s.t, "every pod to be reported as running", func() bool {
		return !slices.ContainsFunc(s.pods(), func(pod corev1.Pod) bool { return pod.Status.Phase != corev1.PodRunning })
	})
	return rate
}

func benchSite(b *testing.B) *site {
	s := newSite(b)
	for range benchNodes {
		s.addNode(kubelet.Simulated, fmt.Sprintf("cpu=%d memory=64Gi", *benchPods/benchNodes))
	}
	return s
}

// throughUsher also returns the pods that it made, and one of their Secrets.
func throughUsher(b *testing.B) (float64, []corev1.Pod, corev1.Secret) {
	s := benchSite(b)
	u := startServer(b, s.queue("default", "", ""))
	u.register(newJob("warm-up", "a", 1000, sleep("0")))
	u.MustRun("job", "wait", "warm-up")
	s.awaitNoPods()
	nodes.ForgetStarts(s.namespace)
	u.MustRun("queue", "pause")
	u.registerMany(*benchPods, func(i int) *nomad.Job { return newJob(fmt.Sprint("job-", i), "a", 1000, sleep("3600")) })
	rate := s.rate(func() { u.MustRun("queue", "resume") })
	u.Kill()
	pods, claims := s.pods(), s.claims()
	require.NoError(b, plane.Delete(b.Context(), s.path("pods")))
	return rate, pods, claims[slices.IndexFunc(claims, func(claim corev1.Secret) bool { return claim.Data["start"] != nil })]
}

// bare creates usher's pods again, with as many requests at once. They share one Secret, which is there already.
func bare(b *testing.B, pods []corev1.Pod, secret corev1.Secret) float64 {
	s := &site{t: b, namespace: pods[0].Namespace}
	nodes.ForgetStarts(s.namespace)
	for at, old := range pods {
		pods[at] = corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: old.Name, Labels: old.Labels, Annotations: old.Annotations}, Spec: old.Spec}
		pods[at].Spec.NodeName = ""
		for _, variable := range old.Spec.Containers[0].Env {
			if variable.ValueFrom != nil {
				variable.ValueFrom.SecretKeyRef.Name = secret.Name
			}
		}
	}
	rate := s.rate(func() {
		var clients errgroup.Group
		clients.SetLimit(32)
		for at := range pods {
			clients.Go(func() error { return plane.Create(b.Context(), s.path("pods"), &pods[at]) })
		}
		require.NoError(b, clients.Wait())
	})
	require.NoError(b, plane.Delete(b.Context(), s.path("pods")))
	return rate
}

// BenchmarkStartRate compares usher with a client that only creates the same pods. It reports the medians of its rounds.
func BenchmarkStartRate(b *testing.B) {
	for name, qps := range map[string]int{"default-scheduler": 50, "unthrottled-scheduler": controlplane.Unthrottled} {
		b.Run(name, func(b *testing.B) {
			needCluster(b)
			require.NoError(b, plane.StartScheduler(qps))
			var rates, ratios []float64
			for b.Loop() {
				rate, pods, secret := throughUsher(b)
				baseline := bare(b, pods, secret)
				b.Logf("usher %.1f, bare %.1f pods a second", rate, baseline)
				rates, ratios = append(rates, rate), append(ratios, rate/baseline)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(rates), "pods/s")
			b.ReportMetric(median(ratios), "of-bare")
		})
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// BenchmarkBacklog counts what the cluster holds while 100,000 jobs wait.
func BenchmarkBacklog(b *testing.B) {
	const slots, waiting = 200, 100_000
	s := newSite(b)
	for range benchNodes {
		s.addNode(kubelet.Simulated, "")
	}
	u := startServer(b, s.queue("default", "", ""))
	u.registerMany(slots+waiting, func(i int) *nomad.Job { return newJob(fmt.Sprint("job-", i), "a", 1000, sleep("3600")) })
	testbinary.Wait(b, "the nodes to fill, and the rest to wait", func() bool {
		return len(nodes.Starts(s.namespace)) == slots && slices.Contains(u.metrics(), fmt.Sprintf(`usher_queue_waiting{queue="default"} %d`, waiting))
	})
	pods, claims := len(s.pods()), len(s.claims())
	require.Equal(b, []int{slots, slots}, []int{pods, claims})
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(pods), "pods")
	b.ReportMetric(float64(claims), "claims")
}
