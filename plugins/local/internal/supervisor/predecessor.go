package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/local/internal/workdir"
)

// After an upgrade, the supervisor of the generation before may still have
// tasks. It knows no owners, so it is given no more: it only reports on those,
// and stops them, through this one. Both use the same claims.

// succeed takes the predecessor's lock if that is free, and ends whatever
// claims nobody holds. It needs s.mu.
func (s *supervisor) succeed() error {
	if s.succession != nil {
		return nil
	}
	lock, err := s.dir.Lock(workdir.Generation - 1)
	if errors.Is(err, workdir.ErrLocked) {
		return s.shield()
	} else if err != nil {
		return err
	}
	if err := s.recover(); err != nil {
		lock.Close()
		return err
	}
	s.succession = lock // Holding it keeps a server that is not yet upgraded from starting another.
	s.unshield()
	return nil
}

// hiddenSocket is the predecessor's, where a server that is not yet upgraded cannot find it. Handed
// this supervisor's tasks, the predecessor would report them lost, and they would run again.
const hiddenSocket = "socket.hidden"

var (
	errPredecessorBusy = errors.New("the supervisor from before the upgrade is starting or exiting")
	// errLateClaim ends a session, so that the next one inherits the allocation.
	errLateClaim = errors.New("the supervisor from before the upgrade has just claimed an allocation for an earlier leader")
)

// shield keeps a server that is not yet upgraded from using the predecessor, and from starting another when that exits.
func (s *supervisor) shield() error {
	if err := s.dir.BarOldSupervisors(); err != nil {
		return err
	}
	usual, hidden := s.oldSockets()
	err := os.Rename(usual, hidden)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err = os.Lstat(hidden); err != nil {
			return errPredecessorBusy
		}
	}
	return err
}

// unshield may fail. Then an old server places nothing until a new one has led.
func (s *supervisor) unshield() {
	usual, hidden := s.oldSockets()
	_, _ = os.Rename(hidden, usual), s.dir.AdmitOldSupervisors()
}

func (s *supervisor) oldSockets() (usual, hidden string) {
	return filepath.Join(s.dir.Control(), workdir.SocketName(workdir.Generation-1)), filepath.Join(s.dir.Control(), hiddenSocket)
}

// giveBack lets any server use the predecessor again, once this supervisor has no tasks. It keeps s.mu, so nothing hides it anew.
func (s *supervisor) giveBack() {
	s.mu.Lock()
	s.unshield()
}

func (s *supervisor) awaitSuccession() {
	for done := false; !done; time.Sleep(time.Second) {
		s.mu.Lock()
		_ = s.succeed() // The next session tries too, and reports the error.
		done = s.succession != nil
		s.mu.Unlock()
	}
}

// inherit splits a handover's allocations into the predecessor's and the rest.
func (s *supervisor) inherit(all []*allocator.LiveAllocation) (inherited, rest []*allocator.LiveAllocation) {
	if s.succession != nil {
		return nil, all
	}
	for _, live := range all {
		id := live.GetAllocation().GetId()
		if record, err := s.dir.ReadClaim(id); err != nil || record.Status.State.Final() || s.held[workdir.FileName(id)] != nil {
			rest = append(rest, live)
			continue
		}
		// As one that runs, and without its job, it cannot be started again.
		inherited = append(inherited, &allocator.LiveAllocation{
			Allocation: &allocator.Allocation{Id: id}, Status: &allocator.Status{State: allocator.State_STATE_RUNNING}, Stop: live.GetStop(),
		})
	}
	return inherited, rest
}

// relay holds a session with the predecessor until its allocations have ended.
func (s *supervisor) relay(ctx context.Context, current *session, fence *allocator.Fence, inherited []*allocator.LiveAllocation) {
	ctx, done := context.WithCancel(ctx)
	orders := make(chan *allocator.Order, len(inherited))
	for _, live := range inherited {
		id := live.GetAllocation().GetId()
		name := workdir.FileName(id)
		current.live[name] = true
		current.inherited[name] = sync.OnceFunc(func() { orders <- &allocator.Order{Stop: []string{id}} })
	}
	pass := func(_ context.Context, report *allocator.Report) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, status := range report.GetStatuses() {
			if current.tell(status); status.State.Final() {
				delete(current.inherited, workdir.FileName(status.AllocationId))
			}
		}
		if len(current.inherited) == 0 {
			done()
		}
		return nil
	}
	go func() {
		defer done()
		conn, err := dial(ctx, s.dir, hiddenSocket, workdir.Generation-1)
		if err == nil {
			handover := &allocator.Handover{Fence: fence, Live: inherited}
			err = converse(ctx, conn, current.settings, allocator.Session{Handover: handover, Orders: orders, Report: pass})
		}
		if ctx.Err() == nil {
			current.end(fmt.Errorf("lost the supervisor from before the upgrade: %v", err)) // Its gRPC code would pass for our own.
		}
	}()
}
