// Package scoring puts a scheduler's questions to the weight plugins of its
// queue. Decisions wait only briefly for a weight: what it has not answered
// by then takes the least favourable factor until it has.
package scoring

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/leader/pluginhost"
	"github.com/usher/usher/internal/lib/wake"
	"github.com/usher/usher/plugins/base"
	"github.com/usher/usher/plugins/weights"
	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
)

// Panel is the running weights of one queue. Ask may be called on any
// goroutine, and the other methods on the scheduler's alone.
type Panel struct {
	// Thorough has Score wait for every answer, however long that takes.
	Thorough bool

	host    *pluginhost.Host
	queue   string
	config  *state.QueueConfig
	changed chan struct{}
	// members is replaced, never changed.
	members atomic.Pointer[map[string]*member]
	// leaving counts the members, and their calls, that have yet to end.
	leaving sync.WaitGroup
}

type member struct {
	*pluginhost.Weight
	plugin *state.Plugin
	// back is set when the plugin has come back or been replaced, until it is asked again.
	back      atomic.Bool
	dismissed chan struct{}
	// renewing has renewals take turns, so that a question that decisions wait for stands behind one call at most.
	renewing sync.Mutex

	// behind is set while it has postponed answers, and no decision waits for it.
	behind bool
	// catchingUp is set while it is asked about some of those. The answers arrive in late.
	catchingUp bool
	late       atomic.Pointer[lateAnswers]
}

// New returns a panel with no weights yet. The host lists its plugins under queue.
func New(host *pluginhost.Host, queue string) *Panel {
	p := &Panel{host: host, queue: queue, changed: make(chan struct{}, 1)}
	p.members.Store(&map[string]*member{})
	return p
}

// PluginConfig returns a plugin's block in the form that the plugin takes.
func PluginConfig(plugin *state.Plugin) base.Config {
	return base.Config{File: plugin.GetFile(), Line: int(plugin.GetLine()), Body: []byte(plugin.GetBody())}
}

// Configure launches the weights that are new or changed, keeps those that are
// not, and ends the rest, all in the background. Score calls it too.
func (p *Panel) Configure(queue *state.QueueConfig) {
	if queue == p.config {
		return
	}
	before, after := *p.members.Load(), map[string]*member{}
	for _, weight := range queue.GetWeights() {
		if m := before[weight.Name]; m != nil && config.SamePlugin(m.plugin, weight.Plugin) {
			after[weight.Name] = m
		} else {
			after[weight.Name] = p.launch(weight)
		}
	}
	p.config = queue
	p.members.Store(&after)
	for name, m := range before {
		if after[name] != m {
			close(m.dismissed)
		}
	}
}

func (p *Panel) launch(weight *state.Weight) *member {
	spec := pluginhost.WeightSpec{Queue: p.queue, Name: weight.Name, Plugin: weight.Plugin.GetName(), Config: PluginConfig(weight.Plugin)}
	m := &member{Weight: p.host.StartWeight(spec), plugin: weight.Plugin, dismissed: make(chan struct{})}
	p.leaving.Go(func() {
		defer m.Close()
		for {
			select {
			case <-m.dismissed:
				return
			case <-m.Changed():
			}
			m.back.Store(true)
			wake.Nudge(p.changed)
		}
	})
	return m
}

// Changed signals when there is news for Score: late answers, or a plugin that is back or has been replaced.
func (p *Panel) Changed() <-chan struct{} { return p.changed }

// Close returns once the panel's plugins are gone.
func (p *Panel) Close() {
	p.Configure(nil)
	p.leaving.Wait()
}

// follow brings the panel in step with the scheduler's config, and the scheduler with the plugins.
func (p *Panel) follow(ctx context.Context, s *scheduler.Scheduler) {
	p.Configure(s.Config())
	members := *p.members.Load()
	for _, weight := range p.config.Weights {
		m := members[weight.Name]
		_ = m.Ready(ctx) // The answers of a weight that is down say so.
		back := m.back.Swap(false)
		Declare(s, weight.Name, m.Scope(), m.FollowsExpectedRunTime())
		if back {
			s.Reask(weight.Name)
		}
	}
}

var scopes = map[weights.Scope]broker.Scope{weights.ScopeJob: broker.PerJob, weights.ScopeTenant: broker.PerTenant, weights.ScopeRunTime: broker.PerRunTime}

// Declare tells a scheduler what a weight has said of itself, if it has.
func Declare(s *scheduler.Scheduler, weight string, scope weights.Scope, follows bool) {
	if scope != weights.ScopeUnknown {
		s.SetScope(weight, scopes[scope])
		s.SetFollows(weight, follows)
	}
}
