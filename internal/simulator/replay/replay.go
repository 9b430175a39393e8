// Package replay runs a log in virtual time. It is a second shell around the
// core that the server runs: every job goes through the state's commands, the
// broker, the scheduler and the real weight plugins.
package replay

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/internal/leader/scoring"
	"github.com/usher/usher/internal/simulator/trace"
	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/access"
	"github.com/usher/usher/state/resource"
)

// batchLength is how many instants share one transaction. Finished jobs are collected after each.
const batchLength = 256

// Run replays the workload, which must be the weights' own or a first part of it. It
// calls started, unless that is nil, as each job first starts.
func Run(ctx context.Context, workload *Workload, queue *state.QueueConfig, weights *Weights, started func()) (*Result, error) {
	r := &replay{
		Workload: workload, queue: replayed(queue, workload.Cluster), tenancy: weights.workload.Tenancy(queue), started: started,
		store: state.NewStore(access.Guard), now: workload.Jobs[0].Submit,
		outcomes: make([]Outcome, len(workload.Jobs)), byFirstID: map[string]*try{},
	}
	err := r.open(ctx, weights)
	for err == nil && r.nextInstant() != state.Never {
		r.store.Batch(func(batch state.Batch) { err = r.runBatch(ctx, batch) })
	}
	if err != nil {
		return nil, err
	}
	r.noteStranded()
	return &Result{Outcomes: r.outcomes, Warnings: r.warnings(), State: r.store.View()}, nil
}

// replayed returns the queue as a replay applies it.
func replayed(queue *state.QueueConfig, cluster Cluster) *state.QueueConfig {
	queue = proto.CloneOf(queue)
	// The scheduler would price a GPU by its node's memory, even where that is boundless.
	if _, stated := queue.Price(resource.GPU); !stated && cluster.GPUs > 0 {
		queue.Prices = append(queue.Prices, &state.Amount{Name: resource.GPU, Count: cluster.Prices(queue).Amount(resource.GPU)})
	}
	// This spares a namespace for each tenant.
	queue.TenantMetaKey, queue.TenantOwnerKey = cmp.Or(queue.TenantMetaKey, "tenant"), state.QueueConfig_NO_OWNER_KEY
	return queue
}

type replay struct {
	*Workload
	queue   *state.QueueConfig
	tenancy Tenancy
	// owners has one for each of the log's, and nil for the one with no name.
	owners    []*state.Owner
	limits    *state.Limits
	store     *state.Store
	batch     state.Batch
	scheduler *scheduler.Scheduler
	sources   map[string]*source
	started   func()

	// lastEvent is when a job was last submitted or ended.
	now, lastEvent int64
	index          uint64
	// next is the first job that has yet to be submitted.
	next    int
	running tries
	// byFirstID finds the tries that run or are nominated, by their first allocation. It is empty unless the queue preempts.
	byFirstID map[string]*try
	turns     int32
	outcomes  []Outcome

	refused, stranded, cut, unscored tally
}

func (r *replay) open(ctx context.Context, weights *Weights) (err error) {
	if r.sources, err = weights.sourcesOf(ctx, r.queue, r.tenancy); err != nil {
		return err
	}
	r.owners, r.limits = make([]*state.Owner, len(r.Owners)), &state.Limits{CoreMhz: cmp.Or(r.CoreMHz, trace.ProcessorMHz)}
	for i, name := range r.Owners {
		if name != "" {
			r.owners[i] = &state.Owner{Name: name, Admin: true} // The log's jobs were all allowed once.
		}
	}
	r.index++
	if _, err := r.store.Apply(r.index, &state.Command{Format: state.Format, Action: &state.Command_ApplyQueue{ApplyQueue: &state.ApplyQueue{Config: r.queue}}}); err != nil {
		return err
	}
	view := r.store.View()
	r.scheduler = scheduler.New(view, view.Queue(r.queue.Name), r.now)
	r.scheduler.SetCapacity(r.Cluster.capacity(r.limits.CoreMhz), r.now)
	for _, weight := range r.queue.Weights {
		scoring.Declare(r.scheduler, weight.Name, r.sources[weight.Name].scope, r.sources[weight.Name].follows)
	}
	return nil
}

