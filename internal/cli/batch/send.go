package batch

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/lib/ctxtime"
)

const (
	// A request stays well within a server's limits, and is over soon enough for a progress bar.
	jobsPerRequest  = 2000
	bytesPerRequest = 3 << 20
	// probeJobs are offered to a queue that took none the last time.
	probeJobs = 16

	firstPause, longestPause = 100 * time.Millisecond, 2 * time.Second
	// answerPatience is how long a request may go unanswered before it is sent again.
	answerPatience = time.Minute
)

// Result is what became of the job on a line.
type Result struct {
	Line int
	api.DispatchResult
}

// Sender sends one request at a time, so that jobs of equal rank start in the file's order.
type Sender struct {
	Dispatch func(context.Context, []api.Dispatch) ([]api.DispatchResult, error)
	// Patience is how long to go on while no job is taken.
	Patience time.Duration
	// Report gets results in the file's order. An error ends the batch.
	Report func([]Result) error
	// Waiting is told the reason before each pause.
	Waiting func(error)
}

// Send returns nil once every job has a result. Otherwise those without one may or may not have arrived.
func (s *Sender) Send(ctx context.Context, jobs iter.Seq2[Job, error]) error {
	group, ctx := errgroup.WithContext(ctx)
	pieces := make(chan []Job)
	group.Go(func() error {
		defer close(pieces)
		return cut(ctx, jobs, pieces)
	})
	group.Go(func() error {
		for piece := range pieces {
			if err := s.deliver(ctx, piece); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

// cut reads the next request's jobs while the last is under way.
func cut(ctx context.Context, jobs iter.Seq2[Job, error], pieces chan<- []Job) error {
	var piece []Job
	var size int
	flush := func() error {
		select {
		case pieces <- piece:
			piece, size = make([]Job, 0, len(piece)), 0
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	for job, err := range jobs {
		needs := mostBytes(job.Dispatch)
		if err == nil && (len(piece) == jobsPerRequest || size+needs > bytesPerRequest) {
			err = flush()
		}
		if err != nil {
			return err
		}
		piece, size = append(piece, job), size+needs
	}
	return flush()
}

// mostBytes is the most that a job can take in JSON, where one byte may become \u003c.
func mostBytes(job api.Dispatch) int {
	text := len(job.IdempotencyToken) + len(job.IdPrefixTemplate)
	for key, value := range job.Meta {
		text += len(key) + len(value) + 1
	}
	return 100 + 6*text + 2*len(job.Payload)
}

// deliver offers jobs until each has a result. Their tokens make any repeat harmless.
func (s *Sender) deliver(ctx context.Context, jobs []Job) error {
	piece := newPiece(jobs)
	window, delay, lastTaken := len(jobs), firstPause, time.Now()
	for len(piece.open) > 0 {
		before := len(piece.open)
		obstacle := piece.offer(ctx, s.Dispatch, window)
		if taken := before - len(piece.open); taken > 0 {
			window, delay, lastTaken = max(probeJobs, 2*taken), firstPause, time.Now()
		} else {
			window = probeJobs
		}
		if err := s.Report(piece.settled()); err != nil {
			return err
		}
		if obstacle == nil {
			continue
		}
		if err := s.bear(ctx, obstacle, delay, time.Since(lastTaken)); err != nil {
			return errors.Join(err, s.Report(piece.stragglers()))
		}
		delay = min(2*delay, longestPause)
	}
	return nil
}

// bear pauses for an obstacle that may pass, and otherwise returns why the batch ends.
func (s *Sender) bear(ctx context.Context, obstacle error, delay, stalled time.Duration) error {
	refusal, refused := errors.AsType[*api.Error](obstacle)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case refused && !mayPass(refusal.StatusCode):
		return obstacle
	case stalled >= s.Patience:
		return fmt.Errorf("no job has been taken for %s: %v", s.Patience, obstacle)
	case refused:
		delay = max(delay, min(refusal.RetryAfter, s.Patience))
	}
	s.Waiting(obstacle)
	if !ctxtime.Sleep(ctx, delay) {
		return ctx.Err()
	}
	return nil
}

// mayPass holds for a limit, an election, and what a proxy says of a server that has died.
func mayPass(status int) bool {
	return status == http.StatusTooManyRequests || status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout
}
