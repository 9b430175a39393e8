package command_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/testbinary"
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
	dispatch := func(flags ...string) *testbinary.Process {
		args := append([]string{"job", "dispatch", "-address", addresses, "-batch", file, "count-words"}, flags...)
		process := testbinary.Start(t, testbinary.Command(follower.Dir, args...))
		process.WaitFor("count-words/dispatch-")
		return process
	}

	first := dispatch()
	first.Signal(syscall.SIGINT)
	require.Equal(t, 130, first.Wait())
	second := dispatch("-idempotency-token", regexp.MustCompile(`-idempotency-token (\w+)`).FindStringSubmatch(first.Output())[1])
	leader.Kill()
	require.NotContains(t, second.Output(), "Dispatched", "the leader died too late to matter")
	require.Zero(t, second.Wait())

	ids := regexp.MustCompile(`count-words/dispatch-\S+`)
	before, after := ids.FindAllString(first.Output(), -1), ids.FindAllString(second.Output(), -1)
	assert.Equal(t, before, after[:len(before)])
	assert.Equal(t, jobs, len(slices.Compact(slices.Sorted(slices.Values(after)))))
	var queues []api.Queue
	require.NoError(t, json.Unmarshal([]byte(follower.MustRun("queue", "list", "-json")), &queues))
	assert.Equal(t, jobs, queues[0].Queued)
}
