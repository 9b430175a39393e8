//go:build e2e

package plugins_test

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/leader/pluginhost/rogue"
	"github.com/usher/usher/internal/testkit/testbinary"
)

// startBlocked returns a server on which jobs of 900 MHz wait, "known" among
// them, while one of 100 MHz can run.
func startBlocked(t *testing.T) (*testbinary.Agent, rogue.Plugin) {
	dir := t.TempDir()
	plugin := rogue.Install(t, dir, "rogue")
	a := testbinary.StartAgent(t, fmt.Sprintf(`
plugin_dir = %q
queue "default" {
  allocator "local" {
    cpu    = 1000
    memory = 4096
  }
  weight "rogue" { weight = 10 }
}`, dir))
	a.MustRun("run", "-name", "blocker", "-cpu", "900", "-priority", "100", "--", "sleep", "600")
	queueJob(a, "known", "0.2")
	awaitOrder(t, a, "rogue", "known=0.2")
	return a, plugin
}

func queueJob(a *testbinary.Agent, id, factor string) {
	a.MustRun("run", "-name", id, "-cpu", "900", "-meta", "factor="+factor, "--", "true")
}

func TestQueueOutlastsAMisbehavingPlugin(t *testing.T) {
	for name, test := range map[string]struct {
		mode   rogue.Mode
		signal syscall.Signal
		cause  string
	}{
		"crash":    {mode: rogue.Crash, cause: "panic: out of cheese"},
		"hang":     {mode: rogue.Hang, cause: "did not answer within 5s"},
		"frozen":   {mode: rogue.Hang, signal: syscall.SIGSTOP, cause: "did not answer within 5s"},
		"chatty":   {mode: rogue.Chatty, signal: syscall.SIGKILL, cause: "before its handshake"},
		"flood":    {mode: rogue.Flood, cause: "floods its output"},
		"NaN":      {mode: rogue.NaN, cause: "NaN) is not finite"},
		"infinity": {mode: rogue.Infinite, cause: "+Inf, 1) is not finite"},
		"unsorted": {mode: rogue.Unsorted, cause: "not sorted"},
		"long":     {mode: rogue.Long, cause: "10000 points"},
		"enormous": {mode: rogue.Enormous, cause: "larger than max"},
		"miscount": {mode: rogue.Miscount, cause: "wrong number of answers"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a, plugin := startBlocked(t)
			plugin.Set(t, test.mode)
			if test.signal != 0 {
				pid := statusOf(t, a, "rogue").PID
				require.Greater(t, pid, 1)
				require.NoError(t, syscall.Kill(pid, test.signal))
			}

			queueJob(a, "new", "0.9")
			a.MustRun("run", "-wait", "-priority", "100", "--", "true")
			if test.mode != rogue.Flood { // Its answers are still good.
				awaitOrder(t, a, "rogue", "known=0.2", "new=0?")
			}
			eventually(t, func(c *assert.CollectT) { assert.Contains(c, a.MustRun("plugin", "status"), test.cause) })

			plugin.Set(t, rogue.Behave)
			awaitOrder(t, a, "rogue", "new=0.9", "known=0.2")
			eventually(t, func(c *assert.CollectT) {
				assert.Equal(c, "healthy", statusOf(t, a, "rogue").Health)
				assert.Equal(c, 1, plugin.Alive(t))
			})
			a.Kill()
			eventually(t, func(c *assert.CollectT) { assert.Zero(c, plugin.Alive(t)) })
		})
	}
}

func TestSIGHUPPicksUpANewExecutable(t *testing.T) {
	t.Parallel()
	a, plugin := startBlocked(t)
	queueJob(a, "same", "0.2")
	queueJob(a, "high", "0.9")
	want := []string{"high=0.9", "known=0.2", "same=0.2"}
	awaitOrder(t, a, "rogue", want...)
	allocator := statusOf(t, a, "local").PID

	plugin.Release(t, "2")
	a.Signal(syscall.SIGHUP)
	eventually(t, func(c *assert.CollectT) {
		assert.Equal(t, want, order(t, a, "rogue"))
		assert.Equal(c, "2", statusOf(t, a, "rogue").Version)
		assert.Equal(c, 1, plugin.Alive(t))
	})
	require.Equal(t, want, order(t, a, "rogue"))
	require.Equal(t, allocator, statusOf(t, a, "local").PID, "a plugin that has not changed is left alone")
}
