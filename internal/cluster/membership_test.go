package cluster

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/state"
	"github.com/usher/usher/state/access"
)

func clusterOf(n *Node) string { return n.disk.dir.get().ClusterID }

func hasVoters(n *Node, want ...*Node) func() bool {
	return func() bool {
		return len(n.servers()) == len(want) && !slices.ContainsFunc(want, func(w *Node) bool { return !n.isVoter(w.id) })
	}
}

func join(t *testing.T, name string, through *Node, changes ...func(*Options)) *Node {
	opts := testOptions(t, name)
	opts.RetryJoin = []string{through.address}
	for _, change := range changes {
		change(&opts)
	}
	return open(t, opts)
}

// Seven servers that expect three could make two clusters of three.
func TestServersFormOneClusterInAnyOrder(t *testing.T) {
	t.Parallel()
	for seed, size := range []int{3, 3, 5, 7} {
		t.Run(fmt.Sprint(size, " servers, seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			var addresses, names []string
			for range size {
				addresses = append(addresses, unusedAddress(t))
				_, port, _ := net.SplitHostPort(addresses[len(addresses)-1])
				names = append(names, "localhost:"+port)
			}
			var nodes []*Node
			for _, i := range random.Perm(size) {
				opts := testOptions(t, fmt.Sprint("s", i))
				opts.BindAddr, opts.BootstrapExpect, opts.RetryJoin = addresses[i], 3, names
				nodes = append(nodes, open(t, opts))
				time.Sleep(time.Duration(random.IntN(60)) * time.Millisecond)
			}
			leader, _ := leaderOf(t, nodes...)
			eventually(t, "all vote", hasVoters(leader, nodes...))
			for _, n := range nodes {
				assert.Equal(t, clusterOf(leader), clusterOf(n))
			}
		})
	}
}

func TestForming(t *testing.T) {
	t.Parallel()
	fresh := func(id string, expect int, sees ...string) status {
		return status{ID: id, Name: id, Address: "127.0.0.1:1", Expect: expect, Sees: sees}
	}
	for _, c := range []struct {
		want    string
		entries int
		answers func(self string) []status
	}{
		{"bootstrap_expect is 3, and 2 have met", 3, func(self string) []status { return []status{fresh("x", 3, self, "x")} }},
		{"is 3 here and 5 on server", 3, func(self string) []status { return []status{fresh("x", 5)} }},
		{"and 3 have met", 3, func(self string) []status {
			return []status{fresh("x", 3, self, "x", "y"), fresh("y", 3, self, "x", "y", "z")}
		}},
		{"the rest could form another cluster", 6, func(self string) []status {
			return []status{fresh("x", 3, self, "x", "y"), fresh("y", 3, self, "x", "y")}
		}},
	} {
		opts := testOptions(t, "one")
		opts.BootstrapExpect, opts.RetryJoin = 3, slices.Repeat([]string{unusedAddress(t)}, c.entries)
		n := open(t, opts)
		answers := c.answers(n.id)
		for i := range answers {
			answers[i].Address = opts.RetryJoin[0]
			n.roster.put(answers[i])
		}
		assert.ErrorContains(t, n.discovery.joinOrForm(answers), c.want)
		assert.Empty(t, clusterOf(n))
	}
}

func TestAServerOfAnotherClusterIsRefused(t *testing.T) {
	t.Parallel()
	ours, theirs := form(t, 1)[0], form(t, 1)[0]
	_, err := theirs.discovery.hello(t.Context(), ours.address)
	require.ErrorContains(t, err, "belong to different clusters")
	_, err = theirs.streams.Dial(ours.Self().peer().target(), 0)
	require.ErrorContains(t, err, "not in the caller's cluster")
	assert.Empty(t, ours.roster.recent(time.Hour))

	response, err := http.Post("http://"+ours.address+helloPath, "", nil)
	require.NoError(t, err)
	defer response.Body.Close()
	assert.ErrorContains(t, readRefusal(response), "clients use the HTTP port")
}

func TestACopiedDataDirIsRefused(t *testing.T) {
	t.Parallel()
	leader, followers := leaderOf(t, form(t, 3)...)
	copied := followers[0].discovery.status()
	copied.Boot, copied.Address = "another", "127.0.0.1:1"
	eventually(t, "a refusal", func() bool {
		_, err := leader.discovery.hello(t.Context(), followers[0].address)
		return err == nil && leader.discovery.meet(copied) != nil
	})
}

func TestAWipedServerRejoinsWithoutAVote(t *testing.T) {
	t.Parallel()
	for name, wipe := range map[string]func(*Node) string{
		"data_dir":     func(n *Node) string { return n.opts.DataDir },
		"only the log": func(n *Node) string { return n.disk.dir.raftPath() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			leader, followers := leaderOf(t, form(t, 3)...)
			write(t, leader, "old")
			old := followers[0]
			require.NoError(t, old.Close())
			require.NoError(t, os.RemoveAll(wipe(old)))
			old.opts.RetryJoin = []string{leader.address, followers[1].address}
			wiped := reopen(t, old)
			require.NotEqual(t, old.id, wiped.id)
			assert.False(t, wiped.Self().Voter)

			eventually(t, "it catches up", has(wiped, "old"))
			_, err := leader.streams.Dial(peer{ID: old.id, Address: old.address}.target(), 0)
			require.ErrorContains(t, err, "another server now has the address")
			eventually(t, "it takes its own place", hasVoters(leader, leader, followers[1], wiped))
		})
	}
}

