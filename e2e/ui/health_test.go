//go:build e2e

package ui

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/e2e/nomadagent"
	"github.com/usher/usher/internal/testkit/testbinary"
)

// It runs alone, since it counts the rounds that the news takes.
func TestServersTellsOfAFrozenLeaderAndNeedsNoQuorum(t *testing.T) {
	c, b := startCluster(t), newBrowser(t)
	leader, survivor := c.roles()
	b.expectRefusals(true)
	b.open(survivor.Address(), "/ui/servers")
	b.signIn(c.secret)
	b.see(".heading", "3 of 3 voters are alive")
	leader.Signal(syscall.SIGSTOP)
	from := b.asked("/v1/agent/health")
	b.see(".heading", "2 of 3 voters are alive")
	assert.LessOrEqual(t, b.asked("/v1/agent/health")-from, 3, "it shows within a round or two")
	assert.Empty(t, b.texts(".trouble .notice"), "the page itself is not held up")

	for _, server := range c.servers {
		if server != survivor {
			server.Kill()
		}
	}
	b.see(".heading", "1 of 3 voters are alive. That is too few to elect a leader.")
	b.inspect("servers-no-quorum")
	b.click("#sign-out", "Sign out")
	b.see("label", "Token")
	b.open(survivor.Address(), "/ui/")
	b.signIn(c.secret)
	b.click(".trouble a", "See the servers")
	b.see(".heading", "too few to elect a leader")
}

func TestALogIsWholeAcrossAFailover(t *testing.T) {
	t.Parallel()
	c, b := startCluster(t), newBrowser(t)
	leader, follower := c.roles()
	stop := filepath.Join(testbinary.TempDir(t), "stop")
	submit(t, c.admin, job("counter", "lab", 100, fmt.Sprintf(`i=0; until [ -e %s ]; do i=$((i+1)); echo $i; sleep 0.02; done; echo end`, stop)))
	b.expectRefusals(true)
	b.open(follower.Address(), "/ui/jobs/counter")
	b.signIn(c.secret)
	lines := func() []string { return strings.Fields(strings.Join(b.texts(".log"), "")) }
	grows := func() {
		from := len(lines())
		b.until("the log to grow", func() bool { return len(lines()) > from+50 })
	}
	grows()
	evaluate[any](b, `document.querySelector(".log span").kept = true`)
	leader.Kill()
	testbinary.Wait(t, "a new leader", func() bool { return follower.Leader() != "" && follower.Leader() != leader.RaftAddress() })
	grows()
	require.NoError(t, os.WriteFile(stop, nil, 0o644))
	b.see(".log", "end")
	all := lines()
	assert.Equal(t, "1", all[0])
	assertCountsUp(t, strings.Join(all[:len(all)-1], "\n"), len(all)-1)
	assert.True(t, evaluate[bool](b, `document.querySelector(".log span").kept === true`), "what was on the page stays, and so would a selection")
}

func TestNomadsLogsFailuresAndOutagesReachThePages(t *testing.T) {
	t.Parallel()
	engine := nomadagent.Start(t, "")
	l := startLone(t, fmt.Sprintf("queue \"default\" {\n  allocator \"nomad\" { address = %q }\n}", engine.Address))
	l.submit(once("broken", 1, "echo working; "+l.gate("fail")+"echo disk on fire >&2; exit 7"))
	missing := once("missing", 1, "")
	missing.TaskGroups[0].Tasks[0].SetConfig("command", "/no/such/program")
	l.submit(missing)
	l.expectRefusals(true)
	l.visitJob("broken")
	l.seeExactly(".log", "working\n")
	l.openGate("fail")
	l.see(".card:has(.failure)", "exit code 7")
	l.seeExactly(".log", "disk on fire\n")
	l.visitJob("missing")
	l.see(".failure", "/no/such/program")

	l.visit("servers")
	l.see("tbody tr", "nomadallocatorhealthy")
	engine.Kill()
	l.see("tbody tr", "nomadallocatordegraded")
	l.see("td.prose", engine.Address)
}
