//go:build e2e

package yarn_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

// servers is a cluster of three.
type servers []*testbinary.Agent

func startServers(t *testing.T, queues string) servers {
	s := servers{testbinary.NewAgent(t), testbinary.NewAgent(t), testbinary.NewAgent(t)}
	for _, agent := range s {
		agent.Configure(fmt.Sprintf("server {\n  bootstrap_expect = 3\n  retry_join = [%q, %q, %q]\n}\n%s",
			s[0].RaftAddress(), s[1].RaftAddress(), s[2].RaftAddress(), queues))
		agent.Start()
	}
	return s
}

func (s servers) leader(t *testing.T) (leader *testbinary.Agent) {
	testbinary.Wait(t, "a leader", func() bool {
		i := slices.IndexFunc(s, func(agent *testbinary.Agent) bool { return agent.Running() && agent.Leader() == agent.RaftAddress() })
		if i >= 0 {
			leader = s[i]
		}
		return i >= 0
	})
	return leader
}

func (s servers) await(t *testing.T, job, status string, n int) {
	t.Helper()
	testbinary.Wait(t, fmt.Sprintf("%d %s allocations of %s", n, status, job), func() bool { return allocations(t, s.leader(t), job)[status] >= n })
}

// across runs tasks that end during a failure, tasks that outlast it, and
// tasks that wait through it. Each must run once, and keep its result.
func (s servers) across(t *testing.T, name string, fail func(t *testing.T, meanwhile func())) {
	t.Run(name, func(t *testing.T) {
		g := gate{t, t.TempDir()}
		during, failing, after, waiting := name+"-during", name+"-failing", name+"-after", name+"-waiting"
		g.submit(s.leader(t), during, 0, "-count", "2", "-memory", "1024")
		g.submit(s.leader(t), failing, 7, "-memory", "1024")
		g.submit(s.leader(t), after, 0, "-count", "5", "-memory", "1024")
		g.submit(s.leader(t), waiting, 0, "-count", "3", "-memory", "1024")
		g.open(waiting)
		g.await("starts", during, 2)
		g.await("starts", failing, 1)
		g.await("starts", after, 5)

		fail(t, func() {
			g.open(during)
			g.open(failing)
			g.await("ends", during, 2)
			g.await("ends", failing, 1)
		})
		s.await(t, waiting, "complete", 3)
		g.open(after)
		for job, n := range map[string]int{during: 2, after: 5, waiting: 3} {
			s.await(t, job, "complete", n)
			require.Equal(t, map[string]int{"complete": n}, allocations(t, s.leader(t), job), job)
			require.Equal(t, n, g.count("starts", job), job)
		}
		require.Regexp(t, `diagnostics .*exit code 7`, waitForStatus(t, s.leader(t), failing, "Exited with code 7"))
		require.Equal(t, 1, g.count("starts", failing))
		require.Contains(t, s.leader(t).MustRun("job", "logs", during), during+" ran in container_")
	})
}

func (c cluster) failures(t *testing.T) {
	s := startServers(t, queue("default", "yarn", c.settings()))

	s.across(t, "KilledLeader", func(t *testing.T, meanwhile func()) {
		leader := s.leader(t)
		leader.Kill()
		meanwhile()
		s.leader(t)
		leader.Start()
	})
	s.across(t, "RestartedResourceManager", func(t *testing.T, meanwhile func()) {
		require.NoError(t, c.RestartResourceManager(t.Context(), meanwhile))
	})
	t.Run("OutageLongerThanTheExpiry", func(t *testing.T) { c.outage(t, s) })
}

func (c cluster) outage(t *testing.T, s servers) {
	g := gate{t, t.TempDir()}
	// With no retries, one attempt spent would fail the job.
	g.submit(s.leader(t), "outage", 0, "-count", "2", "-retries", "0")
	g.submit(s.leader(t), "meanwhile", 0)
	g.submit(s.leader(t), "meanwhile-failing", 7, "-retries", "0")
	g.await("starts", "outage", 2)
	g.await("starts", "meanwhile", 1)
	g.await("starts", "meanwhile-failing", 1)
	requireNoTokenInBackup(t, s.leader(t))
	application := regexp.MustCompile(`application_\d+_\d+`).FindString(waitForStatus(t, s.leader(t), "outage", "application_"))
	for _, agent := range s {
		agent.Kill()
	}
	g.open("meanwhile")
	g.open("meanwhile-failing")
	testbinary.Wait(t, "YARN to give up on "+application, func() bool {
		log, _ := c.Log()
		return strings.Contains(log, application+" State change from FINAL_SAVING to FAILED")
	})
	for _, agent := range s {
		agent.Start()
	}

	g.await("starts", "outage", 4)
	g.open("outage")
	s.await(t, "outage", "complete", 2)
	require.Equal(t, map[string]int{"lost": 2, "complete": 2}, allocations(t, s.leader(t), "outage"))
	require.Contains(t, waitForStatus(t, s.leader(t), "outage", "succeeded"), "YARN ended "+application)
	require.Equal(t, 2, g.count("ends", "outage"), "the first two should have been killed")

	for job, exit := range map[string]int{"meanwhile": 0, "meanwhile-failing": 7} {
		require.Equal(t, exit, s.leader(t).Run("job", "wait", job).ExitCode)
		require.Equal(t, 1, g.count("starts", job), "its result should have been recovered")
		require.Contains(t, s.leader(t).MustRun("job", "logs", job), job+" ran in container_")
	}
}

func TestSimulatedClusterOutlivesALeader(t *testing.T) {
	s := startServers(t, queue("default", "yarnsim", fmt.Sprintf("nodes = 5000\nwork_dir = %q", t.TempDir())))
	leader := s.leader(t)
	leader.MustRun("run", "-detach", "-name", "long", "-count", "20", "-meta", "usher_sim_duration=1h", "--", "true")
	s.await(t, "long", "running", 20)
	leader.MustRun("run", "-detach", "-name", "short", "-count", "3000", "-meta", "usher_sim_duration=1s", "--", "true")
	leader.Kill()

	s.leader(t).MustRun("job", "wait", "short")
	require.Equal(t, map[string]int{"complete": 3000}, allocations(t, s.leader(t), "short"))
	require.Equal(t, map[string]int{"running": 20}, allocations(t, s.leader(t), "long"))
}
