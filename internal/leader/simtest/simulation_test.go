package simtest

import (
	"fmt"
	"runtime/debug"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/state"
)

// simulation is one history: clients and faults for a while, then none, and then all must finish.
type simulation struct {
	*world
	raftModel
	engine
	checker
	servers   []*server
	retention time.Duration
	// longQueue is 1 in the histories whose servers keep standbys.
	longQueue int
	logger    hclog.Logger
	planted   plant
	healed    bool
	// counts says how often each thing of interest has happened.
	counts map[string]int

	jobs                 []*job
	jobsByID             map[string]*job
	requests, unanswered int
	reconfiguring        atomic.Bool
}

// timeToFinish allows for the longest back-offs that a history can have earned.
const timeToFinish = 20 * time.Minute

func simulate(t *testing.T, seed uint64, jobs int, planted plant) (s *simulation) {
	// A goroutine that spins, or waits for a mutex, stops virtual time.
	defer time.AfterFunc(2*time.Minute, func() {
		debug.SetTraceback("all")
		panic("a history does not end: " + replay(seed, jobs))
	}).Stop()
	synctest.Test(t, func(*testing.T) {
		s = &simulation{world: newWorld(seed), planted: planted, counts: map[string]int{}, jobsByID: map[string]*job{}}
		s.found()
		defer func() {
			for _, server := range s.servers {
				server.kill()
			}
		}()
		s.run(s.schedule(jobs-s.random.IntN(max(1, jobs-1))), s.failed)
		s.note("the faults end")
		s.healed = true
		s.run(s.now()+timeToFinish, func() bool { return s.failed() || s.unfinished() == "" })
		s.checkEnd()
	})
	return s
}

// found names the cluster itself, since a leader would take a random name.
func (s *simulation) found() {
	s.retention, s.longQueue = pick(s.world, time.Second, time.Hour), pick(s.world, 1, 1000)
	s.logger = counter{hclog.NewNullLogger(), s}
	s.engine = engine{nodes: []*node{{id: "large", slots: 3}, {id: "small", slots: 2}}, claims: map[string]*task{}, checksFences: s.oneIn(2)}
	s.startChecker()
	for i := range 3 {
		s.servers = append(s.servers, &server{name: fmt.Sprint("server", i), began: s.began})
		s.boot(s.servers[i])
	}
	variant := s.random.IntN(len(configs))
	for _, command := range []*state.Command{
		{Action: &state.Command_SetIdentity{SetIdentity: &state.SetIdentity{ClusterId: "simulated", Epoch: 1}}},
		{Action: &state.Command_ApplyQueue{ApplyQueue: &state.ApplyQueue{Config: config.ForServer(parsedConfigs()[variant]), Source: strconv.Itoa(variant)}}},
	} {
		command.Format, command.IssuedAt, command.IssueTime = state.Format, s.began.UnixMilli(), s.began.UnixNano()
		s.tail = append(s.tail, s.tamper(entry{data: encode(command)}))
	}
	s.commit(len(s.tail))
	for _, server := range s.servers {
		server.applyUpTo(len(s.log))
	}
	s.term = 1
	s.elect(s.servers[0])
}

// schedule returns how long it lasts. A history has only some kinds of fault, so that those meet each other more often.
func (s *simulation) schedule(jobs int) time.Duration {
	span := time.Duration(jobs) * 700 * time.Millisecond
	kinds := slices.DeleteFunc(slices.Clone(faults), func(fault) bool { return s.oneIn(2) })
	kinds = append(kinds, faults[0])
	for range jobs {
		s.after(s.upTo(span*2/3), s.submit)
		s.after(s.upTo(span), s.follow)
		s.after(s.upTo(span+2*time.Second), s.archive)
		if s.oneIn(2) {
			s.after(s.upTo(span), s.meddle)
		}
		if s.oneIn(6) {
			s.after(s.upTo(span), s.checkOrder)
		}
		fault := pick(s.world, kinds...)
		s.after(s.upTo(span), func() {
			s.note("fault: %s", fault.name)
			s.count(fault.name)
			fault.inject(s)
		})
	}
	return span + 2*time.Second
}

func (s *simulation) count(what string) { s.counts[what]++ }

// counter counts what the leaders log about standbys, of which nothing else shows.
type counter struct {
	hclog.Logger
	sim *simulation
}

func (c counter) With(...any) hclog.Logger   { return c }
func (c counter) Info(text string, _ ...any) { c.Debug(text) }

func (c counter) Debug(text string, _ ...any) {
	if text == tookOver || text == rankedAhead {
		c.sim.post(text, func() { c.sim.count(text) })
	}
}

const (
	tookOver    = "taking over from the standby"
	rankedAhead = "ranking the queue under a new config"
)
