package simtest

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/cluster"
	"github.com/usher/usher/internal/jobspec"
	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/state"
)

const queueName = "default"

// terms is a config of the queue, in the checker's own words. The tenant ml holds vision and speech.
type terms struct {
	mlSlots, speechRunning int64
	minRuntime             time.Duration
	weights, allocator     string
}

var configs = []terms{
	{mlSlots: 4, speechRunning: 2, minRuntime: 200 * time.Millisecond, weights: "weight \"age\" { weight = 10 }\nweight \"usage\" { weight = 10 }"},
	{mlSlots: 3, speechRunning: 3, minRuntime: time.Second, weights: `weight "usage" { weight = 30 }`},
	{mlSlots: 5, speechRunning: 2, minRuntime: 50 * time.Millisecond, weights: `weight "age" { weight = 5 }`, allocator: "relaunched = true"},
}

var tenants = []string{"vision", "speech", "web"}

var parsedConfigs = sync.OnceValue(func() (parsed []*state.QueueConfig) {
	for _, c := range configs {
		queues, err := config.ParseQueues("queue.hcl", fmt.Appendf(nil, `queue "default" {
			tenant_by     = "meta.team"
			overdue_after = "5s"
			allocator "yarnsim" { %s }
			%s
			preemption {
				min_runtime  = %q
				grace        = "300ms"
				priority_gap = 20
			}
			tenant "ml" {
				shares = 2
				quota { memory = %d }
				guarantee { memory = 300 }
				tenant "vision" {
					guarantee { memory = 200 }
				}
				tenant "speech" { max_running = %d }
			}
			tenant "web" {
				guarantee { memory = 100 }
			}
		}`, c.allocator, c.weights, c.minRuntime, c.mlSlots*slot, c.speechRunning))
		if err != nil {
			panic(err)
		}
		parsed = append(parsed, queues[0])
	}
	return parsed
})

// job is what a client asks for. Each of its stages follows the one before.
type job struct {
	id, tenant string
	priority   int
	stages     []stage
	gang       bool
	// attempts is how often a task that fails is tried again.
	attempts int
	throttle int
	limit    time.Duration
	after    *job

	acknowledged bool
	// These two count the requests that were sent, whatever became of them.
	stops, retries int
}

type stage struct{ count, slots int }

func stageName(i int) string { return "stage" + strconv.Itoa(i) }

func (s *simulation) randomJob() *job {
	j := &job{
		id: fmt.Sprint("job", len(s.jobs)), tenant: pick(s.world, tenants...), priority: pick(s.world, 30, 50, 50, 80),
		stages: []stage{{1, pick(s.world, 1, 2, 3)}}, attempts: s.random.IntN(2), limit: pick(s.world, 0, 3*time.Second, time.Minute),
	}
	switch s.random.IntN(6) {
	case 0:
		j.stages, j.throttle = []stage{{2 + s.random.IntN(3), 1}}, pick(s.world, 0, 2)
	case 1:
		j.stages, j.gang = []stage{{2, 1}}, true
	case 2, 3:
		j.stages = []stage{{2, 1}, {1, 2}, {1, 1}}[:2+s.random.IntN(2)]
	case 4:
		if len(s.jobs) > 0 {
			j.after = pick(s.world, s.jobs...)
		}
	}
	return j
}

func (j *job) spec() *nomad.Job {
	spec := &nomad.Job{ID: new(j.id), Type: new("batch"), Priority: new(j.priority), Meta: map[string]string{"team": j.tenant}}
	if j.gang {
		spec.Meta[jobspec.MetaGang] = "true"
	}
	if j.throttle > 0 {
		spec.Meta[jobspec.MetaThrottle] = strconv.Itoa(j.throttle)
	}
	if j.limit > 0 {
		spec.Meta[jobspec.MetaTimeLimit] = j.limit.String()
	}
	if j.after != nil {
		spec.Meta[jobspec.MetaAfter] = j.after.id
	}
	for i, stage := range j.stages {
		group := &nomad.TaskGroup{
			Name: new(stageName(i)), Count: new(stage.count),
			RestartPolicy:    &nomad.RestartPolicy{Attempts: new(j.attempts), Delay: new(200 * time.Millisecond), Interval: new(1000 * time.Hour), Mode: new("fail")},
			ReschedulePolicy: &nomad.ReschedulePolicy{Attempts: new(0)},
			Tasks: []*nomad.Task{{
				Name: "task", Driver: "raw_exec", Config: map[string]any{"command": "true"},
				Resources: &nomad.Resources{CPU: new(stage.slots * slot), MemoryMB: new(stage.slots * slot)},
			}},
		}
		if i > 0 {
			group.Meta = map[string]string{jobspec.MetaAfter: stageName(i - 1)}
		}
		spec.TaskGroups = append(spec.TaskGroups, group)
	}
	return spec
}

