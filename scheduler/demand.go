package scheduler

import "github.com/usher/usher/broker"

// Demand returns the allocations that more nodes would let start. A paused queue has none.
func (s *Snapshot) Demand() []broker.Demand {
	if s.Queue.Paused {
		return nil
	}
	return s.order.Demand()
}