func TestTwoWipedServersFormNothing(t *testing.T) {
	t.Parallel()
	nodes := form(t, 3)
	for _, n := range nodes {
		require.NoError(t, n.Close())
		n.opts.RetryJoin = []string{nodes[0].address, nodes[1].address, nodes[2].address}
	}
	require.NoError(t, os.RemoveAll(nodes[0].opts.DataDir))
	require.NoError(t, os.RemoveAll(nodes[1].opts.DataDir))
	a, b := reopen(t, nodes[0]), reopen(t, nodes[1])
	survivor := reopen(t, nodes[2])
	eventually(t, "they find the survivor", func() bool { return clusterOf(a) == clusterOf(survivor) && clusterOf(b) == clusterOf(survivor) })
	_, err := a.forwarder.Submit(t.Context(), putNamespace("lost"))
	require.ErrorIs(t, err, ErrNoQuorum)
	assert.Empty(t, survivor.Leader(), "their votes are not the old voters'")
}

func TestEveryServerMayMove(t *testing.T) {
	if build, ok := debug.ReadBuildInfo(); ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("hashicorp/raft's updateLastAppended reads a follower's ID unlocked, while a change of address writes the same ID again")
	}
	t.Parallel()
	nodes := form(t, 3)
	write(t, nodes[0], "kept")
	for _, n := range nodes {
		require.NoError(t, n.Close())
	}
	var moved []*Node
	for _, n := range nodes {
		opts := n.opts
		opts.BindAddr = unusedAddress(t)
		if len(moved) > 0 {
			opts.RetryJoin = []string{moved[0].address}
		}
		moved = append(moved, open(t, opts))
	}
	for i, n := range moved {
		assert.Equal(t, nodes[i].id, n.id)
		eventually(t, "the move is recorded", n.discovery.settled)
		eventually(t, "the state is there", has(n, "kept"))
	}
}

func TestADeadServerStaysUntilItIsReplaced(t *testing.T) {
	t.Parallel()
	impatient := func(o *Options) { o.DeadServerThreshold = time.Millisecond }
	leader, followers := leaderOf(t, form(t, 3, impatient)...)
	require.NoError(t, followers[0].Close())
	eventually(t, "it is missed", func() bool { return time.Since(leader.roster.get(followers[0].id).at) > leader.silence()+time.Second })
	require.Len(t, leader.Members(), 3)

	spare := join(t, "spare", leader, impatient)
	eventually(t, "the spare takes its place", hasVoters(leader, leader, followers[1], spare))
}

func TestANewServerVotesOnlyOnceStable(t *testing.T) {
	t.Parallel()
	leader := form(t, 1, func(o *Options) { o.ServerStabilizationTime = time.Hour })[0]
	write(t, leader, "old")
	newcomer := join(t, "new", leader)
	eventually(t, "it catches up", has(newcomer, "old"))
	assert.Never(t, func() bool { return leader.isVoter(newcomer.id) }, 2*time.Second, 10*time.Millisecond)
	assert.ErrorContains(t, leader.operator.TransferLeadership(t.Context(), "new"), "has no vote yet")
}

func TestRemovePeer(t *testing.T) {
	t.Parallel()
	leader, followers := leaderOf(t, form(t, 3, patient)...)
	require.ErrorContains(t, leader.operator.RemovePeer(t.Context(), followers[0].address), "stop it first")
	require.ErrorIs(t, leader.operator.RemovePeer(t.Context(), "nobody"), state.ErrNotFound)
	require.NoError(t, followers[0].Close())
	require.NoError(t, leader.operator.RemovePeer(t.Context(), followers[0].id))
	assert.Len(t, leader.Members(), 2)

	back := reopen(t, followers[0])
	eventually(t, "it joins again", hasVoters(leader, leader, followers[1], back))
}

func TestTheLeaderWritesOnlyWhatEveryServerReads(t *testing.T) {
	t.Parallel()
	leader, followers := leaderOf(t, form(t, 3, patient)...)
	require.NoError(t, leader.checkFormat(state.Format))
	command := putNamespace("new")
	command.Format = state.Format + 1
	_, err := followers[0].forwarder.Submit(t.Context(), command)
	require.ErrorIs(t, err, state.ErrConflict)
	require.ErrorContains(t, err, "is not known to read")

	old := followers[0].discovery.status()
	old.Format = 0
	assert.ErrorContains(t, leader.discovery.meet(old), "upgrade it")
}

func TestFormatsAreAdvertised(t *testing.T) {
	t.Parallel()
	newer := func(o *Options) { o.format = state.Format + 1 }
	leader := form(t, 1, newer)[0]
	require.NoError(t, leader.checkFormat(state.Format+1))
	old := join(t, "old", leader)
	eventually(t, "it joins", old.discovery.settled)
	require.ErrorContains(t, leader.checkFormat(state.Format+1), "server old")

	require.NoError(t, old.Close())
	newer(&old.opts)
	reopen(t, old)
	eventually(t, "the upgrade is noticed", func() bool { return leader.checkFormat(state.Format+1) == nil })
}

func TestAnUnknownEntryHaltsTheServer(t *testing.T) {
	t.Parallel()
	disk, err := openStorage(Options{DataDir: t.TempDir()}.withDefaults())
	require.NoError(t, err)
	defer disk.Close()
	var halted error
	store := state.NewStore(access.Guard)
	fsm, err := newMachine(store, disk, func(err error) { halted = err; panic(context.Canceled) })
	require.NoError(t, err)
	future := putNamespace("future")
	future.Format = state.Format + 1

	assert.Panics(t, func() { fsm.ApplyBatch(entries(t, future, putNamespace("next"))) })
	assert.ErrorContains(t, halted, "upgrade this server")
	assert.Nil(t, store.View().Namespace("next"))
}
