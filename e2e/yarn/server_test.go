//go:build e2e

package yarn_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

func queue(name, kind, settings string) string {
	return fmt.Sprintf(`queue %q {
  tenant_by = "meta.department"
  allocator %q {
    %s
  }
  weight "usage" { weight = 10 }
}
`, name, kind, settings)
}

// waitForStatus waits until `usher job status` shows the text.
func waitForStatus(t *testing.T, agent *testbinary.Agent, job, text string) (status string) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Log(status)
		}
	}()
	testbinary.Wait(t, job+" to show "+text, func() bool {
		status = agent.Run("job", "status", job).Stdout
		return strings.Contains(strings.Join(strings.Fields(status), " "), text)
	})
	return status
}

// allocations lists a job's allocations by client status. It is empty while there is no leader.
func allocations(t *testing.T, agent *testbinary.Agent, job string) map[string]int {
	client, err := nomad.NewClient(&nomad.Config{Address: agent.Address()})
	require.NoError(t, err)
	defer client.Close()
	stubs, _, _ := client.Jobs().Allocations(job, true, nil)
	counts := map[string]int{}
	for _, stub := range stubs {
		counts[stub.ClientStatus]++
	}
	return counts
}

// gate holds tasks back, and has them note each start.
type gate struct {
	t   *testing.T
	dir string
}

// submit queues tasks that wait for the gate to open, print their names and exit.
func (g gate) submit(agent *testbinary.Agent, job string, exit int, flags ...string) {
	script := fmt.Sprintf(`echo "$NOMAD_JOB_ID" >> "$0/starts"; until [ -e "$0/$NOMAD_JOB_ID" ]; do sleep 0.2; done
echo "$NOMAD_JOB_ID ran in $CONTAINER_ID"; echo "$NOMAD_JOB_ID" >> "$0/ends"; exit %d`, exit)
	agent.MustRun(slices.Concat([]string{"run", "-detach", "-name", job}, flags, []string{"--", "/bin/sh", "-c", script, g.dir})...)
}

func (g gate) open(job string) {
	require.NoError(g.t, os.WriteFile(filepath.Join(g.dir, job), nil, 0o600))
}

// noted lists the jobs whose tasks have started or ended, in order.
func (g gate) noted(what string) []string {
	content, _ := os.ReadFile(filepath.Join(g.dir, what))
	return strings.Fields(string(content))
}

func (g gate) count(what, job string) int {
	return len(slices.DeleteFunc(g.noted(what), func(noted string) bool { return noted != job }))
}

func (g gate) await(what, job string, n int) {
	g.t.Helper()
	testbinary.Wait(g.t, fmt.Sprintf("%d %s of %s", n, what, job), func() bool { return g.count(what, job) >= n })
}

// Department A fills the cluster and queues more. B's one job comes last, and gets the next container.
func (c cluster) twoDepartments(t *testing.T) {
	agent := testbinary.StartAgent(t, queue("default", "yarn", c.settings()))
	g := gate{t, t.TempDir()}
	submit := func(job, department string) { g.submit(agent, job, 0, "-tenant", department, "-memory", "3072") }
	flood := []string{"a1", "a2", "a3", "a4", "a5"}
	for _, job := range flood {
		submit(job, "A")
	}
	g.await("starts", "a1", 1)
	g.await("starts", "a2", 1)
	submit("b", "B")
	testbinary.Wait(t, "b to head the queue", func() bool {
		return strings.Contains(agent.MustRun("queue", "jobs", "-json", "-limit", "1"), `"ID": "b"`)
	})

	g.open("a1")
	g.await("starts", "b", 1)
	require.Equal(t, []string{"b"}, g.noted("starts")[2:])
	for _, job := range append(flood, "b") {
		g.open(job)
	}
	agent.MustRun(append([]string{"job", "wait", "b"}, flood...)...)

	logs := agent.MustRun("job", "logs", "b")
	require.Regexp(t, `^b ran in container_\w+\n$`, logs)
	status := agent.MustRun("job", "status", "b")
	require.Regexp(t, `application +application_\d+_\d+`, status)
	require.Regexp(t, `container +`+strings.Fields(logs)[3], status)
	require.Regexp(t, `node +\S+:\d+`, status)
}

func (c cluster) refusals(t *testing.T) {
	nowhere := fmt.Sprintf("127.0.0.1:%d", testbinary.FreePort(t))
	agent := testbinary.StartAgent(t, queue("default", "yarn", c.settings())+
		queue("unreachable", "yarn", fmt.Sprintf("resource_managers = [%[1]q]\nschedulers = [%[1]q]", nowhere))+
		queue("unknown", "yarn", c.settings()+`queue = "no-such-queue"`))
	agent.MustRun("run", "-detach", "-name", "unreachable", "-queue", "unreachable", "--", "true")
	agent.MustRun("run", "-detach", "-name", "unknown", "-queue", "unknown", "--", "true")
	agent.MustRun("run", "-detach", "-name", "oversized", "-memory", "5000", "--", "true")

	for job, cause := range map[string]string{"unreachable": "ResourceManager at " + nowhere, "unknown": "unknown queue: no-such-queue", "oversized": "4096 MB"} {
		waitForStatus(t, agent, job, cause)
		require.Empty(t, allocations(t, agent, job))
		require.Contains(t, agent.MustRun("queue", "jobs", "-json", "-queue", strings.Replace(job, "oversized", "default", 1)), `"ID": "`+job+`"`)
	}

	// The allocator has a check of its own, for a limit that changes under a placed task.
	rig := c.lead(t)
	allocation := rig.Place(shell("exit 0"))
	allocation.Resources.MemoryMb = 5000
	rig.Start(allocation)
	require.Contains(t, rig.Await(allocation.Id, withdrawn).Message, "needs 5120 MB")
}
