package cluster

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/usher/usher/internal/lib/ctxtime"
	"github.com/usher/usher/internal/lib/wake"
)

// leadership is what a Node knows of who leads.
type leadership struct {
	// changed announces a new leader, role, spell or lead function.
	changed wake.Broadcast
	lead    atomic.Pointer[func(context.Context, uint64)]
	spell   atomic.Pointer[spell]
	// interlude is held to keep the next spell from starting.
	interlude sync.Mutex
	// leaderlessSince is nil while a leader is known.
	leaderlessSince atomic.Pointer[time.Time]
}

// A spell is a stretch of leadership over one state. It starts once every
// earlier entry is applied, and ends with the term or with a restore.
type spell struct {
	ctx  context.Context
	end  context.CancelFunc
	term uint64
	// over closes once the spell's work has stopped.
	over chan struct{}
}

// Lead has run called for each spell of leadership, with a context that ends
// when the spell does. By then the store holds every committed entry, and the
// previous call has returned. A restore starts a new spell in the same term.
// If run returns early, it is called again after a pause.
func (n *Node) Lead(run func(ctx context.Context, term uint64)) {
	n.lead.Store(&run)
	n.changed.Notify()
}

// IsLeader reports whether this server leads and has caught up, as far as it knows.
func (n *Node) IsLeader() bool { return n.currentSpell() != nil }

// Leader returns the leader's raft address, or "" if none is known.
func (n *Node) Leader() string { return n.leader().Address }

// LastContact returns how long ago this server heard from a leader: zero on the leader.
func (n *Node) LastContact() time.Duration {
	if since := n.leaderlessSince.Load(); since != nil {
		return time.Since(*since)
	}
	if last := n.raft.LastContact(); n.raft.State() != raft.Leader && !last.IsZero() {
		return time.Since(last)
	}
	return 0
}

// WaitForLeader returns once another server leads, or this one does and has caught up.
func (n *Node) WaitForLeader(ctx context.Context) error {
	if !n.while(ctx, func() bool { leader := n.leader().ID; return leader == "" || leader == n.id && !n.IsLeader() }) {
		return n.noQuorum()
	}
	return nil
}

// while waits for as long as something holds of the leadership. It returns false if ctx ends or the node closes first.
func (n *Node) while(ctx context.Context, holds func() bool) bool {
	for ctx.Err() == nil && n.ctx.Err() == nil {
		changed := n.changed.Wait()
		if !holds() {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
		case <-n.ctx.Done():
		}
	}
	return false
}

func (n *Node) leader() peer {
	address, id := n.raft.LeaderWithID()
	return peer{ID: string(id), Address: string(address)}
}

func (n *Node) leadsIn(term uint64) bool {
	return n.raft.State() == raft.Leader && n.raft.CurrentTerm() == term && !n.unfit()
}

func (n *Node) currentSpell() *spell {
	if s := n.spell.Load(); s != nil && s.ctx.Err() == nil && n.leadsIn(s.term) {
		return s
	}
	return nil
}

// observeRaft uses a filter as a callback, since raft's channels either drop
// news or stall raft. Those who are woken look at how things stand by then.
func (n *Node) observeRaft() {
	n.leaderlessSince.Store(new(time.Now()))
	n.raft.RegisterObserver(raft.NewObserver(nil, false, func(o *raft.Observation) bool {
		switch news := o.Data.(type) {
		case raft.RaftState:
			n.changed.Notify()
		case raft.LeaderObservation:
			if news.LeaderID == "" {
				n.leaderlessSince.CompareAndSwap(nil, new(time.Now()))
			} else {
				n.leaderlessSince.Store(nil)
				n.logger.Info("the cluster has a leader", "name", n.nameOf(string(news.LeaderID)), "address", news.LeaderAddr, "term", o.Raft.CurrentTerm())
			}
			n.changed.Notify()
		}
		return false
	}))
}

func (n *Node) followLeadership() {
	for n.while(n.ctx, func() bool { return n.raft.State() != raft.Leader || n.unfit() }) {
		if term := n.raft.CurrentTerm(); n.leadsIn(term) {
			n.runSpell(term)
		}
	}
}

func (n *Node) runSpell(term uint64) {
	s := &spell{term: term, over: make(chan struct{})}
	s.ctx, s.end = context.WithCancel(n.ctx)
	var work sync.WaitGroup
	defer close(s.over)
	defer work.Wait()
	defer s.end()

	work.Go(func() {
		n.while(s.ctx, func() bool { return n.leadsIn(term) })
		s.end()
	})
	if err := n.begin(s); err != nil {
		ctxtime.Sleep(s.ctx, 10*time.Millisecond) // Raft refuses a barrier during a handover.
		return
	}
	work.Go(func() { n.admission.manageMembers(s.ctx) })
	for s.ctx.Err() == nil {
		changed := n.changed.Wait()
		if run := n.lead.Load(); run != nil {
			(*run)(s.ctx, term)
			changed = nil
		}
		ctxtime.SleepUnless(s.ctx, time.Second, changed)
	}
}

func (n *Node) begin(s *spell) error {
	n.interlude.Lock()
	defer n.interlude.Unlock()
	if err := n.await(s.ctx, n.raft.Barrier(applyTimeout)); err != nil {
		return err
	}
	n.spell.Store(s)
	n.changed.Notify()
	return nil
}

// notLeading says why this server cannot act as the leader.
func (n *Node) notLeading() error {
	if since := n.leaderlessSince.Load(); since != nil && time.Since(*since) > n.opts.patience() {
		return n.noQuorum()
	}
	return ErrNotLeader
}

func (n *Node) noQuorum() error {
	voters, inTouch := 0, 0
	for _, member := range n.Members() {
		if member.Voter {
			voters++
			if member.Alive {
				inTouch++
			}
		}
	}
	if voters == 0 {
		return fmt.Errorf("%w: server %s has not yet formed or joined a cluster; start the other servers, and check retry_join and bootstrap_expect", ErrNoQuorum, n.opts.Name)
	}
	return fmt.Errorf("%w: the cluster has no leader; server %s is in touch with %d of the %d voters, itself included, and %d are needed (see `usher server members`)",
		ErrNoQuorum, n.opts.Name, inTouch, voters, voters/2+1)
}
