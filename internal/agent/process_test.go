package agent_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/testkit/testbinary"
)

// weightedQueue has room for slots of the tests' jobs. more goes in its allocator's block.
func weightedQueue(slots int, more string) string {
	return fmt.Sprintf(`queue "default" {
  tenant_by = "meta.team"
  allocator "local" {
    cpu = %d
    %s
  }
  weight "age" {
    weight  = 10
    max_age = "24h"
  }
  weight "usage" { weight = 10 }
}
`, 100*slots, more)
}

// process is a server that runs as its users would run it. Its tasks note their starts in dir.
type process struct {
	*testbinary.Agent
	t   *testing.T
	dir string
}

// submit queues a job that notes its start, and then waits for the gate, if it names one, to open.
func (p process) submit(id, tenant, gate string, flags ...string) {
	p.t.Helper()
	script := fmt.Sprintf("echo %s >> %s/starts", id, p.dir)
	if gate != "" {
		script += fmt.Sprintf("; until [ -e %s/%s ]; do sleep 0.1; done; echo %s >> %[1]s/ends", p.dir, gate, id)
	}
	p.MustRun(slices.Concat([]string{"run", "-name", id, "-tenant", tenant, "-memory", "10"}, flags, []string{"--", "/bin/sh", "-c", script})...)
}

func (p process) open(gate string) {
	require.NoError(p.t, os.WriteFile(filepath.Join(p.dir, gate), nil, 0o600))
}

func (p process) noted(file string) []string {
	text, _ := os.ReadFile(filepath.Join(p.dir, file))
	return strings.Fields(string(text))
}

func (p process) awaitNote(file, id string) {
	p.t.Helper()
	testbinary.Wait(p.t, id+" in "+file, func() bool { return slices.Contains(p.noted(file), id) })
}

func (p process) client() *api.Client {
	client, err := api.NewClient(api.Config{Address: p.Address()})
	require.NoError(p.t, err)
	p.t.Cleanup(client.Close)
	return client
}

func (p process) order() (ids []string) {
	p.t.Helper()
	page, err := p.client().QueueJobs(p.t.Context(), api.ListOptions{})
	require.NoError(p.t, err)
	for _, job := range page.Entries {
		ids = append(ids, job.ID)
	}
	return ids
}

func (p process) usage(tenant string) float64 {
	p.t.Helper()
	page, err := p.client().QueueTenants(p.t.Context(), api.ListOptions{})
	require.NoError(p.t, err)
	at := slices.IndexFunc(page.Entries, func(t api.Tenant) bool { return t.Name == tenant })
	require.GreaterOrEqual(p.t, at, 0)
	return page.Entries[at].Usage
}

// livePlugins returns the parent of each plugin process on this machine, by the plugin's ID.
func livePlugins(t *testing.T) map[int]int {
	out, err := exec.Command("ps", "-A", "-ww", "-o", "pid=,ppid=,args=").Output()
	require.NoError(t, err)
	parents := map[int]int{}
	for line := range strings.Lines(string(out)) {
		if fields := strings.Fields(line); len(fields) > 3 && strings.HasPrefix(fields[3], "-serve-plugin=") {
			pid, _ := strconv.Atoi(fields[0])
			parents[pid], _ = strconv.Atoi(fields[1])
		}
	}
	return parents
}

// endAndCheck has end end the server, and then waits until none of its plugins is left.
func (p process) endAndCheck(end func()) {
	p.t.Helper()
	var launched []int
	for pid, parent := range livePlugins(p.t) {
		if parent == p.PID() {
			launched = append(launched, pid)
		}
	}
	require.Len(p.t, launched, 3, "two weights and an allocator")
	end()
	testbinary.Wait(p.t, "the plugins to end", func() bool {
		live := livePlugins(p.t)
		return !slices.ContainsFunc(launched, func(pid int) bool { return live[pid] != 0 })
	})
}

func TestAKilledServerLosesNothingAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	p := process{testbinary.StartAgent(t, weightedQueue(2, "")), t, testbinary.TempDir(t)}
	p.submit("past", "c", "")
	p.MustRun("job", "wait", "past")
	p.submit("ends-in-the-gap", "a", "first")
	p.submit("is-adopted", "a", "second")
	p.awaitNote("starts", "ends-in-the-gap")
	p.awaitNote("starts", "is-adopted")
	// Each needs both slots, so none starts before the adopted task has ended.
	p.submit("a1", "a", "", "-cpu", "200")
	p.submit("a2", "a", "", "-cpu", "200")
	p.submit("urgent", "a", "", "-cpu", "200", "-priority", "90")
	p.submit("b1", "b", "", "-cpu", "200")
	want := []string{"urgent", "b1", "a1", "a2"}
	require.Equal(t, want, p.order())
	usageOfA, usageOfC := p.usage("a"), p.usage("c")
	require.Positive(t, usageOfC)

	p.endAndCheck(p.Kill)
	p.open("first")
	p.awaitNote("ends", "ends-in-the-gap")
	p.Start()
	p.WaitForLeader()

	p.MustRun("job", "wait", "ends-in-the-gap")
	assert.Equal(t, want, p.order())
	assert.InEpsilon(t, usageOfC, p.usage("c"), 0.01)
	assert.Greater(t, p.usage("a"), usageOfA/2, "it still holds one of its two slots")
	p.open("second")
	p.MustRun("job", "wait", "is-adopted")
	p.MustRun("job", "wait", "a2")
	starts := p.noted("starts")
	assert.ElementsMatch(t, []string{"past", "ends-in-the-gap", "is-adopted"}, starts[:3])
	assert.Equal(t, want, starts[3:])

	p.endAndCheck(func() { assert.Zero(t, p.Stop()) })
}

func TestAServerThatCannotStartSaysWhy(t *testing.T) {
	t.Parallel()
	a := testbinary.StartAgent(t, marked(61))
	assertRefused := func(cause string) {
		t.Helper()
		result := a.Run("agent", "-config", a.ConfigFile)
		assert.Equal(t, 1, result.ExitCode)
		assert.Regexp(t, cause, result.Stderr)
	}
	assertRefused(fmt.Sprintf(`data_dir .* is in use by another usher server \(process %d\)`, a.PID()))

	ownData := a.DataDir
	a.DataDir, a.RaftPort = ownData+"2", testbinary.FreePort(t)
	a.Configure(marked(61))
	assertRefused(`cannot serve HTTP: .*address already in use`)
	a.DataDir = ownData
	require.Zero(t, a.Stop())

	a.Configure("queue \"default\" {\n  allocator \"local\" { cpus = 1 }\n  weight \"agee\" { weight = 1 }\n}\n")
	assertRefused(`(?s)\.hcl:2.*cpus.*\.hcl:3.*agee`)

	a.Configure(marked(61))
	require.NoError(t, os.WriteFile(filepath.Join(a.DataDir, "server.json"), []byte(`{"format": 999}`), 0o600))
	assertRefused(`format 999, written by a newer usher`)
}