func (r *replay) runBatch(ctx context.Context, batch state.Batch) error {
	r.batch = batch
	for range batchLength {
		next := r.nextInstant()
		if next == state.Never || ctx.Err() != nil {
			break
		}
		r.now = max(r.now, next)
		if err := r.step(ctx); err != nil {
			return err
		}
	}
	// With no finished job and no history kept, the state is no larger than the queue.
	for everything := new(state.Collect); batch.View().Collectable(everything, r.now); {
		if err := r.apply(&state.Command{Action: &state.Command_Collect{Collect: everything}}); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (r *replay) apply(command *state.Command) error {
	r.index++
	command.IssuedAt, command.IssueTime = r.now, r.now*int64(time.Millisecond)
	_, err := r.batch.Apply(r.index, command)
	r.scheduler.Observe(r.batch.TakeChanges(), r.now)
	return err
}

// nextInstant returns when something happens next, or state.Never once the log is over.
func (r *replay) nextInstant() int64 {
	next := int64(state.Never)
	if r.next < len(r.Jobs) {
		next = r.Jobs[r.next].Submit
	}
	if len(r.running) > 0 {
		next = min(next, r.running[0].end)
	}
	switch {
	case r.scheduler.Waiting() == 0:
		return next
	case next == state.Never:
		return r.nextRenewal()
	}
	return min(next, r.scheduler.WakeAt())
}

// step applies all of an instant's events, and only then decides.
func (r *replay) step(ctx context.Context) error {
	if err := r.endTries(); err != nil {
		return err
	}
	for ; r.next < len(r.Jobs) && r.Jobs[r.next].Submit <= r.now; r.next++ {
		register := &state.RegisterJob{Namespace: state.DefaultNamespace, Id: strconv.Itoa(r.next), Spec: specOf(r.tenancy, r.queue, r.next)}
		r.lastEvent = r.now
		if err := r.apply(&state.Command{Caller: r.owners[r.Jobs[r.next].Owner], Limits: r.limits, Action: &state.Command_RegisterJob{RegisterJob: register}}); err != nil {
			r.refused.add(r.Jobs[r.next].ID, err.Error())
		}
	}
	for !r.scheduler.Idle() {
		if err := r.score(ctx); err != nil {
			return err
		}
		plan := r.scheduler.Plan(r.now)
		if plan == nil {
			break
		}
		if err := r.apply(&state.Command{Action: &state.Command_Plan{Plan: plan}}); err != nil {
			return err
		}
		if !r.carryOut(plan) {
			break
		}
	}
	return nil
}

func specOf(tenancy Tenancy, queue *state.QueueConfig, index int) *state.Spec {
	job := &tenancy.workload.Jobs[index]
	meta := []*state.Pair{{Key: queue.TenantMetaKey, Value: tenancy.Of(job)}}
	for _, pair := range tenancy.workload.Metas[job.Meta] {
		if pair.Key != queue.TenantMetaKey {
			meta = append(meta, &state.Pair{Key: pair.Key, Value: pair.Value})
		}
	}
	slices.SortFunc(meta, func(a, b *state.Pair) int { return strings.Compare(a.Key, b.Key) })
	return &state.Spec{Queue: queue.Name, Priority: int32(job.Priority), Meta: meta, Gang: job.Gang, Groups: groupsOf(job)}
}

func groupsOf(job *trace.Job) []*state.Group {
	group := func(name string, count int64, size resource.Vector) *state.Group {
		g := &state.Group{Name: name, Count: int32(count), TimeLimitMs: job.Limit}
		g.SetSize(size)
		return g
	}
	each, larger := members(job)
	if larger == 0 {
		return []*state.Group{group("job", int64(job.Count), each)}
	}
	return []*state.Group{group("larger", larger, each.With(resource.GPU, 1)), group("job", int64(job.Count)-larger, each)}
}

// indexOf returns a job's place in the workload, which is its ID in the state: a log's own IDs may repeat.
func indexOf(id string) int {
	index, _ := strconv.Atoi(id)
	return index
}
