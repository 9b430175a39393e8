// Package virtual runs the production ApplicationMaster against a simulated
// cluster in simulated time. A run has one goroutine, and repeats exactly.
package virtual

import (
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/internal/yarn/protocol"
	"github.com/usher/usher/plugins/internal/yarn/sim"
)

// genesis is when every world begins.
var genesis = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// World is a clock, a cluster, and the network that leads to it.
type World struct {
	Now     time.Time
	Cluster *sim.Cluster
	// Fate decides what the network does to a call.
	Fate func(protocol.Call) sim.Fate
	// Deliver hands a call to the cluster. Wrap it to watch or to meddle.
	Deliver func(protocol.Call) (proto.Message, error)

	// pending is sorted with the next event last.
	pending []event
}

type event struct {
	at time.Time
	do func()
}

// NewWorld returns a world whose network is instant and sound.
func NewWorld(config sim.Config) *World {
	w := &World{Now: genesis, Cluster: sim.New(genesis, config)}
	w.Fate = func(protocol.Call) sim.Fate { return sim.Fate{} }
	w.Deliver = func(call protocol.Call) (proto.Message, error) { return w.Cluster.Handle(w.Now, call) }
	return w
}

// After plans something. What is planned for one instant happens in that order.
func (w *World) After(delay time.Duration, do func()) {
	at := w.Now.Add(max(delay, 0))
	i, _ := slices.BinarySearchFunc(w.pending, at, func(e event, at time.Time) int { return at.Compare(e.at) })
	w.pending = slices.Insert(w.pending, i, event{at, do})
}

// RunUntil lets things happen until done, and reports false if the limit comes first.
func (w *World) RunUntil(limit time.Duration, done func() bool) bool {
	end := w.Now.Add(limit)
	for !done() {
		last := len(w.pending) - 1
		if last < 0 || w.pending[last].at.After(end) {
			w.Now = end
			w.Cluster.Advance(end)
			return false
		}
		next := w.pending[last]
		w.pending, w.Now = w.pending[:last], next.at
		w.Cluster.Advance(w.Now)
		next.do()
	}
	return true
}

// Run lets things happen for a time.
func (w *World) Run(duration time.Duration) {
	w.RunUntil(duration, func() bool { return false })
}

// Call sends a call over the network. At the deadline, if there is one, the
// caller stops waiting, but a request that is on its way still arrives.
func (w *World) Call(call protocol.Call, deadline time.Time, answer func(proto.Message, error)) {
	fate := w.Fate(call)
	if !deadline.IsZero() && w.Now.Add(fate.There+fate.Back).After(deadline) {
		giveUp := answer
		w.After(deadline.Sub(w.Now), func() { giveUp(nil, fmt.Errorf("no answer: %w", context.DeadlineExceeded)) })
		answer = func(proto.Message, error) {}
	}
	w.After(fate.There, func() {
		var response proto.Message
		var err error
		if !fate.RequestLost {
			response, err = w.Deliver(call)
		}
		if fate.ReplyLost {
			response, err = nil, sim.ErrLost
		}
		w.After(fate.Back, func() { answer(response, err) })
	})
}
