package cluster

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// newcomer is a server that is forming, without its network. Its Sees is the roster, and its Pledge the disk.
type newcomer struct {
	status
	// answers are kept for a later step, by when they may be stale.
	answers []status
}

func (n *newcomer) greet(others []*newcomer) {
	n.answers, n.Sees = nil, []string{n.ID}
	for _, other := range others {
		if other != n {
			n.answers, n.Sees = append(n.answers, other.status), append(n.Sees, other.ID)
		}
	}
	slices.Sort(n.Sees)
}

func (n *newcomer) step() {
	if i := slices.IndexFunc(n.answers, func(s status) bool { return s.ClusterID != "" }); n.ClusterID == "" && i >= 0 {
		n.ClusterID = n.answers[i].ClusterID
	}
	if n.ClusterID == "" && mayPledge(n.status, n.answers, []string{"one-name-for-all"}) == nil {
		if n.Pledge = n.Sees; mayFound(n.status, n.answers) {
			n.ClusterID = strings.Join(n.Pledge[:n.Expect], "")
		}
	}
}

func TestFiveServersThatExpectThreeFormOneClusterAcrossAnyPartitions(t *testing.T) {
	t.Parallel()
	formedApart := 0
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		var all []*newcomer
		for _, id := range strings.Split("abcde", "") {
			all = append(all, &newcomer{status: status{ID: id, Expect: 3, Sees: []string{id}}})
		}
		run := func(side []*newcomer, steps int) {
			for range steps {
				if n := side[random.IntN(len(side))]; random.IntN(2) == 0 {
					n.greet(side)
				} else {
					n.step()
				}
			}
		}
		for range 8 {
			random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
			cut := 3 + random.IntN(2)
			run(all[:cut], random.IntN(60))
			run(all[cut:], random.IntN(10))
		}
		if slices.ContainsFunc(all, func(n *newcomer) bool { return n.ClusterID != "" }) {
			formedApart++
		}
		run(all, 600)
		for _, n := range all {
			require.NotEmpty(t, n.ClusterID, "seed %d: %s joined nothing once the network healed", seed, n.ID)
			require.Equal(t, all[0].ClusterID, n.ClusterID, "seed %d", seed)
		}
	}
	assert.Greater(t, formedApart, 500, "too few histories formed a cluster during a partition")
}

func TestAPledgeSurvivesARestart(t *testing.T) {
	t.Parallel()
	opts := testOptions(t, "one")
	opts.BootstrapExpect, opts.RetryJoin = 3, []string{unusedAddress(t)}
	meet := func(n *Node, ids ...string) error {
		var answers []status
		for _, id := range ids {
			other := status{ID: id, Address: opts.RetryJoin[0], Expect: 3, Sees: append([]string{n.id}, ids...)}
			answers = append(answers, other)
			n.roster.put(other)
		}
		return n.discovery.joinOrForm(answers)
	}
	n := open(t, opts)
	require.ErrorContains(t, meet(n, "w", "x"), "other servers are forming the cluster")
	assert.Equal(t, []string{n.id, "w", "x"}, n.discovery.status().Pledge)
	require.NoError(t, n.Close())

	n = reopen(t, n)
	require.ErrorContains(t, meet(n, "y", "z"), "began to form a cluster with server w")
	assert.Empty(t, clusterOf(n))
}
