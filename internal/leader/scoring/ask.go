package scoring

import (
	"context"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/plugins/weights"
	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// Score answers all that the scheduler must know before its next plan. now is
// queue time, and skew is how far wall time is ahead of it.
func (p *Panel) Score(ctx context.Context, s *scheduler.Scheduler, now int64, skew time.Duration) {
	p.follow(ctx, s)
	for questions := s.Unscored(now); len(questions) > 0; questions = s.Unscored(now) {
		p.send(ctx, s, questions, skew)()
	}
	p.catchUp(ctx, s, skew)
}

// Load builds a scheduler from the state, and has its jobs scored on the way:
// the weights answer for some while the next are read.
// nodes, if any are known, set the prices that jobs are sized by. It returns nil if ctx ends first.
func (p *Panel) Load(ctx context.Context, view *state.View, queue *state.Queue, nodes scheduler.Capacity, now int64, skew time.Duration) *scheduler.Scheduler {
	var out []func()
	s := scheduler.Load(view, queue, now, func(s *scheduler.Scheduler) bool {
		if len(out) == 0 {
			p.follow(ctx, s)
			s.SetCapacity(nodes, now)
		}
		if out = append(out, p.send(ctx, s, s.Unscored(now), skew)); len(out) > stepsAhead {
			out[0]()
			out = out[1:]
		}
		return ctx.Err() == nil
	})
	for _, receive := range out {
		receive()
	}
	return s
}

// stepsAhead is how far loading may run ahead of the answers.
const stepsAhead = 2

// send asks the weights side by side. receive gives the scheduler their answers, in the questions' order.
func (p *Panel) send(ctx context.Context, s *scheduler.Scheduler, questions []broker.Question, skew time.Duration) (receive func()) {
	members := *p.members.Load()
	inquiries := make([]*inquiry, len(questions))
	for i, question := range questions {
		inquiries[i] = p.inquire(ctx, members[question.Weight], question, skew)
	}
	return func() {
		began := time.Now()
		for i, question := range questions {
			m := members[question.Weight]
			answers := inquiries[i].await(began, p.Thorough, m.behind)
			m.behind = m.behind || len(answers) < question.Len()
			s.Answer(question, postponing(question, answers))
		}
	}
}

// jobsAtOnce bounds the memory that describing a backlog takes.
const jobsAtOnce = 1024

var descriptions = sync.Pool{New: func() any { return new([jobsAtOnce]weights.Job) }}

// Ask puts one question to its weight. If the plugin fails, the answers have no curve, and say why.
func (p *Panel) Ask(ctx context.Context, question broker.Question, skew time.Duration) []broker.Answer {
	m := (*p.members.Load())[question.Weight]
	if m == nil {
		return nil // The weight has been dropped since, and its answers are of no use.
	}
	m.renewing.Lock()
	defer m.renewing.Unlock()
	answers := make([]broker.Answer, 0, question.Len())
	for given := range m.ask(ctx, question, skew) {
		answers = append(answers, given...)
	}
	return answers
}

// ask yields after each call to the plugin, with the next answers, if it gave any. They are good until the next call.
func (m *member) ask(ctx context.Context, question broker.Question, skew time.Duration) iter.Seq[[]broker.Answer] {
	at := time.UnixMilli(question.At)
	instant := weights.Instant{Queue: at, Wall: at.Add(skew)}
	return func(yield func([]broker.Answer) bool) {
		var answers []broker.Answer
		pass := func(calls iter.Seq2[[]weights.Answer, error]) bool {
			for given := range calls { // Each answer carries the error too.
				if answers = AppendAnswers(slices.Grow(answers[:0], len(given)), given); !yield(answers) {
					return false
				}
			}
			return true
		}
		for tenants := range slices.Chunk(DescribeTenants(question), jobsAtOnce) {
			if !pass(m.AskTenants(ctx, instant, tenants)) {
				return
			}
		}
		described := descriptions.Get().(*[jobsAtOnce]weights.Job)
		defer descriptions.Put(described)
		for first := 0; first < len(question.Jobs); first += jobsAtOnce {
			jobs, withMeta := described[:min(jobsAtOnce, len(question.Jobs)-first)], m.NeedsMeta()
			for i := range jobs {
				jobs[i] = Describe(question.Config, question.Prices, question.Job(first+i), question.Expected(first+i), question.At, withMeta)
			}
			if !pass(m.AskJobs(ctx, instant, jobs)) {
				return
			}
		}
	}
}

// Describe returns what a weight sees of a job at now, in queue time.
func Describe(queue *state.QueueConfig, prices resource.Vector, job *state.Job, expected, now int64, withMeta bool) weights.Job {
	count, size := job.Spec.Totals()
	described := weights.Job{
		ID: job.Id, Namespace: job.Namespace, Tenant: queue.TenantOf(job), Priority: int(queue.BasePriority(job)),
		Size: size.Price(prices), Count: int(count),
		CPU: size.CPU + size.Amount(resource.Cores)*prices.Amount(resource.Cores), MemoryMB: size.Memory,
		TimeLimit: state.Duration(queue.LongestTimeLimit(job.Spec)),
		Waited:    state.Duration(job.Waited(now)),
	}
	if !size.Others().IsZero() {
		described.Resources = maps.Collect(size.Named())
	}
	if expected != state.Never {
		described.ExpectedRunTime = state.Duration(expected)
	}
	if withMeta {
		described.Meta = job.Meta()
	}
	return described
}

// AppendAnswers appends a plugin's answers in the form that the broker takes.
func AppendAnswers(answers []broker.Answer, given []weights.Answer) []broker.Answer {
	for _, answer := range given {
		if answer.Err != nil {
			answer.Curve, answer.Reason = nil, answer.Err.Error()
		}
		answers = append(answers, broker.Answer{Curve: answer.Curve, Reason: answer.Reason, AskAgainMs: answer.AskAgain.Milliseconds()})
	}
	return answers
}
