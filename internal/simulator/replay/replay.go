// Package replay runs a log in virtual time. It is a second shell around the
// core that the server runs: every job goes through the state's commands, the
// broker, the scheduler and the real weight plugins.
package replay

import (
	"cmp"
	"container/heap"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/internal/config"
	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
)

// collectEvery is how many allocations end between two collections.
const collectEvery = 128

// Baseline returns first come, first served with backfill, which the literature calls EASY.
func Baseline() *state.QueueConfig {
	queue := config.NewQueue("baseline")
	queue.Backfill, queue.MaxPriority = state.QueueConfig_PRIORITY, 1
	return queue
}

// Watcher hears of each job as it starts. An error ends the replay.
type Watcher func(job int, outcome Outcome) error

// Run replays the workload, which must be the weights' own or a first part of it. watch may be nil.
func Run(ctx context.Context, workload *Workload, queue *state.QueueConfig, weights *Weights, watch Watcher) (*Result, error) {
	r := &replay{
		Workload: workload, queue: withMetaTenancy(queue), watch: watch,
		store: state.NewStore(), now: workload.Jobs[0].Submit,
		outcomes: make([]Outcome, len(workload.Jobs)),
	}
	if err := r.open(ctx, weights); err != nil {
		return nil, err
	}
	for r.advance() {
		if err := cmp.Or(ctx.Err(), r.step(ctx)); err != nil {
			return nil, err
		}
	}
	return &Result{Outcomes: r.outcomes, Warnings: r.warnings()}, nil
}

// withMetaTenancy spares a replay from creating a namespace for each tenant.
func withMetaTenancy(queue *state.QueueConfig) *state.QueueConfig {
	queue = proto.CloneOf(queue)
	queue.TenantMetaKey = cmp.Or(queue.TenantMetaKey, "tenant")
	return queue
}

type replay struct {
	*Workload
	queue     *state.QueueConfig
	store     *state.Store
	scheduler *scheduler.Scheduler
	sources   map[string]*source
	watch     Watcher

	now   int64
	index uint64
	// next is the first job that has yet to be submitted.
	next        int
	running     endings
	uncollected int
	turns       int32
	outcomes    []Outcome

	refused, cut, unscored tally
}

func (r *replay) open(ctx context.Context, weights *Weights) (err error) {
	if r.sources, err = weights.sourcesOf(ctx, r.queue); err != nil {
		return err
	}
	if err := r.apply(&state.Command{Action: &state.Command_ApplyQueue{ApplyQueue: &state.ApplyQueue{Config: r.queue}}}); err != nil {
		return err
	}
	view, _ := r.store.Subscribe(func(changes *state.Changes) { r.scheduler.Observe(changes, r.now) })
	r.scheduler = scheduler.New(view, view.Queue(r.queue.Name), r.now)
	r.scheduler.SetCapacity(r.Cluster.capacity(), r.now)
	for _, weight := range r.queue.Weights {
		r.scheduler.SetScope(weight.Name, r.sources[weight.Name].scope)
	}
	return nil
}

func (r *replay) apply(command *state.Command) error {
	r.index++
	command.IssuedAt, command.IssueTime = r.now, r.now*int64(time.Millisecond)
	_, err := r.store.Apply(r.index, command)
	return err
}

// advance moves to the next instant at which something happens, and reports whether there is one.
func (r *replay) advance() bool {
	next := int64(state.Never)
	if r.next < len(r.Jobs) {
		next = r.Jobs[r.next].Submit
	}
	if len(r.running) > 0 {
		next = min(next, r.running[0].at)
	}
	if next == state.Never {
		return false
	}
	if r.scheduler.Waiting() > 0 {
		next = min(next, r.scheduler.WakeAt())
	}
	r.now = max(r.now, next)
	return true
}

