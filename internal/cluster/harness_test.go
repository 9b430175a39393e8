package cluster

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary/freeport"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/access"
)

const deadline = time.Minute

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	require.Eventually(t, holds, deadline, 5*time.Millisecond, what)
}

func testOptions(t testing.TB, name string) Options {
	opts := Options{
		DataDir: t.TempDir(), Name: name, BindAddr: unusedAddress(t),
		HeartbeatTimeout: 300 * time.Millisecond, ServerStabilizationTime: 200 * time.Millisecond,
		Halt: func(err error) { panic(err) },
	}
	if level := os.Getenv("USHER_TEST_LOG"); level != "" {
		opts.Logger = hclog.New(&hclog.LoggerOptions{Name: name, Level: hclog.LevelFromString(level)})
	}
	return opts
}

func open(t testing.TB, opts Options) *Node {
	t.Helper()
	n, err := Open(opts, state.NewStore(access.Guard))
	require.NoError(t, err)
	n.forwarder.OnCommand(n.Apply)
	t.Cleanup(func() { require.NoError(t, n.Close()) })
	return n
}

// reopen starts a closed server again at the same address.
func reopen(t testing.TB, n *Node) *Node {
	t.Helper()
	opts := n.opts
	opts.BindAddr = n.address
	return open(t, opts)
}

func unusedAddress(t testing.TB) string {
	return fmt.Sprint("127.0.0.1:", freeport.Claim(t))
}

// form starts servers that each know only of the first.
func form(t testing.TB, size int, changes ...func(*Options)) []*Node {
	t.Helper()
	var nodes []*Node
	for i := range size {
		opts := testOptions(t, fmt.Sprint("s", i))
		opts.BootstrapExpect = size
		if i > 0 {
			opts.RetryJoin = []string{nodes[0].address}
		}
		for _, change := range changes {
			change(&opts)
		}
		nodes = append(nodes, open(t, opts))
	}
	leaderOf(t, nodes...)
	// A server may vote, and even lead, before it has written that down.
	for _, n := range nodes {
		eventually(t, "the cluster's ID is recorded", func() bool { return clusterOf(n) != "" })
	}
	return nodes
}

// leaderOf waits until all the nodes follow one of them.
func leaderOf(t testing.TB, nodes ...*Node) (leader *Node, followers []*Node) {
	t.Helper()
	eventually(t, "a leader", func() bool {
		leader, followers = nil, nil
		for _, n := range nodes {
			if n.leader().ID != nodes[0].leader().ID {
				return false
			}
			if n.IsLeader() {
				leader = n
			} else {
				followers = append(followers, n)
			}
		}
		return leader != nil
	})
	return leader, followers
}

func putNamespace(name string) *state.Command {
	return &state.Command{Action: &state.Command_ApplyNamespace{ApplyNamespace: &state.ApplyNamespace{Namespace: &state.Namespace{Name: name}}}}
}

func write(t testing.TB, n *Node, name string) {
	t.Helper()
	_, err := n.forwarder.Submit(context.Background(), putNamespace(name))
	require.NoError(t, err)
}

func has(n *Node, name string) func() bool {
	return func() bool { return n.store.View().Namespace(name) != nil }
}

// patient is for tests that need one leader throughout, however busy the machine.
func patient(o *Options) { o.HeartbeatTimeout = 10 * time.Second }

func entries(t testing.TB, commands ...*state.Command) []*raft.Log {
	var log []*raft.Log
	for i, command := range commands {
		data, err := command.MarshalVT()
		require.NoError(t, err)
		log = append(log, &raft.Log{Index: uint64(i + 1), Term: 1, Data: data})
	}
	return log
}

func stateOf(t testing.TB, n *Node) string {
	var saved strings.Builder
	require.NoError(t, n.store.View().Save(&saved))
	return saved.String()
}
