package scheduler

import (
	"math"
	"slices"

	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// lossBound sums up those of a node's tasks that have had their min_runtime, so that a search can pass
// over the node without visiting them. It holds until another has, or one comes or goes.
type lossBound struct {
	until, minRuntime int64
	// youngest has when the latest few started, the latest first.
	youngest []int64
	cheapest int64
	largest  resource.Vector
}

const youngestKept = 8

func (b *lossBound) renew(n *node, minRuntime, now int64) {
	*b = lossBound{until: state.Never, minRuntime: minRuntime, youngest: b.youngest[:0], cheapest: math.MaxInt64}
	for _, h := range n.tasks {
		since := h.row.Since()
		if since+minRuntime > now {
			b.until = min(b.until, since+minRuntime)
			continue
		}
		b.cheapest, b.largest = min(b.cheapest, h.row.Price()), b.largest.Max(h.size)
		at := len(b.youngest)
		for at > 0 && b.youngest[at-1] < since {
			at--
		}
		if at < youngestKept {
			b.youngest = slices.Insert(b.youngest[:min(len(b.youngest), youngestKept-1)], at, since)
		}
	}
}

// leastLoss is no more than the loss of freeing what a node lacks: as many tasks as it would take
// if all were the largest, each as cheap as the cheapest, and the youngest that there are.
func (x *selection) leastLoss(n *node, lack resource.Vector) (loss float64) {
	if x.patient {
		return 0
	}
	b, minRuntime := &n.easiest, x.s.queue.Config.Preemption.MinRuntimeMs
	if x.now >= b.until || b.minRuntime != minRuntime {
		b.renew(n, minRuntime, x.now)
	}
	if len(b.youngest) == 0 {
		return math.Inf(1)
	}
	count := int64(1)
	lack.Zip(b.largest, func(lacking, each int64) int64 {
		count = max(count, (lacking+each-1)/max(1, each))
		return 0
	})
	for i, since := range b.youngest[:min(count, int64(len(b.youngest)))] {
		if loss += float64(1 + x.now - since); i == len(b.youngest)-1 {
			loss += float64(count-int64(i)-1) * float64(1+x.now-since)
		}
	}
	return loss * float64(b.cheapest)
}
