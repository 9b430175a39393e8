//go:build e2e

package ui

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/testkit/testbinary"
)

const queues = `
queue "default" {
  tenant_by = "meta.team"
  allocator "local" {
    cpu      = 1000
    memory   = 1000
    work_dir = %q
  }
  weight "usage" { weight = 10 }
  weight "size" {
    weight   = -4
    max_size = 2000
  }
}

queue "idle" {
  allocator "local" { work_dir = %q }
}
`

// cluster is three servers that take tokens.
type cluster struct {
	t       *testing.T
	servers []*testbinary.Agent
	admin   *api.Client
	secret  string
}

func startCluster(t *testing.T) *cluster {
	c := &cluster{t: t}
	config := fmt.Sprintf(queues, testbinary.TempDir(t), testbinary.TempDir(t))
	var join, addresses []string
	for _, name := range []string{"one", "two", "three"} {
		server := testbinary.NewAgent(t)
		server.Name = name
		c.servers, join, addresses = append(c.servers, server), append(join, strconv.Quote(server.RaftAddress())), append(addresses, server.Address())
	}
	for _, server := range c.servers {
		server.Configure(config + fmt.Sprintf("acl { enabled = true }\nserver {\n  bootstrap_expect = 3\n  retry_join = [%s]\n}\n", strings.Join(join, ", ")))
		server.Start()
	}
	for _, server := range c.servers {
		server.WaitForLeader()
	}
	anonymous := must(api.NewClient(api.Config{Address: strings.Join(addresses, ",")}))
	defer anonymous.Close()
	c.secret = must(anonymous.Bootstrap(t.Context())).SecretID
	c.admin = must(api.NewClient(api.Config{Address: strings.Join(addresses, ","), Token: c.secret}))
	t.Cleanup(c.admin.Close)
	testbinary.Wait(t, "the queues", func() bool { return len(must(c.admin.Queues(t.Context()))) == 2 })
	return c
}

// roles returns the leader and one of its followers.
func (c *cluster) roles() (leader, follower *testbinary.Agent) {
	running := slices.DeleteFunc(slices.Clone(c.servers), func(s *testbinary.Agent) bool { return !s.Running() })
	at := -1
	testbinary.Wait(c.t, "a leader", func() bool {
		at = slices.IndexFunc(running, func(s *testbinary.Agent) bool { return s.Leader() == s.RaftAddress() })
		return at >= 0
	})
	return running[at], running[(at+1)%len(running)]
}

func (c *cluster) token(grant api.Grant) *api.Token {
	return must(c.admin.CreateToken(c.t.Context(), api.TokenRequest{Grant: grant}))
}

// job returns one that runs a script on size MHz and MB, for an hour at most.
func job(id, team string, size int, script string) *nomad.Job {
	task := nomad.NewTask("task", "raw_exec").SetConfig("command", "sh").SetConfig("args", []string{"-c", script}).
		Require(&nomad.Resources{CPU: &size, MemoryMB: &size})
	return nomad.NewBatchJob(id, id, "", 50).SetMeta("team", team).SetMeta("usher_time_limit", "1h").
		AddTaskGroup(nomad.NewTaskGroup("group", 1).AddTask(task))
}

func submit(t testing.TB, client *api.Client, job *nomad.Job) {
	t.Helper()
	_, _, err := client.Nomad().Jobs().Register(job, nil)
	require.NoError(t, err)
}

func (b *browser) signIn(secret string) {
	b.t.Helper()
	b.see("label", "Token")
	b.press(secret + kb.Enter)
}
