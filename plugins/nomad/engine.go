package nomad

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/usher/usher/plugins/internal/ctxtime"
	"github.com/usher/usher/plugins/internal/tracking"
)

// Nomad allows 100 connections from one address, and all of a server's queues
// share that. Each holds these, and two more on which it waits for news.
const (
	maxCalls    = 4
	maxLogCalls = 3
)

const (
	callTimeout = time.Minute
	// blockFor is how long a blocking query may wait.
	blockFor = callTimeout / 2
)

// engine is the Nomad cluster.
type engine struct {
	client  *api.Client
	address string // For messages.
	calls   chan struct{}
}

// lane returns the same cluster, with room for so many calls of its own.
func (e *engine) lane(calls int) *engine {
	return &engine{client: e.client, address: e.address, calls: make(chan struct{}, calls)}
}

// call bounds how many requests run at once, and how long each takes.
func (e *engine) call(ctx context.Context, request func(context.Context) error) error {
	select {
	case e.calls <- struct{}{}:
		defer func() { <-e.calls }()
	case <-ctx.Done():
		return ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for failures := 0; ; failures++ {
		// Nomad says this before it has read the request, so any may be repeated.
		err := request(ctx)
		if statusOf(err) != http.StatusTooManyRequests {
			return err
		}
		e.client.Close() // Idle connections count too.
		if !ctxtime.Sleep(ctx, tracking.RetryDelay(failures)) {
			return err
		}
	}
}

// get makes a consistent read.
func get[T any](ctx context.Context, e *engine, path string, options api.QueryOptions) (result T, index uint64, err error) {
	err = e.call(ctx, func(ctx context.Context) error {
		meta, err := e.client.Raw().Query(path, &result, options.WithContext(ctx))
		if err == nil {
			index = meta.LastIndex
		}
		return err
	})
	return result, index, err
}

// jobRef names a job in Nomad.
type jobRef struct{ namespace, id string }

func (j jobRef) path() string            { return "/v1/job/" + url.PathEscape(j.id) }
func (j jobRef) query() api.QueryOptions { return api.QueryOptions{Namespace: j.namespace} }

func (j jobRef) write(ctx context.Context) *api.WriteOptions {
	return (&api.WriteOptions{Namespace: j.namespace}).WithContext(ctx)
}

var errClaimed = errors.New("the job exists")

// claim registers a job unless it exists, and returns its evaluation.
func (e *engine) claim(ctx context.Context, ref jobRef, job *api.Job) (evaluation string, err error) {
	err = e.call(ctx, func(ctx context.Context) error {
		reply, _, err := e.client.Jobs().RegisterOpts(job, &api.RegisterOptions{EnforceIndex: true}, ref.write(ctx))
		if err == nil {
			evaluation = reply.EvalID
		}
		return err
	})
	if err != nil && strings.Contains(err.Error(), api.RegisterEnforceIndexErrPrefix) {
		return "", errClaimed
	}
	return evaluation, err
}

// stop returns the evaluation that carries the stop out, if the job exists.
func (e *engine) stop(ctx context.Context, ref jobRef, purge bool) (evaluation string, err error) {
	err = e.call(ctx, func(ctx context.Context) (err error) {
		evaluation, _, err = e.client.Jobs().Deregister(ref.id, purge, ref.write(ctx))
		return err
	})
	if statusOf(err) == http.StatusNotFound {
		return "", nil
	}
	return evaluation, err
}

// awaitEvaluation returns once Nomad has dealt with an evaluation. It takes a
// job's evaluations one at a time, so no earlier one is still under way then.
func (e *engine) awaitEvaluation(ctx context.Context, ref jobRef, id string) error {
	options := api.QueryOptions{Namespace: ref.namespace, WaitTime: blockFor}
	for id != "" {
		evaluation, index, err := get[api.Evaluation](ctx, e, "/v1/evaluation/"+url.PathEscape(id), options)
		if err != nil || evaluation.Status != api.EvalStatusPending {
			return err
		}
		options.WaitIndex = index
	}
	return nil
}

// statusOf is 0 unless Nomad answered with an error.
func statusOf(err error) int {
	var reply api.UnexpectedResponseError
	if errors.As(err, &reply) {
		return reply.StatusCode()
	}
	return 0
}

// reason puts an error on one line, without the client's wrapping.
func reason(err error) string {
	var reply api.UnexpectedResponseError
	var request *url.Error
	text := err.Error()
	if errors.As(err, &reply) && reply.HasBody() {
		text = reply.Body()
	} else if errors.As(err, &request) {
		text = request.Err.Error()
	}
	return tracking.OneLine(text)
}
