package command_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

func TestDevAgentLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	dir := testbinary.TempDir(t)
	agent := testbinary.Start(t, testbinary.Command(dir, "agent", "-dev", "-port", "0"))
	agent.WaitFor("usher queue jobs")
	address := regexp.MustCompile(`export USHER_ADDR=(\S+)`).FindStringSubmatch(agent.Output())[1]

	require.Zero(t, testbinary.Run(t, "run", "-address", address, "-name", "long", "--", "sh", "-c", "echo up; sleep 600").ExitCode)
	logs := testbinary.Start(t, testbinary.Command(testbinary.TempDir(t), "job", "logs", "-f", "long", "-address", address))
	logs.WaitFor("up")

	assert.Zero(t, agent.Stop())
	testbinary.Wait(t, "the task and the plugins to end", func() bool { return len(testbinary.ProcessesUnder(dir)) == 0 })
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestHangUpReloadsTheConfig(t *testing.T) {
	t.Parallel()
	weighted := func(weight string) string {
		return "queue \"default\" {\n  weight \"usage\" { weight = " + weight + " }\n}"
	}
	agent := testbinary.StartAgent(t, weighted("10"))
	agent.WaitFor("usher queue jobs")

	agent.Configure(weighted("heavy"))
	agent.Signal(syscall.SIGHUP)
	agent.WaitFor("usher.hcl:2: ")
	assert.Contains(t, agent.MustRun("queue", "list"), "usage=10")

	agent.Configure(weighted("25"))
	agent.Signal(syscall.SIGHUP)
	testbinary.Wait(t, "the new weight", func() bool { return strings.Contains(agent.MustRun("queue", "list"), "usage=25") })
	assert.Contains(t, agent.MustRun("queue", "show"), "# Version 2,")
}

func TestWaitSurvivesARestart(t *testing.T) {
	t.Parallel()
	agent := testbinary.StartAgent(t, "")
	gate := filepath.Join(agent.Dir, "gate")
	wait := testbinary.Start(t, testbinary.Command(agent.Dir, "run", "-wait", "-address", agent.Address(), "--",
		"sh", "-c", `echo before; until [ -e "$0" ]; do sleep 0.1; done; echo after; exit 7`, gate))
	wait.WaitFor("before")

	agent.Kill()
	wait.WaitFor("Lost the server")
	agent.Start()
	require.NoError(t, os.WriteFile(gate, nil, 0o600))
	assert.Equal(t, 7, wait.Wait())
	assert.Equal(t, 1, strings.Count(wait.Output(), "before\n"))
	assert.Equal(t, 1, strings.Count(wait.Output(), "after\n"))
}

func TestUsersText(t *testing.T) {
	t.Parallel()
	agent := testbinary.StartAgent(t, `queue "default" { tenant_by = "meta.team" }`)

	t.Run("arguments reach the process byte for byte", func(t *testing.T) {
		args := []string{"", "two words", "-wait", "--", "${NOMAD_JOB_ID}", "$${HOME}", "$$${x}", "%{if}", `'"\`, "a\r\nb\n", "日本\x1b", "$(id)", "*", "007"}
		for _, args := range [][]string{args, append(args, "caf\xe9\n", "\xff'\xfe")} {
			output := agent.MustRun(append([]string{"run", "-wait", "--", "printf", `%s\0`}, args...)...)
			assert.Equal(t, strings.Join(args, "\x00")+"\x00", output)
		}
	})

	t.Run("escape sequences print as text", func(t *testing.T) {
		agent.MustRun("namespace", "apply", "odd", "-description", "\x1b[2Jgone\nrow")
		assert.Contains(t, agent.MustRun("namespace", "list"), `\x1b[2Jgone\nrow`)
	})

	t.Run("an ID is never part of a path or a query", func(t *testing.T) {
		for _, id := range []string{"a/summary", "a?purge=true", "100%", "a#b", "日本"} {
			agent.MustRun("run", "-hold", "-name", id, "echo", id)
			agent.MustRun("job", "release", id)
			assert.Equal(t, id+"\n", agent.MustRun("job", "logs", "-f", id))
			assert.Contains(t, agent.MustRun("job", "status", id), id)
		}
	})

	t.Run("a config from Windows applies", func(t *testing.T) {
		var utf16 strings.Builder
		for _, r := range "\ufeffqueue \"windows\" {\r\n}\r\n" {
			utf16.Write([]byte{byte(r), byte(r >> 8)})
		}
		assert.Equal(t, "Created queue windows.\n", agent.RunWithInput(utf16.String(), "queue", "apply", "-").Stdout)
	})

	t.Run("watch keeps printing", func(t *testing.T) {
		watch := testbinary.Start(t, testbinary.Command(agent.Dir, "queue", "jobs", "-watch", "-address", agent.Address()))
		watch.WaitFor("Queue default at ")
		agent.MustRun("run", "-hold", "-name", "latecomer", "true")
		watch.WaitFor("latecomer")
		assert.NotContains(t, watch.Output(), "\x1b")
	})
}
