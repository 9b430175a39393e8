package leader

import (
	"context"
	"sync"
	"time"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/internal/leader/scoring"
	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
)

// ranker is a queue's scheduler and the weights that score its jobs. One
// goroutine uses it at a time, and may hand it on with questions still out.
type ranker struct {
	scheduler *scheduler.Scheduler
	panel     *scoring.Panel
	clock     Clock
	// skew is how far wall time is ahead of queue time.
	skew time.Duration

	// life bounds the calls to the weights. It is the ranker's own, since it outlasts a standby.
	life     context.Context
	end      context.CancelFunc
	renewing sync.WaitGroup
	renewed  *mailbox[renewal]
}

type renewal struct {
	question broker.Question
	answers  []broker.Answer
}

// newRanker launches the weights. It has no scheduler until it has loaded one.
func (s *Server) newRanker(config *state.QueueConfig) *ranker {
	r := &ranker{panel: scoring.New(s.options.Plugins, config.Name), clock: s.clock, renewed: newMailbox[renewal]()}
	r.life, r.end = context.WithCancel(context.Background())
	r.panel.Configure(config)
	return r
}

// close returns once its plugins are gone.
func (r *ranker) close() {
	r.end()
	r.renewing.Wait()
	r.panel.Close()
}

// load reports whether it got to the end before the ranker's life did.
func (r *ranker) load(view *state.View, row *state.Queue, nodes scheduler.Capacity, now int64) bool {
	if r.scheduler = r.panel.Load(r.life, view, row, nodes, now, r.measureSkew(now)); r.scheduler == nil {
		return false
	}
	r.score(now)
	r.scheduler.StandBy(now)
	return r.life.Err() == nil
}

// score gets the answers that the next decision needs. It renews known curves in the background, while decisions go on with those in force.
func (r *ranker) score(now int64) {
	for _, late := range r.renewed.take() {
		r.scheduler.Answer(late.question, late.answers)
	}
	skew := r.measureSkew(now)
	r.scheduler.SetSkew(skew.Milliseconds())
	if r.panel.Score(r.life, r.scheduler, now, skew); r.life.Err() != nil {
		return
	}
	for _, question := range r.scheduler.Stale(now) {
		r.renewing.Go(func() { r.renewed.put(renewal{question, r.panel.Ask(r.life, question, skew)}) })
	}
}

// measureSkew ignores jitter, which would give jobs with one deadline different curves.
func (r *ranker) measureSkew(now int64) time.Duration {
	skew := state.Duration(r.clock.Wall().UnixMilli() - now)
	if (skew - r.skew).Abs() > time.Second/2 {
		r.skew = skew
	}
	return r.skew
}
