//go:build e2e && linux

package kubernetes

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/usher/usher/e2e/kubernetes/controlplane"
	"github.com/usher/usher/e2e/kubernetes/kubelet"
	"github.com/usher/usher/internal/testkit/testbinary"
)

func TestAWrongKubeconfigIsNamed(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.addNode(kubelet.Real, "")
	require.NoError(t, os.Remove(s.kubeconfig))
	u := startServer(t, s.queue("default", "", ""))
	u.register(newJob("waits", "a", 100, shell("true")))
	u.awaitText("cannot use kubeconfig "+s.kubeconfig+": stat "+s.kubeconfig+": no such file", "job", "explain", "waits")
	closed := fmt.Sprint("127.0.0.1:", testbinary.FreePort(t))
	for _, c := range [][2]string{
		{"apiVersion: v1\nkind: Config", "it has no current context"},
		{controlplane.Kubeconfig("https://"+closed, plane.CA, s.token), closed + " (from kubeconfig " + s.kubeconfig + ") is unavailable: dial tcp"},
		{controlplane.Kubeconfig(plane.Address, plane.CA, "wrong"), "does not accept usher's credentials (401 Unauthorized)"},
	} {
		s.write("kubeconfig", c[0])
		u.awaitText(c[1], "job", "explain", "waits")
	}
	s.write("kubeconfig", controlplane.Kubeconfig(plane.Address, plane.CA, s.token))
	require.Zero(t, u.Run("job", "wait", "waits").ExitCode)
	require.Equal(t, map[string]int{"waits": 1}, nodes.Starts(s.namespace))
}

func TestAMissingPermissionOrA429IsNamed(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.addNode(kubelet.Real, "cpu=1")
	proxy := s.startProxy()
	grant := func(rule int, verbs string) {
		kubectl(t, "", "patch", "role", "usher", "-n", s.namespace, "--type=json", "-p", fmt.Sprintf(`[{"op": "replace", "path": "/rules/%d/verbs", "value": %s}]`, rule, verbs))
	}
	grant(0, `["get", "patch", "delete"]`)
	u := startServer(t, s.queue("default", "", ""))
	for _, id := range []string{"first", "second", "third"} {
		u.register(newJob(id, "a", 1000, shell(s.until(id))))
	}
	u.awaitText(fmt.Sprintf("denies usher permission to create pods in namespace %q", s.namespace), "job", "explain", "first")
	grant(0, `["create", "get", "patch", "delete"]`)
	u.awaitText("running", "job", "status", "first")

	// The first job ends while usher may not record that.
	grant(2, `["create", "get", "list", "delete"]`)
	s.write("first", "")
	u.awaitText("denies usher permission to update secrets", "job", "explain", "third")
	proxy.throttling.Store(true)
	grant(2, `["create", "get", "list", "update", "delete"]`)
	u.awaitText("429 Too Many Requests", "job", "explain", "third")
	proxy.throttling.Store(false)

	s.write("second", "")
	s.write("third", "")
	require.Zero(t, u.Run("job", "wait", "first", "second", "third").ExitCode)
	require.Equal(t, map[string]int{"first": 1, "second": 1, "third": 1}, nodes.Starts(s.namespace))

	proxy.throttling.Store(true)
	u.register(newJob("fourth", "a", 1000, shell("true")))
	u.awaitText("429 Too Many Requests", "job", "status", "fourth")
	proxy.throttling.Store(false)
	require.Zero(t, u.Run("job", "wait", "fourth").ExitCode)
	tries, _, err := u.client.Allocations().List(nil)
	require.NoError(t, err)
	require.Len(t, tries, 4)
	s.awaitNoPods()
}

// This restarts the API server that all the tests share, so it runs alone.
func TestEachOf2000JobsRunsOnceThroughFaults(t *testing.T) {
	const jobs, machines = 2000, 200
	s := newSite(t)
	for range machines {
		s.addNode(kubelet.Simulated, "cpu=1")
	}
	proxy := s.startProxy()
	servers := []*testbinary.Agent{testbinary.NewAgent(t), testbinary.NewAgent(t), testbinary.NewAgent(t)}
	for _, agent := range servers {
		agent.Configure(fmt.Sprintf("server {\nbootstrap_expect = 3\nretry_join = [%q, %q, %q]\n}\n%s",
			servers[0].RaftAddress(), servers[1].RaftAddress(), servers[2].RaftAddress(), s.queue("default", "", "")))
		agent.Start()
	}
	servers[0].WaitForLeader()
	u := serverOf(t, servers[0])
	testbinary.Wait(t, "the queue", func() bool { return u.Run("queue", "pause").ExitCode == 0 })
	u.registerMany(jobs, func(i int) *nomad.Job {
		return newJob(fmt.Sprint("job-", i), "a", 1000, sleep([]string{"1", "0"}[min(i%10, 1)])) // Every tenth is seen to run.
	})
	u.MustRun("queue", "resume")
	began := time.Now()
	awaitStarts := func(count int) {
		t.Helper()
		testbinary.Wait(t, fmt.Sprint(count, " jobs to start"), func() bool { return len(nodes.Starts(s.namespace)) >= count })
		t.Logf("%d jobs have started after %s", count, time.Since(began).Round(time.Second))
	}

	awaitStarts(300)
	var leader int
	testbinary.Wait(t, "a leader", func() bool {
		leader = slices.IndexFunc(servers, func(agent *testbinary.Agent) bool { return agent.RaftAddress() == agent.Leader() })
		return leader >= 0
	})
	servers[leader].Kill()
	u = serverOf(t, servers[(leader+1)%3])

	awaitStarts(800)
	require.NoError(t, plane.RestartAPIServer())

	awaitStarts(1400)
	thaw := proxy.freezeWatch()
	testbinary.Wait(t, "every pod to finish unseen", func() bool { return !slices.ContainsFunc(s.pods(), unfinished) })
	require.Less(t, len(nodes.Starts(s.namespace)), jobs)
	thaw()

	awaitStarts(jobs)
	testbinary.Wait(t, "every job to succeed", func() bool {
		listed, _, err := u.client.Jobs().List(nil)
		return err == nil && len(listed) == jobs && !slices.ContainsFunc(listed, func(job *nomad.JobListStub) bool {
			return job.Status != "dead" || job.JobSummary.Summary["group"].Complete != 1
		})
	})
	s.awaitNoPods()
	for job, starts := range nodes.Starts(s.namespace) {
		require.Equal(t, 1, starts, job)
	}
	require.Positive(t, proxy.expiries.Load())
	t.Logf("%d jobs took %d allocations", jobs, len(s.claims()))
}

func unfinished(pod corev1.Pod) bool { return pod.Status.Phase != corev1.PodSucceeded }
