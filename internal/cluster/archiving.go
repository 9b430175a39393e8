package cluster

import (
	"github.com/usher/usher/internal/lib/ctxtime"
)

// archiveTicks is how many steps archiveAfter is cut into, so that the work comes evenly and removals do not pile up.
const archiveTicks = 10

// archiveRegularly moves rows to the archive once they have lain untouched for a while. An idle server does not wake for it.
func (n *Node) archiveRegularly() {
	// indexes holds the state's at each of the latest ticks, the oldest first.
	var indexes [archiveTicks]uint64
	for ctxtime.Sleep(n.ctx, n.opts.archiveAfter/archiveTicks) {
		view := n.store.View()
		due, index, outdated := indexes[0], view.Header().Index, view.Outdated()
		copy(indexes[:], indexes[1:])
		indexes[archiveTicks-1] = index
		for n.ctx.Err() == nil && n.store.Archive(due) {
		}
		if due == index {
			select {
			case <-n.ctx.Done():
			case <-outdated:
			}
		}
	}
}