// request asks any server that takes itself for the leader, and asks again under the same ID until one answers.
func (s *simulation) request(what string, ask func(ctx context.Context, server *leader.Server, requestID string) error, answered func(error)) {
	s.requests++
	s.unanswered++
	id, restores := fmt.Sprint("request", s.requests), s.restores
	var try func()
	try = func() {
		var leaders []*process
		for _, server := range s.servers {
			if server.IsLeader() {
				leaders = append(leaders, server.process)
			}
		}
		if s.restores != restores {
			s.unanswered-- // Its receipt is gone, so a repeat would be a new request.
			return
		} else if leaders == nil {
			s.after(s.upTo(300*time.Millisecond), try)
			return
		}
		p := pick(s.world, leaders...)
		go func() {
			err := ask(p.life, p.leader, id)
			s.post(id, func() {
				if cluster.Unavailable(err) || errors.Is(err, leader.ErrUnavailable) || errors.Is(err, context.Canceled) || s.restores != restores {
					s.after(s.upTo(300*time.Millisecond), try)
					return
				}
				s.note("%s: %v", what, err)
				s.unanswered--
				answered(err)
			})
		}()
	}
	try()
}

func (s *simulation) submit() {
	j := s.randomJob()
	s.jobs, s.jobsByID[j.id] = append(s.jobs, j), j
	s.request("submit "+j.id, func(ctx context.Context, server *leader.Server, id string) error {
		_, err := server.Register(ctx, leader.Registration{Job: j.spec(), RequestID: id})
		return err
	}, func(err error) {
		// The job that it follows may not have arrived.
		if j.acknowledged = err == nil; j.after == nil {
			s.must(err)
		}
	})
}

// command sends one that the state may refuse, as when its job has ended.
func (s *simulation) command(what string, command *state.Command) {
	data := encode(command)
	s.request(what, func(ctx context.Context, server *leader.Server, id string) error {
		again := decode(data)
		again.RequestId = id
		_, err := server.Commit(ctx, again)
		return err
	}, s.mayRefuse)
}

func (s *simulation) mayRefuse(err error) {
	if !state.Refused(err) {
		s.must(err)
	}
}

// meddle does to a job what users do after submitting it.
func (s *simulation) meddle() {
	if len(s.jobs) == 0 {
		return
	}
	j := pick(s.world, s.jobs...)
	key := &state.JobKey{Namespace: state.DefaultNamespace, Id: j.id}
	switch s.random.IntN(4) {
	case 0:
		j.stops++
		s.command("stop "+j.id, &state.Command{Action: &state.Command_StopJobs{StopJobs: &state.StopJobs{Jobs: []*state.JobKey{key}}}})
	case 1:
		s.command("expedite "+j.id, &state.Command{Action: &state.Command_ExpediteJob{ExpediteJob: &state.ExpediteJob{Job: key, Expedited: true}}})
	case 2:
		priority := &state.SetPriority{Job: key, Priority: pick[int32](s.world, 10, 90)}
		s.command("prioritize "+j.id, &state.Command{Action: &state.Command_SetPriority{SetPriority: priority}})
	default:
		s.retry(j)
	}
}

func (s *simulation) retry(j *job) {
	j.retries++
	s.request("retry "+j.id, func(ctx context.Context, server *leader.Server, id string) error {
		_, _, err := server.Retry(ctx, &state.JobKey{Namespace: state.DefaultNamespace, Id: j.id}, id)
		return err
	}, s.mayRefuse)
}

// reconfigure makes one change at a time: a second would wait on a mutex, and virtual time stands still for that.
func (s *simulation) reconfigure() {
	if s.reconfiguring.Load() {
		return
	}
	variant := s.random.IntN(len(configs))
	change := leader.QueueChange{Configs: parsedConfigs()[variant : variant+1], Source: strconv.Itoa(variant)}
	s.request(fmt.Sprint("apply config ", variant), func(ctx context.Context, server *leader.Server, id string) error {
		if s.reconfiguring.Swap(true) {
			return leader.ErrUnavailable
		}
		defer s.reconfiguring.Store(false)
		change.RequestID = id
		_, err := server.ApplyQueues(ctx, change)
		return err
	}, s.must)
}
