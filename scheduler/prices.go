package scheduler

import (
	"iter"

	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// Prices returns what a unit of each resource costs on the dearest of some nodes. That is what a
// waiting job is sized by, since its node is not known. Unless the config states a price, a node's
// devices of one type together cost as much as its CPU and memory, and what a pool holds is free.
func Prices(config *state.QueueConfig, nodes iter.Seq[*Node]) resource.Vector {
	var prices resource.Vector
	var coreMHz int64
	for n := range nodes {
		coreMHz = max(coreMHz, n.coreMHz())
		for name, count := range n.Total.Named() {
			if _, stated := config.Price(name); !stated && count > 0 && !resource.IsModel(name) {
				prices = prices.Max(resource.Vector{}.With(name, n.Total.Price(resource.Vector{})/count))
			}
		}
	}
	return prices.With(resource.Cores, coreMHz).Plus(state.VectorOf(config.Prices))
}

// reprice follows a change to the config or to what the nodes are.
func (s *Scheduler) reprice() {
	s.broker.SetPrices(Prices(s.queue.Config, func(yield func(*Node) bool) {
		for _, n := range s.timeline.index.nodes {
			if !yield(n.Node) {
				return
			}
		}
	}))
}

// priceOn returns what a size costs on a node.
func (s *Scheduler) priceOn(n *node, size resource.Vector) int64 {
	if size.IsZero() {
		return 0
	}
	if n.pricedBy != s.queue.Config {
		n.prices, n.pricedBy = Prices(s.queue.Config, func(yield func(*Node) bool) { yield(n.Node) }), s.queue.Config
	}
	return size.Price(n.prices)
}
