package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/hashicorp/go-hclog"

	"github.com/usher/usher/internal/agent/audit"
	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/internal/leader/pluginhost"
	"github.com/usher/usher/internal/lib/ctxtime"
	"github.com/usher/usher/state"
)

const builtInSource = "the built-in default"

// fileQueues brings the queues of this server's config file into the state,
// without undoing what anyone else has done to them.
type fileQueues struct {
	audit *audit.Log
	store *state.Store
	// submit commits on the leader, whichever server that is.
	submit func(context.Context, *state.Command) (*state.Result, error)
	logger hclog.Logger
	// sharesTasks is whether any leader could adopt the tasks of the default queue.
	sharesTasks bool

	// applying is held for as long as a queue takes to rank, so a reload must not need it.
	applying sync.Mutex
	ledger   *ledger
	// wanted is the latest config that was accepted.
	wanted atomic.Pointer[config.Config]
}

// accept has the plugins check each queue that has changed in the file. One
// that has not is left alone, so that a broken plugin cannot stop a restart.
func (f *fileQueues) accept(ctx context.Context, host *pluginhost.Host, settings *config.Config) error {
	var faults []error
	for _, queue := range settings.Queues {
		if f.ledger.digest(queue.Name) != config.Digest(queue) {
			faults = append(faults, leader.CheckPlugins(ctx, host, queue)...)
		}
	}
	if faults == nil {
		f.wanted.Store(settings)
	}
	return errors.Join(faults...)
}

// applyEventually waits for as long as it takes the cluster to have a leader.
// first, unless it is nil, must have room for the outcome of the first try.
func (f *fileQueues) applyEventually(ctx context.Context, first chan<- error) {
	for {
		err := f.apply(ctx)
		if first != nil {
			first <- err
			first = nil
		}
		if refused(err) {
			f.logger.Error("a queue of the config file was refused", "error", err)
		}
		if err == nil || refused(err) {
			return
		}
		f.logger.Debug("the config file's queues wait for a leader", "error", err)
		if !ctxtime.Sleep(ctx, 100*time.Millisecond) {
			return
		}
	}
}

func refused(err error) bool {
	return errors.Is(err, state.ErrInvalid) || errors.Is(err, state.ErrConflict)
}

func (f *fileQueues) apply(ctx context.Context) error {
	f.applying.Lock()
	defer f.applying.Unlock()
	view, err := f.catchUp(ctx)
	if err != nil {
		return err
	}
	wanted := f.wanted.Load()
	queues, sources := wanted.Queues, wanted.Sources
	if len(queues) == 0 && !leader.HasQueues(view) {
		if !f.sharesTasks {
			f.logger.Warn("jobs are refused, since " + leader.NoQueueAdvice)
			return nil
		}
		queues = []*state.QueueConfig{config.ForServer(config.DefaultQueue())}
	}
	var refusals []error
	for _, queue := range queues {
		source := builtInSource
		if place, declared := sources[queue.Name]; declared {
			source = fmt.Sprintf("%s on server %s", place, wanted.Name)
		}
		if err := f.applyQueue(ctx, queue, source); refused(err) {
			refusals = append(refusals, err)
		} else if err != nil {
			return err
		}
	}
	if err := f.noteDropped(queues); err != nil {
		return err
	}
	return errors.Join(refusals...)
}

func (f *fileQueues) applyQueue(ctx context.Context, queue *state.QueueConfig, source string) error {
	live := f.store.View().Queue(queue.Name)
	var inForce string
	if live != nil {
		inForce = config.Digest(live.Config)
	}
	inFile, applied := config.Digest(queue), f.ledger.Applied[queue.Name]
	switch {
	case inFile == inForce:
		return f.ledger.record(queue.Name, inFile)
	case live == nil && inFile == applied:
		f.logger.Warn(`a queue of the config file has been deleted, and stays so: "usher queue apply FILE" brings it back`, "queue", queue.Name)
		return nil
	case live != nil && inForce != applied && live.Source != builtInSource:
		f.logger.Warn(`a queue of the config file is not applied, because the one in force came from elsewhere: "usher queue apply FILE" overrules that`,
			"queue", queue.Name, "version", live.Version, "source", live.Source)
		return nil
	}

	apply := &state.ApplyQueue{Config: queue, Source: source, CheckVersion: new(live.GetVersion())}
	result, err := f.submit(ctx, &state.Command{Format: queue.Format(), RequestId: uuid.NewString(), Action: &state.Command_ApplyQueue{ApplyQueue: apply}})
	if errors.Is(err, state.ErrConflict) {
		// Servers that start together race to apply the same file.
		if view, err := f.catchUp(ctx); err != nil {
			return err
		} else if view.Queue(queue.Name).GetVersion() != live.GetVersion() {
			return f.applyQueue(ctx, queue, source)
		}
	}
	if err != nil {
		return err
	}
	f.logger.Info("queue applied", "queue", queue.Name, "version", result.Version, "source", source)
	f.audit.Write(audit.Entry{Action: "queue.apply", Queue: queue.Name, Detail: fmt.Sprintf("version %d from %s", result.Version, source)})
	if source != builtInSource {
		for _, warning := range config.Warnings(queue) {
			f.logger.Warn(warning)
		}
	}
	return f.ledger.record(queue.Name, inFile)
}

// noteDropped warns of the queues that have left the file. Deleting one takes a person.
func (f *fileQueues) noteDropped(declared []*state.QueueConfig) error {
	builtIn := config.Digest(config.ForServer(config.DefaultQueue()))
	for _, name := range slices.Sorted(maps.Keys(f.ledger.Applied)) {
		switch {
		case slices.ContainsFunc(declared, func(queue *state.QueueConfig) bool { return queue.Name == name }):
		case f.store.View().Queue(name) == nil:
			if err := f.ledger.record(name, ""); err != nil {
				return err
			}
		case f.ledger.Applied[name] != builtIn:
			f.logger.Warn(`a queue has left the config file and runs on: "usher queue delete" removes it`, "queue", name)
		}
	}
	return nil
}

// catchUp returns a state with all that the leader had committed when it was
// called, by waiting for an entry of its own, which changes nothing.
func (f *fileQueues) catchUp(ctx context.Context) (*state.View, error) {
	result, err := f.submit(ctx, &state.Command{Action: &state.Command_SetIdentity{SetIdentity: &state.SetIdentity{}}})
	if err != nil {
		return nil, err
	}
	for {
		view := f.store.View()
		if view.Header().Index >= result.Index {
			return view, nil
		}
		select {
		case <-view.Outdated():
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
