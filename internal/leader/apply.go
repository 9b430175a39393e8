package leader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/cluster"
	"github.com/usher/usher/internal/leader/pluginhost"
	"github.com/usher/usher/internal/leader/scoring"
	"github.com/usher/usher/state"
)

// QueueChange asks for queues to be created or reconfigured.
type QueueChange struct {
	// Configs without an allocator get the local one.
	Configs []*state.QueueConfig
	// Source says where they came from, in words for the user.
	Source string
	// CopiedFrom has the versions that some of them were edited from, and Author is who applies them.
	CopiedFrom map[string]uint64
	Author     string
	// Force accepts a plugin that this or another server has yet to install.
	Force     bool
	RequestID string
}

// lineage names one person's copy of one version of a queue, or is empty for a config that is no copy.
func (c QueueChange) lineage(queue string) string {
	version, copied := c.CopiedFrom[queue]
	if !copied {
		return ""
	}
	return fmt.Sprintf("%d %q %q", version, c.Author, c.Source)
}

// CheckFresh refuses a copy that would undo changes made since it was taken. Its own earlier edits do not count.
func (c QueueChange) CheckFresh(view *state.View) error {
	for _, queue := range c.Configs {
		live := view.Queue(queue.Name)
		version, copied := c.CopiedFrom[queue.Name]
		if !copied || live == nil || live.Version == version || live.Lineage == c.lineage(queue.Name) {
			continue
		}
		if changes := config.Changes(live.Config, config.ForServer(queue)); len(changes) > 0 {
			return refuse(state.ErrConflict, "the file was copied from version %d of queue %q, which is now at version %d (%s), and applying it would change:\n  %s\n"+
				"Make your edits again on what \"usher queue show\" prints, or remove the line \"# Copied from ...\" to overrule the later changes",
				version, queue.Name, live.Version, live.Source, strings.Join(changes[:min(len(changes), 20)], "\n  "))
		}
	}
	return nil
}

// Applied is what became of one queue.
type Applied struct {
	Name    string
	Version uint64
	// Changed is false if the queue had that config already.
	Changed bool
}

// ApplyQueues has every plugin check its config, and changes no queue unless
// all pass. The error then holds every fault, one to a line.
func (s *Server) ApplyQueues(ctx context.Context, change QueueChange) ([]Applied, error) {
	l, err := s.leadership(ctx)
	if err != nil {
		return nil, err
	}
	view := s.store.View()
	if err := change.CheckFresh(view); err != nil {
		return nil, err
	}
	configs := make([]*state.QueueConfig, len(change.Configs))
	for i, queue := range change.Configs {
		configs[i] = config.ForServer(queue)
	}
	if err := l.vet(ctx, configs, change.Force); err != nil {
		return nil, err
	}
	var applied []Applied
	for _, queue := range configs {
		one, err := l.applyQueue(ctx, queue, change, view.Queue(queue.Name).GetVersion())
		if err != nil {
			return applied, err
		}
		applied = append(applied, one)
	}
	return applied, nil
}

func (l *leadership) applyQueue(ctx context.Context, queue *state.QueueConfig, change QueueChange, checked uint64) (Applied, error) {
	live := l.store.View().Queue(queue.Name)
	if live != nil && config.Digest(live.Config) == config.Digest(queue) {
		return Applied{Name: queue.Name, Version: live.Version}, nil
	}
	apply := &state.ApplyQueue{Config: queue, Source: change.Source, Lineage: change.lineage(queue.Name)}
	if apply.Lineage != "" {
		apply.CheckVersion = &checked
	}
	command := &state.Command{Format: queue.Format(), Action: &state.Command_ApplyQueue{ApplyQueue: apply}}
	if change.RequestID != "" {
		command.RequestId = change.RequestID + "/" + queue.Name
	}
	result, err := l.commitConfig(ctx, command)
	if err != nil {
		return Applied{}, err
	}
	l.logger.Info("queue applied", "queue", queue.Name, "version", result.Version, "source", change.Source)
	return Applied{Name: queue.Name, Version: result.Version, Changed: true}, nil
}

