package scoring

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/plugins/weights"
	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
)

// Score answers all that the scheduler must know before its next plan. now is
// queue time, and skew is how far wall time is ahead of it.
func (p *Panel) Score(ctx context.Context, s *scheduler.Scheduler, now int64, skew time.Duration) {
	p.follow(ctx, s)
	for questions := s.Unscored(now); len(questions) > 0; questions = s.Unscored(now) {
		p.Answer(ctx, s, questions, skew)
	}
}

// Load builds a scheduler from the state, and has its jobs scored on the way:
// the weights answer for some while the next are read. It returns nil if ctx ends first.
func (p *Panel) Load(ctx context.Context, view *state.View, queue *state.Queue, now int64, skew time.Duration) *scheduler.Scheduler {
	var out []func()
	s := scheduler.Load(view, queue, now, func(s *scheduler.Scheduler) bool {
		if len(out) == 0 {
			p.follow(ctx, s)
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

// Answer asks the weights side by side, and gives the scheduler their answers in the questions' order.
func (p *Panel) Answer(ctx context.Context, s *scheduler.Scheduler, questions []broker.Question, skew time.Duration) {
	p.send(ctx, s, questions, skew)()
}

// send is the first half of Answer, and returns the second.
func (p *Panel) send(ctx context.Context, s *scheduler.Scheduler, questions []broker.Question, skew time.Duration) (receive func()) {
	answers := make([][]broker.Answer, len(questions))
	var asking sync.WaitGroup
	for i, question := range questions {
		asking.Go(func() { answers[i] = p.Ask(ctx, question, skew) })
	}
	return func() {
		asking.Wait()
		for i, question := range questions {
			s.Answer(question, answers[i])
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
	at := time.UnixMilli(question.At)
	instant := weights.Instant{Queue: at, Wall: at.Add(skew)}
	answers := make([]broker.Answer, 0, len(question.Jobs)+len(question.Tenants))

	if len(question.Tenants) > 0 {
		tenants := make([]weights.Tenant, len(question.Tenants))
		for i, name := range question.Tenants {
			tenants[i].Name = name
		}
		given, _ := m.ScoreTenants(ctx, instant, tenants) // Each answer carries the error too.
		answers = AppendAnswers(answers, given)
	}
	described := descriptions.Get().(*[jobsAtOnce]weights.Job)
	defer descriptions.Put(described)
	for batch := range slices.Chunk(question.Jobs, jobsAtOnce) {
		jobs, withMeta := described[:len(batch)], m.NeedsMeta()
		for i, job := range batch {
			jobs[i] = Describe(question.Config, job, question.At, withMeta)
		}
		given, _ := m.ScoreJobs(ctx, instant, jobs)
		answers = AppendAnswers(answers, given)
	}
	return answers
}

// Describe returns what a weight sees of a job at now, in queue time.
func Describe(queue *state.QueueConfig, job *state.Job, now int64, withMeta bool) weights.Job {
	count, cpu, memory := job.Spec.Totals()
	described := weights.Job{
		ID: job.Id, Namespace: job.Namespace, Tenant: queue.TenantOf(job), Priority: int(queue.BasePriority(job)),
		Size: cpu + memory, Count: int(count),
		TimeLimit: state.Duration(queue.LongestTimeLimit(job.Spec)),
		Waited:    state.Duration(job.Waited(now)),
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
