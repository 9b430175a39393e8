package supervisor

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/base"
	"github.com/usher/usher/plugins/local/internal/proc"
	"github.com/usher/usher/plugins/local/internal/workdir"
)

// supervisor is the state of the process.
type supervisor struct {
	dir       workdir.Dir
	reaper    *proc.Reaper
	work      *workCount
	sites     *sites
	memory    *memoryWatch
	shortcuts shortcuts
	workers   workers
	// nullInput is every task's standard input, and nullOutput takes the output that is not kept.
	nullInput, nullOutput *os.File

	// closing is closed when the supervisor has been told to end.
	closing chan struct{}
	groups  sync.WaitGroup

	// mu is the lock under which the fence is checked and IDs are claimed. It
	// guards the session's fields too.
	mu      sync.Mutex
	journal *workdir.Journal
	session *session // The latest leader's, or nil.
	// held has, by file name, the allocations whose outcome is not on disk.
	held map[string]*holding
	// succession is the lock of the generation before, and nil while that has a supervisor.
	succession *os.File
}

// holding is a claimed allocation.
type holding struct {
	resources *allocator.Resources
	devices   []*allocator.DeviceGrant
	status    *allocator.Status // Replaced, never changed.
	// stop takes the grace of a preemption, or nil. Only the first call counts.
	stop func(grace *durationpb.Duration)
	// limits takes a new time limit. It is nil if there are no tasks to hold to one.
	limits chan *durationpb.Duration
}

// setLimit replaces a limit that the group has yet to take. It needs supervisor.mu.
func (h *holding) setLimit(limit *durationpb.Duration) {
	if h == nil || h.limits == nil || limit == nil {
		return
	}
	select {
	case <-h.limits:
	default:
	}
	h.limits <- limit
}

func newSupervisor(dir workdir.Dir) (*supervisor, error) {
	reaper, err := proc.NewReaper()
	if err != nil {
		return nil, err
	}
	nullInput, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	nullOutput, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	sites, err := newSites(dir, reaper)
	if err != nil {
		return nil, err
	}
	s := &supervisor{
		dir: dir, reaper: reaper, nullInput: nullInput, nullOutput: nullOutput, sites: sites, memory: newMemoryWatch(reaper),
		workers: make(workers), work: &workCount{finished: make(chan struct{})}, closing: make(chan struct{}), held: map[string]*holding{}, journal: dir.Journal(),
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.succeed(); err != nil && !errors.Is(err, errPredecessorBusy) { // A session tries again.
		return nil, err
	}
	go s.awaitSuccession()
	return s, nil
}

const lostSupervisor = "its supervisor was killed, or the machine went down"

// recover ends what a killed supervisor left. Nobody can learn how those tasks
// exit, so they are lost; and they are killed first, so that a retry never
// overlaps them.
func (s *supervisor) recover() error {
	claims, err := s.dir.Abandoned(func(name string) bool { return s.held[name] != nil })
	if err != nil || len(claims) == 0 {
		return err
	}
	// Those with devices go one by one, to learn whose the processes are that are slow to die.
	dying, plain := map[*workdir.Claim]proc.Dying{}, maps.Clone(claims)
	for claim, record := range claims {
		if len(record.Devices) > 0 {
			dying[claim] = s.kill(map[*workdir.Claim]workdir.Record{claim: record})
			delete(plain, claim)
		}
	}
	s.kill(plain)

	for claim, record := range claims {
		status := proto.CloneOf(record.Status)
		if !status.State.Final() {
			status.State, status.Message = allocator.State_STATE_LOST, lostSupervisor
		}
		var names []string
		for _, task := range status.Tasks {
			names = append(names, task.Name)
		}
		if status.AllocationId != "" {
			for _, site := range s.sites.all() {
				site.tidy(site.folder(status.AllocationId), names, nil)
			}
		}
		if len(dying[claim]) > 0 {
			s.drain(claim, record, dying[claim], status)
		} else if err := claim.End(status); err != nil {
			return err
		}
	}
	return nil
}

func (s *supervisor) kill(claims map[*workdir.Claim]workdir.Record) proc.Dying {
	var leaders []proc.ID
	marks := map[uint64]bool{}
	for claim, record := range claims {
		leaders = append(leaders, record.Processes...)
		for task := range maxTasks {
			marks[s.firstMark(claim)+uint64(task)] = true
		}
	}
	return proc.KillAbandoned(leaders, func(mark uint64) bool { return marks[mark] })
}

// firstMark is the mark of an allocation's first task, and the others follow
// it. It is derived, so that it is known even if nothing could be recorded.
func (s *supervisor) firstMark(claim *workdir.Claim) uint64 {
	sum := sha256.Sum256([]byte(string(s.dir) + "\x00" + claim.Name()))
	return binary.BigEndian.Uint64(sum[:])>>3 | 1<<61
}

// shutDown stops every task, and waits until each is recorded as lost.
func (s *supervisor) shutDown() {
	s.mu.Lock()
	close(s.closing)
	s.mu.Unlock()
	s.groups.Wait()
}

// publish makes a status known, now or to the next leader.
func (s *supervisor) publish(held *holding, status *allocator.Status, report bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	held.status = status
	if report && s.session != nil {
		s.session.tell(status)
	}
}

// end records an outcome and reports it. If the disk will not take it, it stays
// in memory, and so does the supervisor, until it is committed.
func (s *supervisor) end(claim *workdir.Claim, held *holding, status *allocator.Status) {
	err := claim.End(status)
	s.mu.Lock()
	defer s.mu.Unlock()
	held.status = status
	if err == nil {
		delete(s.held, claim.Name())
	} else {
		fmt.Fprintf(os.Stderr, "cannot record the outcome of %s: %v\n", claim.Name(), err)
		s.work.add()
	}
	if s.session != nil {
		s.session.tell(status)
		s.session.settle(claim.Name())
	}
}

var errPluginsJob = errors.New("the supervisor only runs sessions")

func (*supervisor) Configure(context.Context, base.Config) (*allocator.Capabilities, error) {
	return nil, errPluginsJob
}

func (*supervisor) Logs(context.Context, *allocator.LogsRequest, io.Writer) error {
	return errPluginsJob
}
