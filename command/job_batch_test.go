package command_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/testkit/testbinary"
)

// startCluster returns three servers, the leader first, and all their addresses.
func startCluster(t *testing.T, hcl string) (agents []*testbinary.Agent, addresses string) {
	var peers, urls []string
	for range 3 {
		agent := testbinary.NewAgent(t)
		agents, peers = append(agents, agent), append(peers, fmt.Sprintf("%q", agent.RaftAddress()))
	}
	hcl += fmt.Sprintf("\nserver {\n bootstrap_expect = 3\n retry_join = [%s]\n}\nqueue \"default\" {\n allocator \"local\" { work_dir = %q }\n}\n",
		strings.Join(peers, ","), testbinary.TempDir(t))
	for _, agent := range agents {
		agent.Configure(hcl)
		agent.Start()
	}
	testbinary.Wait(t, "a leader", func() bool {
		at := slices.IndexFunc(agents, func(a *testbinary.Agent) bool { return a.Leader() == a.RaftAddress() })
		agents[0], agents[max(0, at)] = agents[max(0, at)], agents[0]
		return at >= 0
	})
	for _, agent := range agents {
		agent.WaitForLeader()
		urls = append(urls, agent.Address())
	}
	return agents, strings.Join(urls, ",")
}

func TestABatchOutlivesItsClientAndTheLeader(t *testing.T) {
	t.Parallel()
	const jobs = 20_000
	agents, addresses := startCluster(t, "")
	leader, follower := agents[0], agents[1]
	testbinary.Wait(t, "the queue", func() bool { return leader.Run("queue", "pause").ExitCode == 0 })
	leader.MustRun("job", "run", "-detach", "../examples/jobs/dispatch.nomad.hcl")
	file := filepath.Join(leader.Dir, "jobs.csv")
	require.NoError(t, os.WriteFile(file, []byte("payload\n"+strings.Repeat("the same words\n", jobs)), 0o600))
	// The client cannot get further than its output is read, so the mishap always comes part way.
	dispatch := func(mishapAt int, mishap func(*exec.Cmd), flags ...string) (ids []string, remarks string, code int) {
		cmd := testbinary.Command(follower.Dir, append([]string{"job", "dispatch", "-address", addresses, "-batch", file, "count-words"}, flags...)...)
		var stderr strings.Builder
		cmd.Stderr = &stderr
		stdout, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		defer time.AfterFunc(testbinary.Patience, func() { _ = cmd.Process.Kill() }).Stop()
		for lines := bufio.NewScanner(stdout); lines.Scan(); {
			if ids = append(ids, lines.Text()); len(ids) == mishapAt {
				mishap(cmd)
			}
		}
		_ = cmd.Wait()
		return ids, stderr.String(), cmd.ProcessState.ExitCode()
	}

	before, remarks, code := dispatch(2000, func(cmd *exec.Cmd) { assert.NoError(t, cmd.Process.Signal(syscall.SIGINT)) })
	require.Equal(t, 130, code, remarks)
	token := regexp.MustCompile(`-idempotency-token (\w+)`).FindStringSubmatch(remarks)[1]
	after, remarks, code := dispatch(10_000, func(*exec.Cmd) { leader.Kill() }, "-idempotency-token", token)
	require.Zero(t, code, remarks)
	require.False(t, leader.Running())

	assert.Equal(t, before, after[:len(before)])
	assert.Equal(t, jobs, len(slices.Compact(slices.Sorted(slices.Values(after)))))
	var queues []api.Queue
	require.NoError(t, json.Unmarshal([]byte(follower.MustRun("queue", "list", "-json")), &queues))
	assert.Equal(t, jobs, queues[0].Queued)
}
