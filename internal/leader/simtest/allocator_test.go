package simtest

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/base"
)

// plugin is the allocator as its leader sees it. It passes everything on to a session.
type plugin struct{ process *process }

func (plugin) Configure(context.Context, base.Config) (*allocator.Capabilities, error) {
	return &allocator.Capabilities{Drivers: []string{"*"}, Features: []string{"*"}, ChoosesNodes: true, Gangs: true, ReadsTasks: true}, nil
}

func (plugin) Logs(context.Context, *allocator.LogsRequest, io.Writer) error {
	return errors.ErrUnsupported
}

func (p plugin) Run(ctx context.Context, link allocator.Session) error {
	sim, name := p.process.sim, p.process.server.name
	ctx, end := context.WithCancel(ctx)
	defer end()
	s := &session{sim: sim, fence: link.Handover.Fence, reports: make(chan *allocator.Report, 1), crash: end}
	sim.post(name+" opens a session", func() { s.open(link.Handover) })
	// It is killed a moment after its leader has given it up, and carries out orders until then.
	defer sim.post(name+" quits a session", func() { sim.after(sim.latency(), s.close) })
	go func() {
		for {
			select {
			case order := <-link.Orders:
				sim.post(name+" orders", func() { s.orders.send(sim.world, func() { s.obey(order) }) })
			case <-ctx.Done():
				return
			}
		}
	}()
	for {
		select {
		case report := <-s.reports:
			if err := link.Report(ctx, report); err != nil {
				return err
			}
			sim.post(name+" has committed a report", s.committed)
		case <-ctx.Done():
			return errors.New("the plugin ended")
		}
	}
}

// session is one run of the allocator. What it has not reported when it ends is lost.
type session struct {
	sim     *simulation
	fence   *allocator.Fence
	orders  channel
	reports chan *allocator.Report
	crash   func()
	closed  bool

	// told has the tasks that it has heard of, and sent the statuses that it may repeat.
	told []*task
	sent []*allocator.Status
	// news is the next report, which waits while another is on its way.
	news      *allocator.Report
	reporting bool
}

func (s *session) open(handover *allocator.Handover) {
	s.sim.sessions = append(s.sim.sessions, s)
	s.orders.send(s.sim.world, func() {
		if s.closed {
			return
		}
		s.sim.note("a session of term %d takes over %d allocations", s.fence.Term, len(handover.Live))
		for _, live := range handover.Live {
			if s.sim.planted == ignoresHandover {
				break
			} else if live.Stop {
				s.follow(s.sim.stopTask(live.Allocation.Id, live.Grace))
			} else {
				s.start(live.Allocation)
			}
		}
		s.reportNodes()
	})
}

func (s *session) close() {
	s.closed = true
	s.sim.sessions = slices.DeleteFunc(s.sim.sessions, func(other *session) bool { return other == s })
}

func (s *session) obey(order *allocator.Order) {
	if s.closed {
		return
	}
	for _, allocation := range order.Start {
		s.start(allocation)
	}
	for _, id := range order.Stop {
		s.follow(s.sim.stopTask(id, order.Grace[id]))
	}
}

func (s *session) start(allocation *allocator.Allocation) {
	if s.sim.admits(s.fence) {
		s.follow(s.sim.startTask(allocation))
	}
}

func (s *session) follow(t *task) {
	if !slices.Contains(s.told, t) {
		s.told = append(s.told, t)
	}
	s.reportTask(t)
}

func (s *session) reportTask(t *task) {
	if t.state == allocator.State_STATE_RUNNING && s.sim.oneIn(3) {
		return // Only an outcome has to be reported.
	}
	status := s.sim.statusOf(t)
	s.sent = append(s.sent, status)
	s.pending().Statuses = append(s.pending().Statuses, status)
}

func (s *session) reportNodes() { s.pending().Capacity = s.sim.capacity() }

func (s *session) pending() *allocator.Report {
	if s.news == nil {
		s.news = new(allocator.Report)
		s.flush()
	}
	return s.news
}

func (s *session) flush() {
	if s.reporting || s.news == nil {
		return
	}
	s.reporting = true
	s.sim.after(s.sim.latency(), func() {
		if len(s.sent) > 0 && s.sim.unlucky(6) {
			s.sim.count("repeated reports")
			s.news.Statuses = append(s.news.Statuses, pick(s.sim.world, s.sent...))
		}
		s.reports <- s.news
		s.news = nil
	})
}

func (s *session) committed() {
	s.reporting = false
	s.flush()
}
