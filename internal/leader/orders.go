package leader

import (
	"context"
	"encoding/json"
	"iter"
	"time"

	"github.com/hashicorp/go-hclog"
	nomad "github.com/hashicorp/nomad/api"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/usher/usher/internal/jobspec"
	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/allocator/workload"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// orderWriter tells one session of an allocator what has been committed for it.
type orderWriter struct {
	queue *state.QueueConfig
	// sendTasks is set if the allocator reads tasks, and not the Nomad job.
	sendTasks bool
	logger    hclog.Logger
	// rendered spares a parent's children, and a count's allocations, from each decoding their spec.
	rendered map[rendering]*renderedJob
}

// renderedJob has one group. encoded is its JSON, if the allocator reads that.
type renderedJob struct {
	job     *nomad.Job
	encoded []byte
}

type rendering struct {
	spec     *state.Spec
	group    string
	priority int32
}

const maxRendered = 64

func (w *orderWriter) live(view *state.View) (live []*allocator.LiveAllocation) {
	gangs := gangs{}
	for allocation := range view.LiveAllocations(w.queue.GetName()) {
		if allocation.Nomination != nil {
			continue
		}
		job := view.JobOf(allocation)
		stop := job == nil || allocation.StopReason != ""
		if stop {
			job = nil // Its spec may have changed since.
		}
		described := w.describe(allocation, job)
		described.Gang = gangs.place(allocation, job, func() iter.Seq[*state.Allocation] { return view.JobAllocations(job) })
		live = append(live, &allocator.LiveAllocation{Allocation: described, Status: statusToWire(allocation), Stop: stop, Grace: graceOf(allocation)})
	}
	return live
}

func (w *orderWriter) send(ctx context.Context, commits *mailbox[*state.Changes], orders chan<- *allocator.Order) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-commits.filled:
		}
		order := &allocator.Order{Grace: map[string]*durationpb.Duration{}}
		for _, changes := range commits.take() {
			w.add(order, changes)
		}
		if len(order.Start)+len(order.Stop) == 0 {
			continue
		}
		select {
		case <-ctx.Done():
			return
		case orders <- order:
		}
	}
}

func (w *orderWriter) add(order *allocator.Order, changes *state.Changes) {
	for _, change := range changes.Queues {
		if change.After != nil && concerns(change, w.queue.Name) {
			w.queue = change.After.Config
		}
	}
	var jobs map[jobVersion]*state.Job
	gangs := gangs{}
	for _, change := range changes.Allocations {
		switch allocation := change.After; {
		case !allocation.Live() || allocation.Queue != w.queue.Name || allocation.Nomination != nil:
		case change.Before == nil || change.Before.Nomination != nil:
			if jobs == nil {
				jobs = runningJobs(changes)
			}
			job := jobs[jobVersion{allocation.JobSerial, allocation.JobVersion}]
			described := w.describe(allocation, job)
			described.Gang = gangs.place(allocation, job, func() iter.Seq[*state.Allocation] { return written(changes) })
			order.Start = append(order.Start, described)
		case allocation.StopReason != "" && change.Before.StopReason == "":
			order.Stop = append(order.Stop, allocation.Id)
			if grace := graceOf(allocation); grace != nil {
				order.Grace[allocation.Id] = grace
			}
		}
	}
}

// graceOf returns nil unless the allocation has been preempted.
func graceOf(allocation *state.Allocation) *durationpb.Duration {
	if allocation.Eviction == nil {
		return nil
	}
	return durationpb.New(state.Duration(allocation.Eviction.GraceMs))
}

type jobVersion struct{ serial, version uint64 }

// runningJobs finds each job as it was when placed: a placement always writes
// its job, which a later entry may have updated or purged.
func runningJobs(changes *state.Changes) map[jobVersion]*state.Job {
	jobs := map[jobVersion]*state.Job{}
	for _, change := range changes.Jobs {
		if job := change.After; job.GetLive() > 0 {
			jobs[jobVersion{job.Serial, job.Version}] = job
		}
	}
	return jobs
}

// describe leaves out what the allocation is to run if job is nil.
func (w *orderWriter) describe(allocation *state.Allocation, job *state.Job) *allocator.Allocation {
	described := &allocator.Allocation{
		Id: allocation.Id, Namespace: allocation.Namespace, JobId: allocation.JobId, ParentId: allocation.ParentId,
		Group: allocation.Group, Index: allocation.Index, NodeId: allocation.NodeId,
		Resources: &allocator.Resources{CpuMhz: allocation.CpuMhz, MemoryMb: allocation.MemoryMb},
	}
	if described.Preemptions = allocation.Attempts.GetPreemptions(); w.queue.Preemption != nil {
		described.Grace = durationpb.New(state.Duration(w.queue.GraceMs()))
	}
	for _, grant := range allocation.Devices {
		if described.Resources.Devices == nil {
			described.Resources.Devices = map[string]int64{}
		}
		described.Resources.Devices[resource.TypeOf(grant.Name)] += grant.Count
		described.Devices = append(described.Devices, &allocator.DeviceGrant{Task: grant.Task, Name: grant.Name, Count: grant.Count, Ids: grant.Ids})
	}
	if owner := allocation.Owner; owner != nil {
		described.Owner = &allocator.Owner{Name: owner.Name, Account: owner.Account, Admin: owner.Admin}
	}
	if allocation.TimeLimitMs > 0 {
		described.TimeLimit = durationpb.New(state.Duration(allocation.TimeLimitMs))
	}
	// It counts from the placement, so that no handover lets a start outlive its claim.
	if w.queue.StartTimeoutMs > 0 {
		described.StartBy = timestamppb.New(time.Unix(0, allocation.CreateTime).Add(state.Duration(w.queue.StartTimeoutMs)))
	}
	if job == nil {
		return described
	}
	described.DispatchMeta, described.Payload = state.Map(job.Dispatch.GetMeta()), job.Dispatch.GetPayload()
	switch r, err := w.render(job, allocation.Group); {
	case err != nil:
		// The allocator fails an allocation that comes without its job, which tells the user.
		w.logger.Error("a stored jobspec cannot be read", "namespace", job.Namespace, "job", job.Id, "error", err)
	case w.sendTasks:
		described.Tasks = (&workload.Workload{Allocation: described, Job: r.job, Group: r.job.TaskGroups[0]}).Tasks()
	default:
		described.Job = r.encoded
	}
	return described
}

// render gives the job the priority that it counts as, since an engine may preempt by it.
func (w *orderWriter) render(job *state.Job, group string) (r *renderedJob, err error) {
	key := rendering{job.Spec, group, w.queue.BasePriority(job)}
	if r, ok := w.rendered[key]; ok {
		return r, nil
	}
	r = new(renderedJob)
	if r.job, err = jobspec.DecodeGroup(job.Spec, group); err == nil && !w.sendTasks {
		r.job.Priority = new(int(key.priority))
		r.encoded, err = json.Marshal(r.job)
	}
	if err != nil {
		return nil, err
	}
	if w.rendered == nil || len(w.rendered) == maxRendered {
		w.rendered = map[rendering]*renderedJob{}
	}
	w.rendered[key] = r
	return r, nil
}