// commitQueue counts again, since another queue may have been made while this one was vetted. tenants may be nil.
func (l *leadership) commitQueue(ctx context.Context, command *state.Command, tenants *census) (*state.Result, error) {
	l.applying.Lock()
	defer l.applying.Unlock()
	if err := l.checkQueueCount(command.GetApplyQueue().GetConfig()); err != nil {
		return nil, err
	}
	if tenants != nil {
		return l.commitCounted(ctx, command, tenants)
	}
	return l.commit(ctx, command)
}

// checkQueueCount never stands in the way of changing a queue that exists.
func (l *leadership) checkQueueCount(queues ...*state.QueueConfig) error {
	view := l.store.View()
	added := slices.DeleteFunc(slices.Clone(queues), func(queue *state.QueueConfig) bool { return view.Queue(queue.Name) != nil })
	most, total := l.options.MaxQueues, len(slices.Collect(view.Queues()))+len(added)
	if most == 0 || len(added) == 0 || total <= most {
		return nil
	}
	return refuse(state.ErrConflict, "with queue %q the cluster would have %d, and its max_queues is %d: delete a queue, let teams share one as tenants, or raise the limit",
		added[len(added)-1].Name, total, most)
}

func (l *leadership) vet(ctx context.Context, queues []*state.QueueConfig, force bool) error {
	if err := l.checkQueueCount(queues...); err != nil {
		return err
	}
	var faults []error
	for _, queue := range queues {
		found := slices.DeleteFunc(CheckPlugins(ctx, l.options.Plugins, queue), func(fault error) bool {
			return force && errors.Is(fault, pluginhost.ErrNotInstalled)
		})
		if !force {
			found = append(found, l.checkReceiversOf(queue)...)
		}
		if len(found) == 0 && l.options.Vet != nil {
			found = append(found, l.options.Vet(ctx, queue, force))
		}
		faults = append(faults, found...)
	}
	// A check that was cut short is no verdict on the config.
	if ctx.Err() != nil || closed(l.ended) {
		return cmp.Or(ctx.Err(), cluster.ErrNotLeader)
	} else if err := errors.Join(faults...); err != nil {
		return invalid(err)
	}
	for _, queue := range queues {
		if err := l.dryRunAllocator(queue); err != nil {
			return err
		}
	}
	return nil
}

// dryRunAllocator finds out whether the state would refuse the queue another
// allocator, while the queues before it are still unchanged.
func (l *leadership) dryRunAllocator(queue *state.QueueConfig) error {
	live := l.store.View().Queue(queue.Name)
	if live == nil || live.Config.Allocator.GetName() == queue.Allocator.GetName() {
		return nil
	}
	trial := proto.CloneOf(live.Config) // Other changes could cost a pass over every job.
	trial.Allocator = queue.Allocator
	_, _, _, err := l.store.DryRun(&state.Command{Action: &state.Command_ApplyQueue{ApplyQueue: &state.ApplyQueue{Config: trial}}})
	return err
}

// checksAtOnce bounds the processes that one config can have launched together.
const checksAtOnce = 8

// CheckPlugins has a queue's allocator and each of its weights check its block,
// and returns their refusals.
func CheckPlugins(ctx context.Context, host *pluginhost.Host, queue *state.QueueConfig) []error {
	faults := make([]error, 1+len(queue.Weights))
	var checks errgroup.Group
	checks.SetLimit(checksAtOnce)
	checks.Go(func() error {
		_, faults[0] = host.CheckAllocator(ctx, queue.Allocator.GetName(), scoring.PluginConfig(queue.Allocator))
		return nil
	})
	for i, weight := range queue.Weights {
		checks.Go(func() error {
			_, faults[1+i] = host.CheckWeight(ctx, weight.Plugin.GetName(), scoring.PluginConfig(weight.Plugin))
			return nil
		})
	}
	_ = checks.Wait() // Each keeps its own fault, since all are wanted.
	return slices.DeleteFunc(faults, func(fault error) bool { return fault == nil })
}

// Submit commits a command that a follower has sent. A queue's config is checked first.
func (s *Server) Submit(ctx context.Context, command *state.Command) (*state.Result, error) {
	l, err := s.leadership(ctx)
	if err != nil {
		return nil, err
	}
	if queue := command.GetApplyQueue().GetConfig(); queue != nil {
		if err := l.vet(ctx, []*state.QueueConfig{queue}, false); err != nil {
			return nil, err
		}
		return l.commitConfig(ctx, command)
	}
	return l.commit(ctx, command)
}
