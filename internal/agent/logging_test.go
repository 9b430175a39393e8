package agent_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

func modulesOfJSONLog(t *testing.T, log string) (modules string) {
	for line := range strings.Lines(log) {
		var entry map[string]any
		require.NoError(t, json.Unmarshal([]byte(line), &entry), line)
		for _, key := range []string{"@timestamp", "@level", "@message"} {
			require.Contains(t, entry, key, line)
		}
		modules += fmt.Sprintln(entry["@module"])
	}
	return modules
}

func TestEveryLineOfAJSONLogIsJSON(t *testing.T) {
	t.Parallel()
	// Nothing listens for metrics, so their library complains in the process's own log.
	agent := testbinary.StartAgent(t, weightedQueue(1, "")+fmt.Sprintf(`
log_json  = true
log_level = "trace"
telemetry { statsite_address = "127.0.0.1:%d" }`, testbinary.FreePort(t)))
	agent.MustRun("run", "-wait", "-cpu", "100", "true")
	crashAWeight(t, agent)
	agent.WaitFor("plugin relaunched")
	agent.WaitFor("Error connecting to statsite")

	second := testbinary.Run(t, "agent", "-config", agent.ConfigFile)
	assert.Equal(t, 1, second.ExitCode)
	assert.Contains(t, second.Stderr, "the server cannot go on")
	modulesOfJSONLog(t, second.Stdout+second.Stderr)

	agent.Configure("no_such_setting = 1")
	agent.Signal(syscall.SIGHUP)
	agent.WaitFor("no_such_setting")
	require.Zero(t, agent.Stop())
	modules := modulesOfJSONLog(t, agent.Output())
	assert.Contains(t, modules, "raft\n")
	assert.Contains(t, modules, "plugin")

	third := testbinary.Run(t, "agent", "-log-json", "-config", agent.ConfigFile)
	assert.Contains(t, third.Stderr, "no_such_setting")
	modulesOfJSONLog(t, third.Stdout+third.Stderr)
}
