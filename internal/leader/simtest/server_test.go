package simtest

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing/synctest"
	"time"

	"github.com/usher/usher/internal/cluster"
	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/internal/leader/pluginhost"
	"github.com/usher/usher/internal/testkit/memarchive"
	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/base"
	"github.com/usher/usher/plugins/weights"
	"github.com/usher/usher/plugins/weights/curve"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/access"
)

// server is a machine: what outlasts a crash.
type server struct {
	name  string
	began time.Time
	skew  atomic.Int64
	disk  snapshot
	*process
}

func (s *server) Wall() time.Time        { return time.Now().Add(time.Duration(s.skew.Load())).Round(0) }
func (s *server) Elapsed() time.Duration { return time.Since(s.began) }

// process is one run of a server.
type process struct {
	*replica
	twoWeights
	server  *server
	leader  *leader.Server
	plugins *pluginhost.Host
	// life ends with the process.
	life context.Context
	exit context.CancelFunc

	// leads is what it believes, of term.
	leads   atomic.Bool
	term    uint64
	resign  context.CancelFunc
	waiting []*proposal
}

func (s *simulation) newReplica() *replica {
	return &replica{sim: s, store: state.NewStore(access.Guard)}
}

func (s *simulation) boot(machine *server) {
	p := &process{replica: s.newReplica(), server: machine}
	p.archive = new(memarchive.Archive)
	p.store.UseArchive(p.archive)
	p.life, p.exit = context.WithCancel(context.Background())
	if machine.process = p; machine.disk.data != nil {
		p.load(machine.disk)
	}
	p.plugins = pluginhost.New(pluginhost.Options{InProcess: p})
	p.leader = leader.New(leader.Options{
		Store: p.store, Log: p, Plugins: p.plugins, Clock: machine, Logger: s.logger, LongQueue: s.longQueue,
		Retention: leader.Retention{Jobs: s.retention, History: 1000 * time.Hour, HistorySize: 1 << 20},
	})
	go p.leader.Follow(p.life)
	synctest.Wait()
}

func (p *process) lead(term uint64) {
	var ctx context.Context
	ctx, p.resign = context.WithCancel(p.life)
	p.term = term
	p.leads.Store(true)
	synctest.Wait()
	go p.leader.Lead(ctx, term)
}

func (p *process) stepDown() {
	if !p.leads.Swap(false) {
		return
	}
	p.sim.note("%s steps down", p.server.name)
	// Its proposals fail before or after its loops are told, as raft leaves open.
	if p.sim.oneIn(2) {
		p.failProposals()
	}
	p.resign()
	p.failProposals()
}

func (p *process) failProposals() {
	for _, asked := range p.waiting {
		synctest.Wait()
		asked.respond(cluster.ErrOutcomeUnknown)
	}
	p.waiting = nil
	synctest.Wait()
}

func (p *process) kill() {
	p.leads.Store(false)
	p.exit()
	p.failProposals()
	p.plugins.Close()
}

// Allocator implements pluginhost.InProcess.
func (p *process) Allocator(string) allocator.Allocator { return plugin{process: p} }

// twoWeights has one that moves with time and one that moves with usage.
type twoWeights struct{}

func (twoWeights) Weight(name string, _ base.Config) (*weights.Client, error) {
	switch name {
	case "age":
		return weights.Open(weights.PerJob(func(_ weights.Instant, job weights.Job) weights.Answer {
			return weights.Answer{Curve: curve.Curve{{X: -job.Waited.Seconds(), Y: 0}, {X: 20 - job.Waited.Seconds(), Y: 1}}}
		}), "", weights.IgnoreMeta(), weights.IgnoreExpectedRunTime())
	case "usage":
		return weights.Open(weights.PerTenant(func(weights.Instant, weights.Tenant) weights.Answer {
			return weights.Answer{Curve: curve.Curve{{X: 0, Y: 1}, {X: 1, Y: 0}}}
		}), "")
	}
	return nil, fmt.Errorf("the simulation has no weight %q", name)
}