// step applies all of an instant's events, and only then decides.
func (r *replay) step(ctx context.Context) error {
	if err := r.endAllocations(); err != nil {
		return err
	}
	for ; r.next < len(r.Jobs) && r.Jobs[r.next].Submit <= r.now; r.next++ {
		register := &state.RegisterJob{Namespace: state.DefaultNamespace, Id: strconv.Itoa(r.next), Spec: specOf(r.Workload, r.queue, r.next)}
		if err := r.apply(&state.Command{Action: &state.Command_RegisterJob{RegisterJob: register}}); err != nil {
			r.refused.add(r.Jobs[r.next].ID, err.Error())
		}
	}
	for r.scheduler.Waiting() > 0 {
		if err := r.score(ctx); err != nil {
			return err
		}
		plan := r.scheduler.Plan(r.now)
		if plan == nil {
			break
		}
		if err := cmp.Or(r.apply(&state.Command{Action: &state.Command_Plan{Plan: plan}}), r.start(plan)); err != nil {
			return err
		}
	}
	return nil
}

func specOf(w *Workload, queue *state.QueueConfig, index int) *state.Spec {
	job := &w.Jobs[index]
	meta := []*state.Pair{{Key: queue.TenantMetaKey, Value: w.Tenants[job.Tenant]}}
	for _, pair := range w.Metas[job.Meta] {
		if pair.Key != queue.TenantMetaKey {
			meta = append(meta, &state.Pair{Key: pair.Key, Value: pair.Value})
		}
	}
	slices.SortFunc(meta, func(a, b *state.Pair) int { return strings.Compare(a.Key, b.Key) })
	each := memberSize(job)
	return &state.Spec{
		Queue: queue.Name, Priority: int32(job.Priority), Meta: meta, Gang: job.Gang,
		Groups: []*state.Group{{Name: "job", Count: job.Count, CpuMhz: each.CPUMHz, MemoryMb: each.MemoryMB, TimeLimitMs: job.Limit}},
	}
}

// indexOf returns a job's place in the workload, which is its ID in the state: a log's own IDs may repeat.
func indexOf(id string) int {
	index, _ := strconv.Atoi(id)
	return index
}

// start plays the allocator, which starts at once whatever is placed.
func (r *replay) start(plan *state.Plan) error {
	for _, placement := range plan.Placements {
		first := placement.Allocations[0]
		index := indexOf(first.JobId)
		job, outcome := &r.Jobs[index], &r.outcomes[index]
		run := min(job.Run, cmp.Or(first.TimeLimitMs, job.Run))
		outcome.End = r.now + run
		heap.Push(&r.running, ending{outcome.End, placement.Allocations})
		if outcome.Ran() {
			continue
		}
		r.turns++
		outcome.Start, outcome.Run, outcome.Turn, outcome.Route = r.now, run, r.turns, first.Choice.GetRoute()
		if run < job.Run && job.Limit == 0 {
			r.cut.add(job.ID, fmt.Sprintf("it has no limit of its own, and ran for %v", time.Duration(job.Run)*time.Millisecond))
		}
		if r.watch != nil {
			if err := r.watch(index, *outcome); err != nil {
				return err
			}
		}
	}
	return nil
}

var succeeded = &state.Status{State: state.Allocation_SUCCEEDED}

// endAllocations reports those that are due. It keeps no finished job for long,
// and no history, so that the state is no larger than the queue.
func (r *replay) endAllocations() error {
	var updates []*state.UpdateAllocations_Update
	for len(r.running) > 0 && r.running[0].at <= r.now {
		for _, allocation := range heap.Pop(&r.running).(ending).allocations {
			updates = append(updates, &state.UpdateAllocations_Update{AllocationId: allocation.Id, Status: succeeded})
		}
	}
	if updates == nil {
		return nil
	}
	report := &state.UpdateAllocations{Queue: r.queue.Name, Updates: updates}
	err := r.apply(&state.Command{Action: &state.Command_UpdateAllocations{UpdateAllocations: report}})
	for r.uncollected += len(updates); err == nil && r.uncollected >= collectEvery; r.uncollected -= collectEvery {
		err = r.apply(&state.Command{Action: &state.Command_Collect{Collect: &state.Collect{}}})
	}
	return err
}
