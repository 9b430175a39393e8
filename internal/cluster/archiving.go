package cluster

import (
	"github.com/usher/usher/internal/lib/ctxtime"
)

// archiveRegularly moves rows to the archive once they have lain untouched for a while. An idle server does not wake for it.
func (n *Node) archiveRegularly() {
	for {
		view := n.store.View()
		index, outdated := view.Header().Index, view.Outdated()
		if !ctxtime.Sleep(n.ctx, n.opts.archiveAfter) {
			return
		}
		for n.ctx.Err() == nil && n.store.Archive(index) {
		}
		select {
		case <-n.ctx.Done():
			return
		case <-outdated:
		}
	}
}
