package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/leader/pluginhost"
	"github.com/usher/usher/internal/simulator/trace"
	"github.com/usher/usher/plugins/base"
	"github.com/usher/usher/state"
)

// timeless lists the built-in weights whose answer for a new job depends on
// neither the instant, the job's ID nor what has been learned.
var timeless = []string{"age", "usage", "runtime", "size", "time_limit", "meta"}

// Weights runs the weight plugins for any number of replays of one workload, at
// once or in turn. Replays whose queues differ only in how much each weight
// counts, or in the queue's own settings, share its process and its answers.
type Weights struct {
	// Keep trades memory for calls: the answers of plugins that cannot be asked ahead are kept for the next replay.
	Keep bool

	host     *pluginhost.Host
	workload *Workload
	// askAhead names the timeless plugins that nothing in plugin_dir replaces.
	askAhead map[string]bool
	// kindOf maps each job to a place in examples, which has one job of each
	// kind that a timeless weight can tell apart.
	kindOf   []int32
	examples []int

	mu      sync.Mutex
	sources map[string]*source
}

// NewWeights launches nothing yet. The caller must Close it.
func NewWeights(workload *Workload, options pluginhost.Options) *Weights {
	w := &Weights{host: pluginhost.New(options), workload: workload, askAhead: map[string]bool{}, sources: map[string]*source{}}
	for _, plugin := range w.host.Installed() {
		if plugin.Kind == string(base.Weight) {
			w.askAhead[plugin.Name] = plugin.Path == "" && slices.Contains(timeless, plugin.Name)
		}
	}
	kinds := map[trace.Job]int32{}
	w.kindOf = make([]int32, len(workload.Jobs))
	for i, job := range workload.Jobs {
		// The tenant stays: it is one of the meta keys that a weight may read.
		job.ID, job.Submit, job.Run, job.Owner = "", 0, 0, 0
		kind, known := kinds[job]
		if !known {
			kind = int32(len(w.examples))
			kinds[job], w.examples = kind, append(w.examples, i)
		}
		w.kindOf[i] = kind
	}
	return w
}

// Close returns once the plugins are gone.
func (w *Weights) Close() { w.host.Close() }

// sourcesOf returns a source for each of the queue's weights, by name.
func (w *Weights) sourcesOf(ctx context.Context, queue *state.QueueConfig, tenancy Tenancy) (map[string]*source, error) {
	sources, faults := map[string]*source{}, make([]error, len(queue.Weights))
	var opening sync.WaitGroup
	for i, weight := range queue.Weights {
		s := w.source(queue, tenancy, weight.Plugin)
		sources[weight.Name] = s
		opening.Go(func() {
			s.opened.Do(func() { s.fault = s.open(ctx, queue, weight) })
			if s.fault != nil {
				faults[i] = fmt.Errorf("weight %q: %w", weight.Name, s.fault)
			}
		})
	}
	opening.Wait()
	return sources, errors.Join(faults...)
}

func (w *Weights) source(queue *state.QueueConfig, tenancy Tenancy, plugin *state.Plugin) *source {
	// These are the settings that change what a plugin is told of a job.
	key := config.Digest(&state.QueueConfig{
		TenantMetaKey: queue.TenantMetaKey, SharedTenant: queue.SharedTenant, FoldUnlisted: queue.FoldUnlisted,
		Tenants: queue.Tenants, TenantDefaults: queue.TenantDefaults, MaxPriority: queue.MaxPriority,
		DefaultTimeLimitMs: queue.DefaultTimeLimitMs, MaxTimeLimitMs: queue.MaxTimeLimitMs,
		Prices: queue.Prices, Weights: []*state.Weight{{Plugin: plugin}},
	}) + strconv.FormatBool(tenancy.accounts != nil)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.sources[key] == nil {
		w.sources[key] = &source{Weights: w, tenancy: tenancy}
	}
	return w.sources[key]
}
