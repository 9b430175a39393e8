package replay

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/internal/leader/pluginhost"
	"github.com/usher/usher/internal/leader/scoring"
	"github.com/usher/usher/plugins/weights"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// source answers for one plugin with one config. A timeless plugin is asked
// ahead about every kind of job, and then ended. Any other is asked as a server
// would ask it, at each job's own instant.
type source struct {
	*Weights
	tenancy Tenancy
	opened  sync.Once
	fault   error
	scope   weights.Scope
	follows bool
	prices  resource.Vector

	// plugin is nil once it has been asked ahead.
	plugin   *pluginhost.Weight
	byKind   []broker.Answer
	byTenant map[string]broker.Answer

	// onSubmit keeps the plugin's first answer for each job, since only its expected run time varies between replays.
	keeping  sync.Mutex
	onSubmit map[submission]broker.Answer
}

// submission has no expected run time if the plugin ignores that.
type submission struct {
	index    int
	expected int64
}

func (s *source) submissionOf(q broker.Question, job int) (key submission, justNow bool) {
	if key.index = indexOf(q.Jobs[job].ID); s.follows {
		key.expected = q.Expected(job)
	}
	return key, q.At == s.workload.Jobs[key.index].Submit
}

func (s *source) open(ctx context.Context, queue *state.QueueConfig, weight *state.Weight) error {
	s.plugin = s.host.StartWeight(pluginhost.WeightSpec{
		Queue: queue.Name, Name: weight.Name, Plugin: weight.Plugin.GetName(), Config: scoring.PluginConfig(weight.Plugin),
	})
	if err := s.plugin.Ready(ctx); err != nil {
		return err
	}
	s.scope, s.follows, s.prices = s.plugin.Scope(), s.plugin.FollowsExpectedRunTime(), s.workload.Cluster.Prices(queue)
	if !s.askAhead[weight.Plugin.GetName()] {
		s.onSubmit = map[submission]broker.Answer{}
		return nil
	}
	defer func() {
		s.plugin.Close()
		s.plugin = nil
	}()
	return s.askAboutAll(ctx, queue)
}

func (s *source) askAboutAll(ctx context.Context, queue *state.QueueConfig) error {
	if s.scope != weights.ScopeJob {
		var tenants []weights.Tenant
		for _, name := range s.tenancy.names(queue) {
			tenants = append(tenants, scoring.DescribeTenant(queue, name))
		}
		answers, err := s.askTenants(ctx, 0, tenants)
		s.byTenant = map[string]broker.Answer{}
		for i, answer := range answers {
			s.byTenant[tenants[i].Name] = answer
		}
		return err
	}
	jobs := make([]weights.Job, len(s.examples))
	for kind, index := range s.examples {
		spec := specOf(s.tenancy, queue, index)
		jobs[kind] = s.describe(queue, index, &state.Job{Namespace: state.DefaultNamespace, Spec: spec, Priority: spec.Priority}, state.Never, 0)
	}
	given, err := s.plugin.ScoreJobs(ctx, instant(0), jobs)
	s.byKind = scoring.AppendAnswers(nil, given)
	return err
}

func instant(at int64) weights.Instant {
	return weights.Instant{Queue: time.UnixMilli(at), Wall: time.UnixMilli(at)}
}

func (s *source) describe(queue *state.QueueConfig, index int, job *state.Job, expected, at int64) weights.Job {
	described := scoring.Describe(queue, s.prices, job, expected, at, s.plugin.NeedsMeta())
	described.ID = s.workload.Jobs[index].ID
	return described
}

func (s *source) askTenants(ctx context.Context, at int64, tenants []weights.Tenant) ([]broker.Answer, error) {
	given, err := s.plugin.ScoreTenants(ctx, instant(at), tenants)
	for i, answer := range given {
		if errors.Is(answer.Err, pluginhost.ErrSetAside) {
			err = fmt.Errorf("tenant %q is %w", tenants[i].Name, answer.Err)
		}
	}
	return scoring.AppendAnswers(nil, given), err
}

// answer fails if the plugin does: a server would carry on without it, but a replay would then mislead.
func (s *source) answer(ctx context.Context, q broker.Question) ([]broker.Answer, error) {
	switch {
	case s.plugin != nil && s.scope != weights.ScopeJob:
		return s.askTenants(ctx, q.At, scoring.DescribeTenants(q))
	case s.plugin != nil:
		return s.askJobs(ctx, q)
	}
	answers := make([]broker.Answer, 0, len(q.Jobs)+len(q.Tenants))
	for _, name := range q.Tenants {
		answers = append(answers, s.byTenant[name])
	}
	for _, job := range q.Jobs {
		answers = append(answers, s.byKind[s.kindOf[indexOf(job.ID)]])
	}
	return answers, nil
}

func (s *source) askJobs(ctx context.Context, q broker.Question) ([]broker.Answer, error) {
	s.keeping.Lock()
	defer s.keeping.Unlock()
	answers := make([]broker.Answer, len(q.Jobs))
	var places []int
	var jobs []weights.Job
	for i := range q.Jobs {
		key, justNow := s.submissionOf(q, i)
		var kept bool
		if answers[i], kept = s.onSubmit[key]; !kept || !justNow {
			places, jobs = append(places, i), append(jobs, s.describe(q.Config, key.index, q.Job(i), q.Expected(i), q.At))
		}
	}
	given, err := s.plugin.ScoreJobs(ctx, instant(q.At), jobs)
	if err != nil {
		return nil, err
	}
	for i, answer := range scoring.AppendAnswers(nil, given) {
		if errors.Is(given[i].Err, pluginhost.ErrSetAside) {
			return nil, fmt.Errorf("job %q is %w", jobs[i].ID, given[i].Err)
		}
		answers[places[i]] = answer
		if key, justNow := s.submissionOf(q, places[i]); s.Keep && justNow {
			s.onSubmit[key] = answer
		}
	}
	return answers, nil
}

// score answers every question, the stale ones too: virtual time stands still meanwhile.
func (r *replay) score(ctx context.Context) error {
	for {
		questions := append(r.scheduler.Unscored(r.now), r.scheduler.Stale(r.now)...)
		if len(questions) == 0 {
			return nil
		}
		for _, question := range questions {
			answers, err := r.sources[question.Weight].answer(ctx, question)
			if err != nil {
				return fmt.Errorf("weight %q: %w", question.Weight, err)
			}
			for i, job := range question.Jobs {
				if logged := &r.Jobs[indexOf(job.ID)]; answers[i].Curve == nil && logged.Submit == r.now {
					r.unscored.add(logged.ID, question.Weight+": "+answers[i].Reason)
				}
			}
			r.scheduler.Answer(question, answers)
		}
	}
}
