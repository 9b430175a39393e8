package conformance

import (
	"context"
	"errors"
	"io"
	"strconv"
	"sync"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/allocator/workload"
	"github.com/usher/usher/plugins/base"
)

// guard is something that a correct allocator does.
type guard string

const (
	checksConfig        guard = "ChecksConfig"
	claims              guard = "Claims"
	keepsTombstones     guard = "KeepsTombstones"
	keepsUnacknowledged guard = "KeepsUnacknowledged"
	claimsOnWithdrawal  guard = "ClaimsOnWithdrawal"
	fencesOrders        guard = "FencesOrders"
	comparesEpochs      guard = "ComparesEpochs"
	heedsStartBy        guard = "HeedsStartBy"
	heedsTimeLimit      guard = "HeedsTimeLimit"
	heedsHandedStop     guard = "HeedsHandedStop"
	outlivesSession     guard = "OutlivesSession"
	neverRetries        guard = "NeverRetries"
	countsOthersOnly    guard = "CountsOthersOnly"
	listsEachID         guard = "ListsEachID"
)

// model is an engine in memory with its allocator, less one guard.
type model struct {
	missing guard

	mu     sync.Mutex
	fence  *allocator.Fence
	outbox *allocator.Outbox // The latest session's.
	claims map[string]*allocator.Status
	starts map[string]int
}

func newModel(missing guard) *model {
	return &model{missing: missing, claims: map[string]*allocator.Status{}, starts: map[string]int{}}
}

func (m *model) has(g guard) bool { return m.missing != g }

func (m *model) engine() Engine {
	return Engine{
		New: func() allocator.Allocator { return m },
		Task: func(b Behavior) *nomad.Task {
			return &nomad.Task{Name: "main", Meta: map[string]string{"lasts": b.Lasts.String(), "exit": strconv.Itoa(b.ExitCode)}}
		},
		Starts: func(id string) int {
			m.mu.Lock()
			defer m.mu.Unlock()
			return m.starts[id]
		},
	}
}

func (m *model) Configure(_ context.Context, config base.Config) (*allocator.Capabilities, error) {
	if err := config.Decode(&struct{}{}); err != nil && m.has(checksConfig) {
		return nil, err
	}
	return &allocator.Capabilities{Drivers: []string{"*"}, ReportsDevices: true}, nil
}

func (*model) Logs(context.Context, *allocator.LogsRequest, io.Writer) error { return nil }

var errStale = errors.New("stale leader")

func (m *model) Run(ctx context.Context, session allocator.Session) error {
	outbox := allocator.NewOutbox()
	if err := m.takeOver(session.Handover, outbox); err != nil {
		return err
	}
	defer m.leave()
	go func() { _ = outbox.Run(ctx, session, m.committed) }()
	for {
		select {
		case <-ctx.Done():
			return nil
		case order := <-session.Orders:
			if err := m.carryOut(order, outbox); err != nil {
				return err
			}
		}
	}
}

func (m *model) takeOver(handover *allocator.Handover, outbox *allocator.Outbox) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.has(comparesEpochs) {
		handover.Fence.Epoch = 0
	}
	if handover.Fence.Before(m.fence) {
		return errStale
	}
	m.fence, m.outbox = handover.Fence, outbox
	for _, live := range handover.Live {
		if live.Stop && m.has(heedsHandedStop) {
			m.stop(live.Allocation.Id)
		} else {
			m.start(live.Allocation)
		}
	}
	size := &allocator.Resources{CpuMhz: 1000, MemoryMb: 1000}
	cards := &allocator.Device{Name: "acme/gpu", Count: 2}
	if !m.has(listsEachID) {
		cards.Ids = []string{"a", "a"}
	}
	for _, live := range handover.Live {
		if !m.has(countsOthersOnly) {
			cards.Taken += live.Allocation.Resources.Devices["gpu"]
		}
	}
	node := &allocator.Node{Id: "pool", Total: size, Available: size, Devices: []*allocator.Device{cards}}
	outbox.Add(&allocator.Report{Capacity: &allocator.Capacity{Nodes: []*allocator.Node{node}}})
	return nil
}

func (m *model) leave() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for id := range m.claims {
		if !m.has(outlivesSession) {
			m.finish(id, allocator.State_STATE_LOST, 0)
		}
	}
}

func (m *model) committed(report *allocator.Report) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, status := range report.Statuses {
		if status.State.Final() && !m.has(keepsTombstones) {
			delete(m.claims, status.AllocationId)
		}
	}
}

func (m *model) carryOut(order *allocator.Order, outbox *allocator.Outbox) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.outbox != outbox && m.has(fencesOrders) {
		return errStale
	}
	for _, allocation := range order.Start {
		m.start(allocation)
	}
	for _, id := range order.Stop {
		m.stop(id)
	}
	return nil
}

func (m *model) set(status *allocator.Status) {
	m.claims[status.AllocationId] = status
	m.outbox.Add(&allocator.Report{Statuses: []*allocator.Status{proto.CloneOf(status)}})
}

func (m *model) start(allocation *allocator.Allocation) {
	id := allocation.Id
	if status := m.claims[id]; status != nil && m.has(claims) {
		m.set(status)
		return
	}
	if time.Now().After(allocation.StartBy.AsTime()) && m.has(heedsStartBy) {
		m.set(&allocator.Status{AllocationId: id, State: withdrawn, Message: "too late"})
		return
	}
	work, err := workload.Decode(allocation)
	if err != nil {
		m.set(&allocator.Status{AllocationId: id, State: failed})
		return
	}
	meta := work.Meta(work.Group.Tasks[0])
	lasts, _ := time.ParseDuration(meta["lasts"])
	code, _ := strconv.Atoi(meta["exit"])
	state := succeeded
	m.starts[id]++
	if code != 0 {
		state = failed
		if !m.has(neverRetries) {
			m.starts[id]++
		}
	}
	if limit := allocation.TimeLimit; limit != nil && limit.AsDuration() < lasts && m.has(heedsTimeLimit) {
		lasts, state = limit.AsDuration(), timedOut
	}
	m.set(&allocator.Status{AllocationId: id, State: running})
	time.AfterFunc(lasts, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.finish(id, state, code)
	})
}

func (m *model) finish(id string, state allocator.State, code int) {
	if m.claims[id].GetState() != running {
		return
	}
	task := &allocator.TaskStatus{Name: "main", ExitCode: int32(code), StartedAt: timestamppb.Now(), FinishedAt: timestamppb.Now()}
	m.set(&allocator.Status{AllocationId: id, State: state, Tasks: []*allocator.TaskStatus{task}})
	if !m.has(keepsUnacknowledged) {
		delete(m.claims, id)
	}
}

func (m *model) stop(id string) {
	switch status := m.claims[id]; {
	case status == nil:
		m.set(&allocator.Status{AllocationId: id, State: withdrawn})
		if !m.has(claimsOnWithdrawal) {
			delete(m.claims, id)
		}
	case status.State.Final():
		m.set(status)
	default:
		m.finish(id, stopped, 130)
	}
}
