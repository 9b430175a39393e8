package command_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

func TestDevClusterSurvivesItsLeader(t *testing.T) {
	t.Parallel()
	dir, gate := testbinary.TempDir(t), filepath.Join(t.TempDir(), "gate")
	dev := testbinary.Start(t, testbinary.Command(dir, "agent", "-dev", "-servers", "3", "-port", "0"))
	dev.WaitFor("usher job wait survivor")
	printed := func(pattern string) string { return regexp.MustCompile(pattern).FindStringSubmatch(dev.Output())[1] }
	address := printed(`export USHER_ADDR=(\S+)`)
	usher := func(args ...string) string {
		t.Helper()
		result := testbinary.Run(t, append(args[:len(args):len(args)], "-address", address)...)
		require.Zero(t, result.ExitCode, "usher %q: %s", args, result.Stderr)
		return result.Stdout
	}
	run := func(name, script string) {
		require.Zero(t, testbinary.Run(t, "run", "-address", address, "-name", name, "-cpu", "10", "--", "sh", "-c", script, gate).ExitCode)
	}
	run("survivor", `echo started >> "$0.log"; until [ -e "$0" ]; do sleep 0.1; done`)
	testbinary.Wait(t, "the task", func() bool { _, err := os.Stat(gate + ".log"); return err == nil })

	leader, err := strconv.Atoi(printed(`kill -9 (\d+)`))
	require.NoError(t, err)
	require.Contains(t, testbinary.ProcessesUnder(dir), leader)
	require.NoError(t, syscall.Kill(leader, syscall.SIGKILL))
	dev.WaitFor("has exited")
	require.NoError(t, os.WriteFile(gate, nil, 0o600))
	usher("job", "wait", "survivor")
	starts, err := os.ReadFile(gate + ".log")
	require.NoError(t, err)
	assert.Equal(t, "started\n", string(starts))

	dead := printed(`Server (\w+) has exited`)
	testbinary.Wait(t, "the server to be missed", func() bool { return regexp.MustCompile(dead + ` +failed`).MatchString(usher("server", "members")) })
	assert.Equal(t, "Removed "+dead+".\n", usher("operator", "raft", "remove-peer", dead))
	assert.NotContains(t, usher("operator", "raft", "list-peers"), dead+" ")
	assert.Contains(t, usher("operator", "raft", "transfer-leadership"), "The leader is ")
	dev.Signal(syscall.SIGHUP)
	testbinary.Wait(t, "the server to rejoin", func() bool { return strings.Count(usher("server", "members"), "alive") == 3 })

	run("long", `touch "$0.long"; sleep 600`)
	testbinary.Wait(t, "the task", func() bool { _, err := os.Stat(gate + ".long"); return err == nil })
	assert.Zero(t, dev.Stop())
	testbinary.Wait(t, "every process to end", func() bool { return len(testbinary.ProcessesUnder(dir)) == 0 })
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestSnapshotCommands(t *testing.T) {
	t.Parallel()
	agent := testbinary.StartAgent(t, "")
	file := filepath.Join(agent.Dir, "backup.snap")
	agent.MustRun("run", "-hold", "-name", "saved", "true")
	assert.Contains(t, agent.MustRun("operator", "snapshot", "save", file), "Saved ")
	info, err := os.Stat(file)
	require.NoError(t, err)
	assert.EqualValues(t, 0o600, info.Mode())
	assert.Contains(t, agent.MustRun("operator", "snapshot", "inspect", file), "1 pending, 0 running, 0 dead")
	agent.MustRun("run", "-hold", "-name", "later", "true")

	whole, err := os.ReadFile(file)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(file+".cut", whole[:len(whole)/2], 0o600))
	for _, verb := range []string{"inspect", "restore"} {
		assert.Contains(t, agent.Run("operator", "snapshot", verb, file+".cut").Stderr, "the snapshot cannot be read")
		assert.Contains(t, agent.Run("operator", "snapshot", verb, agent.ConfigFile).Stderr, "it is not an usher snapshot")
	}
	assert.Contains(t, agent.MustRun("job", "status"), "later")

	agent.MustRun("operator", "snapshot", "restore", file)
	jobs := agent.MustRun("job", "status")
	assert.Contains(t, jobs, "saved")
	assert.NotContains(t, jobs, "later")
}

func TestClusterExamplesAreValid(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"one", "two", "three"} {
		result := testbinary.Run(t, "config", "validate", "../examples/cluster/"+name+".hcl")
		assert.Zero(t, result.ExitCode, result.Stderr)
	}
}

func TestAnOldBackupRunsNothingUntilItsQueueIsResumed(t *testing.T) {
	t.Parallel()
	agent := testbinary.StartAgent(t, `queue "default" {
  start_timeout   = "1s"
  claim_retention = "2s"
}`)
	file := filepath.Join(agent.Dir, "backup.snap")
	agent.MustRun("run", "-hold", "-name", "saved", "true")
	agent.MustRun("operator", "snapshot", "save", file)
	testbinary.Wait(t, "the backup to outlive its claims", func() bool {
		return strings.Contains(agent.MustRun("operator", "snapshot", "restore", file), "Queue default is paused")
	})
	agent.MustRun("job", "release", "saved")
	assert.Contains(t, agent.MustRun("job", "explain", "saved"), "paused")
	agent.MustRun("queue", "resume", "default")
	agent.MustRun("job", "wait", "saved")
}
