package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/ctxtime"
	"github.com/usher/usher/plugins/local/internal/workdir"
)

// session is the supervisor's link to one leader.
type session struct {
	settings Settings
	outbox   *allocator.Outbox
	end      context.CancelCauseFunc

	// live has the file names of the allocations that the leader knows of and
	// has committed no outcome for. Nothing of theirs may expire.
	live map[string]bool
	// unknown has the running allocations that the leader does not know of, as
	// after a restore. They take up room all the same.
	unknown map[string]*holding
	// inherited stops, by file name, the allocations that run under the supervisor from before an upgrade.
	inherited map[string]func()
	// turn is closed once the latest allocation has started, so that tasks
	// start in the order of their placement.
	turn chan struct{}
	// reconciled is set once the first capacity has been reported.
	reconciled bool
}

var errReplaced = errors.New("a later leader has taken over this queue")

func (s *supervisor) Run(ctx context.Context, link allocator.Session) error {
	settings, err := settingsFrom(ctx)
	if err != nil {
		return err
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	current := &session{
		settings: settings, outbox: allocator.NewOutbox(), end: end,
		live: map[string]bool{}, unknown: map[string]*holding{}, turn: make(chan struct{}),
		inherited: map[string]func(){},
	}
	close(current.turn)
	defer s.detach(current)
	if err := s.attach(ctx, current, link.Handover); err != nil {
		return err
	}

	go func() {
		end(current.outbox.Run(ctx, link, func(report *allocator.Report) { s.forget(current, report) }))
	}()
	go s.expire(ctx, current, link.Handover.GetClaimRetention().AsDuration(), s.dir.ExpireClaims)
	go s.expire(ctx, current, link.Handover.GetLogRetention().AsDuration(), s.sites.expire)
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case order := <-link.Orders:
			if err := s.carryOut(current, order); err != nil {
				return err
			}
		}
	}
}

// attach makes a session the only one that may claim, and reconciles it.
func (s *supervisor) attach(ctx context.Context, current *session, handover *allocator.Handover) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := cmp.Or(s.dir.RaiseFence(handover.GetFence()), s.succeed()); err != nil {
		return err
	}
	if s.session != nil {
		s.session.end(errReplaced)
	}
	s.session = current
	s.memory.setQueueSize(current.settings.Node.GetTotal().GetMemoryMb() * megabyte)
	for name, held := range s.held {
		if !held.status.State.Final() {
			current.unknown[name] = held
		}
	}
	inherited, own := s.inherit(handover.GetLive())
	if len(inherited) > 0 {
		s.relay(ctx, current, handover.GetFence(), inherited)
	}
	// A claim that cannot be made must not keep a stop from the task that is filling the disk.
	var fault error
	for _, live := range own {
		allocation := live.GetAllocation()
		var err error
		switch {
		case current.settings.ClaimsLost || live.GetStatus().GetState() != allocator.State_STATE_PENDING:
			s.held[workdir.FileName(allocation.GetId())].setLimit(allocation.GetTimeLimit())
			err = s.resolve(allocation.GetId(), live.GetStop(), live.GetGrace(), func(claim *workdir.Claim) {
				s.bury(claim, allocation.GetId(), allocator.State_STATE_LOST, "the machine restarted, or its work_dir was lost")
			})
		case live.GetStop():
			err = s.stop(allocation.GetId(), live.GetGrace())
		default:
			err = s.start(allocation)
		}
		fault = cmp.Or(fault, err)
	}
	if fault != nil {
		return fault
	}
	current.tellCapacity()
	return nil
}

func (s *supervisor) detach(current *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.session == current {
		s.session = nil
	}
}

func (s *supervisor) carryOut(current *session, order *allocator.Order) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.session != current {
		return errReplaced
	}
	for _, allocation := range order.GetStart() {
		if err := s.start(allocation); err != nil {
			return err
		}
	}
	for _, id := range order.GetStop() {
		if err := s.stop(id, order.GetGrace()[id]); err != nil {
			return err
		}
	}
	return nil
}

// start is also how an allocation that runs gets a new time limit.
func (s *supervisor) start(allocation *allocator.Allocation) error {
	s.held[workdir.FileName(allocation.GetId())].setLimit(allocation.GetTimeLimit())
	return s.resolve(allocation.GetId(), false, nil, func(claim *workdir.Claim) {
		stop := make(chan struct{})
		held := &holding{
			resources: allocation.GetResources(),
			devices:   allocation.GetDevices(),
			status:    &allocator.Status{AllocationId: allocation.GetId()},
			limits:    make(chan *durationpb.Duration, 1),
		}
		s.held[claim.Name()] = held
		g := &group{
			supervisor: s, settings: s.session.settings, allocation: allocation, claim: claim, held: held,
			stop: stop, closing: s.closing,
		}
		held.stop = func(grace *durationpb.Duration) {
			if !closed(stop) {
				g.stopGrace = grace
				close(stop)
			}
		}
		turn, next := s.session.turn, make(chan struct{})
		s.session.turn = next
		s.groups.Add(1)
		s.workers.run(func() {
			defer s.groups.Done()
			defer s.work.done()
			g.run(turn, next)
		})
	})
}

