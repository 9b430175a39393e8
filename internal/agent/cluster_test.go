package agent_test

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

// trio is three servers on this machine.
type trio []process

func startTrio(t *testing.T) trio {
	dir, servers := testbinary.TempDir(t), trio{}
	for range 3 {
		servers = append(servers, process{testbinary.NewAgent(t), t, dir})
	}
	for _, p := range servers {
		servers.configure(p, "")
		p.Start()
	}
	return servers
}

func (servers trio) configure(p process, hcl string) {
	p.Configure(hcl + fmt.Sprintf("server {\nbootstrap_expect = 3\nretry_join = [%q, %q, %q]\n}\n",
		servers[0].RaftAddress(), servers[1].RaftAddress(), servers[2].RaftAddress()))
}

func (servers trio) roles() (leader, follower process) {
	testbinary.Wait(servers[0].t, "a leader", func() bool {
		address := servers[0].Leader()
		at := slices.IndexFunc(servers, func(p process) bool { return p.RaftAddress() == address })
		if at >= 0 {
			leader, follower = servers[at], servers[(at+1)%3]
		}
		return at >= 0
	})
	return leader, follower
}

func TestThreeServersFromNoQueueToAFailover(t *testing.T) {
	t.Parallel()
	servers := startTrio(t)
	_, follower := servers.roles()
	follower.WaitFor(`there is no queue yet`)
	refused := follower.Run("run", "--", "true")
	assert.NotZero(t, refused.ExitCode)
	assert.Contains(t, refused.Stderr, `allocator "kubernetes", "nomad" or "yarn"`)

	// One follower's file is enough, and it is put in force on all.
	servers.configure(follower, weightedQueue(1, fmt.Sprintf("work_dir = %q", follower.dir+"/tasks")))
	follower.Signal(syscall.SIGHUP)
	follower.WaitFor("queue applied")

	follower.submit("holder", "a", "gate")
	follower.awaitNote("starts", "holder")
	follower.submit("a1", "a", "")
	follower.submit("b1", "b", "")
	follower.submit("a2", "a", "")
	require.Equal(t, []string{"b1", "a1", "a2"}, follower.order())
	usage := follower.usage("a")

	// The leader is killed in the second that a periodic job is due.
	var due time.Time
	for lead := 3 * time.Second; time.Now().After(due); lead *= 2 {
		due = time.Now().Add(lead).Truncate(time.Second).UTC()
		follower.submit("timed", "a", "", "-priority", "1", "-cron", due.Format("5 4 15 2 1 * 2006"))
	}
	leader, follower := servers.roles()
	time.Sleep(time.Until(due))
	leader.Kill()

	want := []string{"b1", "a1", "a2", fmt.Sprintf("timed/periodic-%d", due.Unix())}
	testbinary.Wait(t, "the periodic child", func() bool { return follower.Run("job", "status", want[3]).ExitCode == 0 })
	assert.Equal(t, want, follower.order())
	assert.InEpsilon(t, usage, follower.usage("a"), 0.25, "ten minutes of lookahead, and the seconds since")
	follower.open("gate")
	follower.MustRun("job", "wait", want[3])
	assert.Equal(t, []string{"holder", "b1", "a1", "a2", "timed"}, follower.noted("starts"))
}
