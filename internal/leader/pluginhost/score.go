package pluginhost

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/usher/usher/plugins/weights"
)

// A batch holds up to maxBatchLength jobs, and ends once it passes maxBatchBytes.
// Batches start at one job, and grow for as long as the plugin keeps up.
const (
	maxBatchLength = 1024
	maxBatchBytes  = 1 << 20
)

var errSlow = errors.New("the plugin did not answer")

// ScoreJobs always returns an answer for each job, with either an error or a
// valid curve within 0 and 1. Its own error is the failure that cut scoring
// short, if any. It waits for the first launch, and fails at once while the
// plugin is down. A job that the plugin cannot get past costs the others nothing but time.
func (w *Weight) ScoreJobs(ctx context.Context, now weights.Instant, jobs []weights.Job) ([]weights.Answer, error) {
	return gather(w.AskJobs(ctx, now, jobs))
}

// ScoreTenants is like ScoreJobs.
func (w *Weight) ScoreTenants(ctx context.Context, now weights.Instant, tenants []weights.Tenant) ([]weights.Answer, error) {
	return gather(w.AskTenants(ctx, now, tenants))
}

// AskJobs is ScoreJobs call by call. Each yields the next answers, or none if it must be repeated.
func (w *Weight) AskJobs(ctx context.Context, now weights.Instant, jobs []weights.Job) iter.Seq2[[]weights.Answer, error] {
	subject := func(job *weights.Job) Subject { return Subject{Namespace: job.Namespace, Job: job.ID} }
	return score(ctx, w, question[weights.Job]{weights.ScopeJob, jobBytes, subject, (*weights.Client).ScoreJobs}, now, jobs)
}

// AskTenants is like AskJobs.
func (w *Weight) AskTenants(ctx context.Context, now weights.Instant, tenants []weights.Tenant) iter.Seq2[[]weights.Answer, error] {
	subject := func(tenant *weights.Tenant) Subject { return Subject{Tenant: tenant.Name} }
	return score(ctx, w, question[weights.Tenant]{weights.ScopeTenant, tenantBytes, subject, (*weights.Client).ScoreTenants}, now, tenants)
}

func tenantBytes(tenant *weights.Tenant, _ bool) int {
	size := len(tenant.Name)
	if tenant.Policy == nil {
		return size
	}
	for _, name := range tenant.Path {
		size += len(name)
	}
	for _, amounts := range []map[string]float64{tenant.Quota, tenant.Guarantee, tenant.Budget, tenant.BudgetLeft} {
		for name := range amounts {
			size += len(name) + 16
		}
	}
	return size
}

func gather(calls iter.Seq2[[]weights.Answer, error]) (answers []weights.Answer, err error) {
	for given, failure := range calls {
		answers, err = append(answers, given...), failure
	}
	return answers, err
}

// question is how to ask about jobs, or about tenants.
type question[T any] struct {
	scope   weights.Scope
	bytes   func(item *T, withMeta bool) int
	subject func(item *T) Subject
	ask     func(*weights.Client, context.Context, weights.Instant, []T) ([]weights.Answer, error)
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

func score[T any](ctx context.Context, w *Weight, q question[T], now weights.Instant, items []T) iter.Seq2[[]weights.Answer, error] {
	return func(yield func([]weights.Answer, error) bool) {
		for rest := items; len(rest) > 0; {
			answers, err := scoreBatch(ctx, w, q, now, rest)
			if err != nil {
				answers = slices.Repeat([]weights.Answer{{Err: err}}, len(rest))
			}
			if rest = rest[len(answers):]; !yield(answers, err) {
				return
			}
		}
	}
}

// scoreBatch asks about as many of the first items as make a batch. It fails only if the weight is down.
func scoreBatch[T any](ctx context.Context, w *Weight, q question[T], now weights.Instant, items []T) ([]weights.Answer, error) {
	in, err := w.takeTurn(ctx)
	if err != nil {
		return nil, err
	}
	defer w.turn.Unlock()
	if (in.client.Scope == weights.ScopeJob) != (q.scope == weights.ScopeJob) {
		return nil, fmt.Errorf("the plugin scores %ss, not %ss", in.client.Scope, q.scope)
	}
	subject := func(i int) Subject { return q.subject(&items[i]) }
	n, limit := 0, w.member.suspects.leading(min(len(items), w.batchLimit), subject)
	for bytes := 0; n < limit && bytes < maxBatchBytes; n++ {
		bytes += q.bytes(&items[n], in.client.NeedsMeta)
	}

	began := time.Now()
	answers, err := in.call(ctx, w.host.callTimeout, func(ctx context.Context) ([]weights.Answer, error) {
		return q.ask(in.client, ctx, now, items[:n])
	})
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	w.pace(n, time.Since(began))
	if err != nil {
		return w.fail(in, n, subject, err), nil
	}
	w.member.answered(began)
	w.member.suspects.clear(subject(0))
	w.review(answers)
	return answers, nil
}

// pace keeps batches as large as the plugin can answer well within its deadline.
func (w *Weight) pace(n int, took time.Duration) {
	switch third := w.host.callTimeout / 3; {
	case took > 2*third && n > 1:
		w.batchLimit = n / 2
	case took < third && n == w.batchLimit:
		w.batchLimit = min(2*n, maxBatchLength)
	}
}

// fail has the plugin relaunched after a call about n subjects. It returns an answer if that has found the cause.
func (w *Weight) fail(in *weightInstance, n int, subject func(int) Subject, cause error) (answers []weights.Answer) {
	if retry := w.member.suspects.charge(n, subject, cause); retry > 0 {
		answers = []weights.Answer{{Err: fmt.Errorf("%w: %s", ErrSetAside, oneLine(cause.Error(), maxTextBytes)), AskAgain: retry}}
		cause = fmt.Errorf("%v is set aside: %w", subject(0), cause)
	}
	w.mu.Lock()
	w.fault, w.relaunch = cause, make(chan struct{})
	w.mu.Unlock()
	in.kill(cause)
	return answers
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

// ask makes one call about jobs, or about their tenants if that is the plugin's scope. policies may lack any.
func (in *weightInstance) ask(ctx context.Context, timeout time.Duration, now weights.Instant, jobs []weights.Job, policies map[string]*weights.Policy) ([]weights.Answer, error) {
	return in.call(ctx, timeout, func(ctx context.Context) ([]weights.Answer, error) {
		if in.client.Scope == weights.ScopeJob {
			return in.client.ScoreJobs(ctx, now, jobs)
		}
		tenants := make([]weights.Tenant, len(jobs))
		for i, job := range jobs {
			tenants[i] = weights.Tenant{Name: job.Tenant, Policy: policies[job.Tenant]}
		}
		return in.client.ScoreTenants(ctx, now, tenants)
	})
}
