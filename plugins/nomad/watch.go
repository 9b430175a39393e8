package nomad

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/hashicorp/nomad/api"
	"golang.org/x/sync/errgroup"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/ctxtime"
	"github.com/usher/usher/plugins/internal/tracking"
)

const (
	// silenceLimit is more than two of the event stream's heartbeats.
	silenceLimit = 75 * time.Second
	// eventBacklog is how many batches of events may arrive during a survey.
	eventBacklog = 4096
	pageSize     = 2000
)

// batch is one line of the event stream. A heartbeat is empty.
type batch struct {
	Index  uint64
	Events []struct {
		Type    string
		Payload struct {
			Allocation *alloc
			Node       *api.Node
			Evaluation *api.Evaluation
			Job        struct{ Namespace, ID string }
			Deleted    bool
		}
	}
}

// watch follows Nomad through its outages. It gives up only if the token is
// refused, so that a new launch reads it again.
func (s *session) watch(ctx context.Context) error {
	for failures, told := 0, ""; ; failures++ {
		err := s.follow(ctx, func() { failures, told = 0, "" })
		if statusOf(err) == http.StatusForbidden {
			return fmt.Errorf("the token was refused by Nomad at %s (%s). Set token_file or NOMAD_TOKEN to one that may read "+
				"nodes and every namespace's jobs, and submit jobs", s.engine.address, reason(err))
		}
		// A stream may end for many reasons. It is an outage if no new one opens.
		if outage := fmt.Sprintf("Nomad at %s is unavailable: %s", s.engine.address, reason(err)); failures > 0 && outage != told {
			told = outage
			s.outbox.Add(&allocator.Report{Outage: &outage})
		}
		if !ctxtime.Sleep(ctx, tracking.RetryDelay(failures)) {
			return ctx.Err()
		}
	}
}

// follow subscribes before it surveys, so that no change falls between the two.
func (s *session) follow(ctx context.Context, connected func()) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(silenceLimit, func() { cancel(errors.New("its event stream fell silent")) })
	defer silence.Stop()
	_, namespaces, err := get[json.RawMessage](ctx, s.engine, namespacesPath, api.QueryOptions{})
	if err != nil {
		return err
	}
	go func() { cancel(s.engine.lane(1).awaitNamespaces(ctx, namespaces)) }()
	stream, err := s.engine.client.Raw().Response("/v1/event/stream?topic=Allocation&topic=Node&topic=Evaluation&topic=Job",
		(&api.QueryOptions{Namespace: api.AllNamespacesNamespace}).WithContext(ctx))
	if err != nil {
		return err
	}
	batches := make(chan batch, eventBacklog)
	go func() {
		defer stream.Close()
		cancel(readEvents(ctx, stream, batches, silence))
	}()

	nodes, nodesIndex, err := s.engine.nodes(ctx, s.config.NodePool)
	if err != nil {
		return err
	}
	allocs, allocsIndex, err := s.engine.liveAllocs(ctx)
	if err != nil {
		return err
	}
	s.resume(nodes, allocs)
	connected()
	for {
		select {
		case events := <-batches:
			s.apply(events, events.Index > nodesIndex, events.Index > allocsIndex)
		case <-s.doubt:
			// An agent that has lost its leader keeps the stream open.
			if _, _, err := get[json.RawMessage](ctx, s.engine, "/v1/nodes?per_page=1", api.QueryOptions{}); err != nil {
				return err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

const namespacesPath = "/v1/namespaces?per_page=1"

// awaitNamespaces returns once the namespaces have changed since an index. A
// stream covers only those that existed when it began.
func (e *engine) awaitNamespaces(ctx context.Context, since uint64) error {
	for {
		_, index, err := get[json.RawMessage](ctx, e, namespacesPath, api.QueryOptions{WaitIndex: since, WaitTime: blockFor})
		if err != nil {
			return err
		} else if index != since {
			return errors.New("its namespaces have changed")
		}
	}
}

// readEvents decodes the stream itself: Nomad's client hides the heartbeats,
// and decodes each event twice.
func readEvents(ctx context.Context, stream io.Reader, batches chan<- batch, silence *time.Timer) error {
	for decoder := json.NewDecoder(stream); ; {
		var events batch
		if err := decoder.Decode(&events); err != nil {
			return fmt.Errorf("reading its event stream: %w", err)
		}
		silence.Reset(silenceLimit)
		select {
		case batches <- events:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// list reads every page, and returns the index of the first.
func list[T any](ctx context.Context, e *engine, path string, options api.QueryOptions) (all []T, index uint64, err error) {
	options.PerPage = pageSize
	for {
		var page []T
		var meta *api.QueryMeta
		err := e.call(ctx, func(ctx context.Context) (err error) {
			meta, err = e.client.Raw().Query(path, &page, options.WithContext(ctx))
			return err
		})
		if err != nil {
			return nil, 0, err
		}
		if options.NextToken == "" {
			index = meta.LastIndex
		}
		if all, options.NextToken = append(all, page...), meta.NextToken; meta.NextToken == "" {
			return all, index, nil
		}
	}
}

// nodes reads the pool's ready nodes one by one, since the list has no meta.
func (e *engine) nodes(ctx context.Context, pool string) ([]*api.Node, uint64, error) {
	stubs, index, err := list[api.NodeListStub](ctx, e, "/v1/nodes", api.QueryOptions{})
	if err != nil {
		return nil, 0, err
	}
	nodes := make([]*api.Node, len(stubs))
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(maxCalls)
	for i, stub := range stubs {
		if stub.Status == api.NodeStatusReady && inPool(pool, stub.NodePool) {
			readers.Go(func() (err error) {
				if nodes[i], _, err = get[*api.Node](ctx, e, "/v1/node/"+url.PathEscape(stub.ID), api.QueryOptions{}); statusOf(err) == http.StatusNotFound {
					return nil
				}
				return err
			})
		}
	}
	err = readers.Wait()
	return slices.DeleteFunc(nodes, func(node *api.Node) bool { return node == nil }), index, err
}

func (e *engine) liveAllocs(ctx context.Context) ([]*alloc, uint64, error) {
	return list[*alloc](ctx, e, "/v1/allocations?resources=true&task_states=false", api.QueryOptions{
		Namespace: api.AllNamespacesNamespace,
		Filter:    `ClientStatus != "complete" and ClientStatus != "failed" and ClientStatus != "lost"`,
	})
}