func (s *supervisor) stop(id string, grace *durationpb.Duration) error {
	return s.resolve(id, true, grace, func(claim *workdir.Claim) {
		s.bury(claim, id, allocator.State_STATE_WITHDRAWN, stoppedEarly)
	})
}

// bury ends a claim without starting anything. A tombstone that cannot be
// written in full still bars a start, and reads as lost.
func (s *supervisor) bury(claim *workdir.Claim, id string, state allocator.State, message string) {
	defer s.work.done()
	status := &allocator.Status{AllocationId: id, State: state, Message: message}
	_ = claim.End(status)
	s.session.tell(status)
}

// resolve is the one way to a claim, for the current session, with s.mu held.
// If the ID has been claimed before, it reports what became of it. Otherwise it
// calls won, which must see to it that s.work.done is called.
func (s *supervisor) resolve(id string, stop bool, grace *durationpb.Duration, won func(*workdir.Claim)) error {
	name := workdir.FileName(id)
	s.session.live[name] = true
	if stopInherited := s.session.inherited[name]; stopInherited != nil {
		if stop {
			stopInherited()
		}
		return nil
	}
	if held := s.held[name]; held != nil {
		s.session.settle(name)
		s.session.tell(held.status)
		if stop {
			held.stop(grace)
		}
		return nil
	}
	select {
	case <-s.closing:
		return errClosing
	default:
	}
	if !s.work.add() {
		return errClosing
	}
	claim, err := s.journal.Claim(id)
	if err == nil {
		won(claim)
		return nil
	}
	s.work.done()
	if !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("cannot claim an allocation in work_dir: %w", err)
	}
	record, err := s.dir.ReadClaim(id)
	if err != nil {
		return fmt.Errorf("cannot read a claim in work_dir: %w", err)
	}
	status := record.Status
	status.AllocationId = id
	if !status.State.Final() {
		if s.succession == nil {
			return errLateClaim
		}
		status.State, status.Message = allocator.State_STATE_LOST, lostSupervisor
	}
	s.session.tell(status)
	return nil
}

var errClosing = errors.New("the supervisor of this queue's tasks is shutting down")

// forget lets go of the allocations whose outcome has been committed.
func (s *supervisor) forget(current *session, report *allocator.Report) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, status := range report.GetStatuses() {
		if !status.State.Final() {
			continue
		}
		name := workdir.FileName(status.AllocationId)
		delete(current.live, name)
		if held := s.held[name]; held != nil && held.status.State.Final() {
			delete(s.held, name)
			s.work.done()
		}
	}
}

// expire runs only while there is a leader, since only a leader can say which
// results have been committed.
func (s *supervisor) expire(ctx context.Context, current *session, retention time.Duration,
	pass func(context.Context, time.Time, func(string) bool),
) {
	if retention <= 0 {
		return
	}
	needed := func(name string) bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.session != current || current.live[name] || s.held[name] != nil
	}
	for {
		pass(ctx, time.Now().Add(-retention), needed)
		if !ctxtime.Sleep(ctx, max(retention/4, 10*time.Millisecond)) {
			return
		}
	}
}

// tell reports a status, if the leader is waiting for it.
func (c *session) tell(status *allocator.Status) {
	if c.live[workdir.FileName(status.AllocationId)] {
		c.outbox.Add(&allocator.Report{Statuses: []*allocator.Status{proto.CloneOf(status)}})
	}
}

// settle notes that an allocation has ended, or that the leader knows of it.
func (c *session) settle(name string) {
	if _, ok := c.unknown[name]; ok {
		delete(c.unknown, name)
		if c.reconciled {
			c.tellCapacity()
		}
	}
}

func (c *session) tellCapacity() {
	node := proto.CloneOf(c.settings.Node)
	node.Available = proto.CloneOf(node.Total)
	for _, held := range c.unknown {
		node.Available.CpuMhz = max(node.Available.CpuMhz-held.resources.GetCpuMhz(), 0)
		node.Available.MemoryMb = max(node.Available.MemoryMb-held.resources.GetMemoryMb(), 0)
		// The plugin puts the machine's other devices in the place of these.
		for _, grant := range held.devices {
			node.Devices = append(node.Devices, &allocator.Device{Name: grant.Name, Ids: grant.Ids})
		}
	}
	c.reconciled = true
	c.outbox.Add(&allocator.Report{Capacity: &allocator.Capacity{Nodes: []*allocator.Node{node}}})
}
