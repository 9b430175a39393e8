package leader

import (
	"runtime"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALoopThatIsHeldUpKeepsNoViewButTheLast(t *testing.T) {
	p := newPair(t)
	require.Len(t, p.order(), 4)
	planning := &p.leader.leading.get().machine.mu
	planning.Lock()
	jobs := 4
	// A round that is under way may yet take in a commit, and keep its view.
	assert.Eventually(t, func() bool {
		p.submit(jobs)
		view := weak.Make(p.log.store.View())
		p.submit(jobs + 1)
		jobs += 2
		runtime.GC()
		q := p.leader.leading.get().queues.get()["default"]
		q.events.mailbox.mu.Lock()
		defer q.events.mailbox.mu.Unlock()
		return len(q.events.items) > 2 && view.Value() == nil
	}, 20*time.Second, 10*time.Millisecond)
	planning.Unlock()
	require.Len(t, p.order(), jobs)
}
