package pluginhost

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/usher/usher/plugins/weights"
)

// A batch holds up to maxBatchLength jobs, and ends once it passes maxBatchBytes.
// For a plugin too slow for that, the length shrinks as far as minBatchLength.
const (
	maxBatchLength = 1024
	minBatchLength = 16
	maxBatchBytes  = 1 << 20
)

var errSlow = errors.New("the plugin did not answer")

// ScoreJobs always returns an answer for each job, with either an error or a
// valid curve within 0 and 1. Its own error is the failure that cut scoring
// short, if any. It waits for the first launch, and fails at once while the
// plugin is down.
func (w *Weight) ScoreJobs(ctx context.Context, now weights.Instant, jobs []weights.Job) ([]weights.Answer, error) {
	return score(ctx, w, question[weights.Job]{weights.ScopeJob, jobBytes, (*weights.Client).ScoreJobs}, now, jobs)
}

// ScoreTenants is like ScoreJobs.
func (w *Weight) ScoreTenants(ctx context.Context, now weights.Instant, tenants []weights.Tenant) ([]weights.Answer, error) {
	bytes := func(tenant *weights.Tenant, _ bool) int { return len(tenant.Name) }
	return score(ctx, w, question[weights.Tenant]{weights.ScopeTenant, bytes, (*weights.Client).ScoreTenants}, now, tenants)
}

// question is how to ask about jobs, or about tenants.
type question[T any] struct {
	scope weights.Scope
	bytes func(item *T, withMeta bool) int
	ask   func(*weights.Client, context.Context, weights.Instant, []T) ([]weights.Answer, error)
}

// jobBytes is a little over a job's size on the wire.
func jobBytes(job *weights.Job, withMeta bool) int {
	n := 64 + len(job.ID) + len(job.Namespace) + len(job.Tenant)
	if withMeta {
		for key, value := range job.Meta {
			n += 12 + len(key) + len(value)
		}
	}
	return n
}

func score[T any](ctx context.Context, w *Weight, q question[T], now weights.Instant, items []T) ([]weights.Answer, error) {
	var answers []weights.Answer
	err := w.Ready(ctx)
	for err == nil && len(answers) < len(items) {
		var batch []weights.Answer
		if batch, err = scoreBatch(ctx, w, q, now, items[len(answers):]); len(batch) == len(items) {
			return batch, err
		}
		answers = append(answers, batch...)
	}
	for len(answers) < len(items) {
		answers = append(answers, weights.Answer{Err: err})
	}
	return answers, err
}

// scoreBatch asks about as many of the first items as make a batch.
func scoreBatch[T any](ctx context.Context, w *Weight, q question[T], now weights.Instant, items []T) ([]weights.Answer, error) {
	w.turn.Lock()
	defer w.turn.Unlock()
	in, err := w.serving()
	if err != nil {
		return nil, err
	}
	if in.client.Scope != q.scope {
		return nil, fmt.Errorf("the plugin scores %ss, not %ss", in.client.Scope, q.scope)
	}
	n := 0
	for bytes := 0; n < min(len(items), w.batchLimit) && bytes < maxBatchBytes; n++ {
		bytes += q.bytes(&items[n], in.client.NeedsMeta)
	}

	began := time.Now()
	answers, err := in.call(ctx, w.host.callTimeout, func(ctx context.Context) ([]weights.Answer, error) {
		return q.ask(in.client, ctx, now, items[:n])
	})
	if err != nil {
		if ctx.Err() == nil {
			w.fail(in, err)
		}
		return nil, err
	}
	w.member.answered(began)
	switch took := time.Since(began); {
	case took > w.host.callTimeout/2:
		w.batchLimit = max(w.batchLimit/2, minBatchLength)
	case took < w.host.callTimeout/8 && n == w.batchLimit:
		w.batchLimit = min(2*w.batchLimit, maxBatchLength)
	}
	w.review(answers)
	return answers, nil
}

// fail takes the weight down at once, without waiting for the supervisor to see the exit.
func (w *Weight) fail(in *weightInstance, cause error) {
	if errors.Is(cause, errSlow) {
		w.batchLimit = max(w.batchLimit/4, minBatchLength)
	}
	w.mu.Lock()
	if w.current == in {
		w.fault = cause
	}
	w.mu.Unlock()
	in.kill(cause)
}

// review tidies the plugin's words, and has unusable curves asked for again.
// They do not take the weight down: one user's odd job may be all that is wrong.
func (w *Weight) review(answers []weights.Answer) {
	var retry time.Duration
	noted := false
	for i := range answers {
		answer := &answers[i]
		tidy(answer)
		switch {
		case errors.Is(answer.Err, weights.ErrInvalidCurve):
			if retry == 0 {
				retry = w.member.degrade(answer.Err)
			}
			answer.AskAgain, noted = retry, true
		case answer.Err != nil && !noted:
			w.member.note(answer.Err)
			noted = true
		}
	}
}

func tidy(answer *weights.Answer) {
	answer.Reason = oneLine(answer.Reason, maxTextBytes)
	if answer.Err != nil && !errors.Is(answer.Err, weights.ErrInvalidCurve) {
		answer.Err = errors.New(oneLine(answer.Err.Error(), maxTextBytes))
	}
}

// call runs one request under a deadline, and names the cause if it fails.
func (in *weightInstance) call(ctx context.Context, timeout time.Duration, ask func(context.Context) ([]weights.Answer, error)) ([]weights.Answer, error) {
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	answers, err := ask(bounded)
	switch {
	case err == nil:
		return answers, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case bounded.Err() != nil || status.Code(err) == codes.DeadlineExceeded:
		return nil, fmt.Errorf("%w within %s", errSlow, timeout)
	case status.Code(err) == codes.Canceled: // Its exit closed the connection.
		err = status.Error(codes.Unavailable, status.Convert(err).Message())
	}
	return nil, in.explain(err)
}

// ask makes one call about jobs, or about their tenants if that is the plugin's scope.
func (in *weightInstance) ask(ctx context.Context, timeout time.Duration, now weights.Instant, jobs []weights.Job) ([]weights.Answer, error) {
	return in.call(ctx, timeout, func(ctx context.Context) ([]weights.Answer, error) {
		if in.client.Scope == weights.ScopeJob {
			return in.client.ScoreJobs(ctx, now, jobs)
		}
		tenants := make([]weights.Tenant, len(jobs))
		for i, job := range jobs {
			tenants[i].Name = job.Tenant
		}
		return in.client.ScoreTenants(ctx, now, tenants)
	})
}
