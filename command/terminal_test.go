package command_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

// screen is a command that runs on a terminal of 12 rows.
type screen struct {
	t        *testing.T
	cmd      *exec.Cmd
	terminal *os.File
}

func onTerminal(t *testing.T, agent *testbinary.Agent, env string, args ...string) screen {
	cmd := testbinary.Command(agent.Dir, args...)
	cmd.Env = append(cmd.Env, "USHER_ADDR="+agent.Address(), "TERM=xterm", "NO_COLOR=", env)
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 12, Cols: 120})
	require.NoError(t, err)
	giveUp := time.AfterFunc(testbinary.Patience, func() { _ = cmd.Process.Kill() })
	t.Cleanup(func() {
		giveUp.Stop()
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		terminal.Close()
	})
	return screen{t, cmd, terminal}
}

// until returns what is newly shown, up to and including text.
func (s screen) until(text string) string {
	var shown []byte
	for next := make([]byte, 1); !strings.HasSuffix(string(shown), text); shown = append(shown, next[0]) {
		_, err := s.terminal.Read(next)
		require.NoError(s.t, err, "%q never came after %q", text, shown)
	}
	return string(shown)
}

func TestOnlyATerminalGetsColour(t *testing.T) {
	t.Parallel()
	agent := testbinary.StartAgent(t, "")
	assert.Contains(t, onTerminal(t, agent, "A=b", "queue", "list").until("local"), "\x1b[32mactive\x1b[0m")
	for _, env := range []string{"NO_COLOR=1", "TERM=dumb"} {
		assert.NotContains(t, onTerminal(t, agent, env, "queue", "list").until("local"), "\x1b", env)
	}
	assert.NotContains(t, agent.MustRun("queue", "list")+agent.MustRun("-h")+agent.Run("nonsense").Stderr, "\x1b")
}

func TestABatchShowsABarAndWatchFollowsTheQueue(t *testing.T) {
	t.Parallel()
	agent := testbinary.StartAgent(t, "")
	agent.MustRun("queue", "pause")
	spec, err := os.ReadFile("../examples/jobs/dispatch.nomad.hcl")
	require.NoError(t, err)
	require.Zero(t, agent.RunWithInput(string(spec), "job", "run", "-detach", "-").ExitCode)
	file := filepath.Join(agent.Dir, "jobs.csv")
	require.NoError(t, os.WriteFile(file, []byte("payload\n"+strings.Repeat("words\n", 4000)), 0o600))

	shown := onTerminal(t, agent, "A=b", "job", "dispatch", "-batch", file, "count-words").until("only to a file or a pipe")
	assert.Regexp(t, "\rDispatching █{12}░{12} 50%, about .* left", shown)
	assert.Contains(t, shown, "\r\x1b[KDispatched 4,000 of 4,000 jobs")
	assert.NotContains(t, shown, "count-words/")

	watch := onTerminal(t, agent, "NO_COLOR=1", "queue", "jobs", "-watch")
	frame := watch.until("Showing 6 of 4,000 waiting jobs")
	assert.True(t, strings.HasPrefix(frame, "\x1b[H\x1b[JQueue default at "), frame)
	agent.Kill()
	watch.until("Lost the server")
	agent.Start()
	agent.WaitForLeader()
	agent.MustRun("run", "-detach", "-name", "urgent", "-priority", "100", "true")
	watch.until("urgent")
	require.NoError(t, watch.cmd.Process.Signal(syscall.SIGINT))
	assert.EqualError(t, watch.cmd.Wait(), "signal: interrupt")
}
