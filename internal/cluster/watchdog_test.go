package cluster

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

// hang holds up a write on a server until the function that it returns is called.
func hang(t *testing.T, n *Node) func() {
	release := make(chan struct{})
	var write sync.WaitGroup
	write.Go(func() { _ = n.disk.log.watchdog.during(func() error { <-release; return nil }) })
	mend := sync.OnceFunc(func() { close(release); write.Wait() })
	t.Cleanup(mend)
	eventually(t, "the hang is noticed", n.disk.log.watchdog.hangs.Load)
	return mend
}

func TestALeaderWhoseDiskHangsGivesWay(t *testing.T) {
	t.Parallel()
	nodes := form(t, 3)
	old, others := leaderOf(t, nodes...)
	mend := hang(t, old)
	assert.False(t, old.IsLeader())
	assert.ErrorIs(t, old.operator.Health(t.Context()), errDiskHangs)
	err := old.forwarder.persist(t.Context(), true, func(leader peer) error {
		assert.NotEqual(t, old.id, leader.ID, "the server that a request waits for")
		return nil
	})
	if old.leader().ID == old.id { // This hang does not stop raft, which may have stepped down by now.
		assert.ErrorIs(t, err, errDiskHangs)
	}
	leaderOf(t, others...)
	write(t, others[0], "meanwhile")

	mend()
	leaderOf(t, nodes...)
	eventually(t, "the old leader catches up", has(old, "meanwhile"))
	eventually(t, "it is healthy again", func() bool { return old.operator.Health(t.Context()) == nil })
}

func TestAFollowerWhoseDiskHangsStillForwards(t *testing.T) {
	t.Parallel()
	_, followers := leaderOf(t, form(t, 3)...)
	hang(t, followers[0])
	write(t, followers[0], "meanwhile")
}

func TestALoneServerOutwaitsItsDisk(t *testing.T) {
	t.Parallel()
	n := form(t, 1)[0]
	spell := n.currentSpell()
	hang(t, n)()
	write(t, n, "after")
	assert.Same(t, spell, n.currentSpell())
}
