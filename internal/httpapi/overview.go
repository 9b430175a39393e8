package httpapi

import (
	"strconv"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/httpapi/convert"
	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/state"
)

// The routes in this file are polled by the dashboard, so none may cost more as more jobs wait.

// maxFront bounds the jobs in an overview or a preview.
const maxFront = 100

func (r *request) frontSize() (int, error) {
	size, err := r.number("per_page")
	if size > maxFront {
		return 0, invalid("per_page is over this route's limit of %d: use /v1/queue/jobs for the whole queue", maxFront)
	} else if size == 0 {
		size = maxFront
	}
	return int(size), err
}

func (s *standings) overview(r *request) (*leader.Ranking, error) {
	if err := r.caller().CheckQueue(r.queue()); err != nil {
		return nil, err
	}
	if _, err := r.read(watchQueues); err != nil {
		return nil, err
	}
	return s.server.Overview(r.Context(), r.queue())
}

func (s *standings) queueOverview(r *request) (any, error) {
	size, err := r.frontSize()
	if err != nil {
		return nil, err
	}
	ranking, err := s.overview(r)
	if err != nil {
		return nil, err
	}
	overview := &api.Overview{
		RankedAt: ranking.AsOf.UTC(), Waiting: ranking.Len(), Front: []api.QueueJob{}, Long: ranking.Long(),
		Outage: ranking.Outage, Nodes: len(ranking.Nodes()), Capacity: capacityOf(ranking.Reservations(), ranking.Nodes()...),
		Pools: poolsOf(ranking), Reservations: r.reservations(ranking), Drains: convert.Drains(ranking.Queue, ranking.AsOf),
	}
	if overview.Long {
		size = min(size, ranking.Leading())
	}
	for i := range min(size, ranking.Len()) {
		overview.Front = append(overview.Front, *r.listedJob(ranking.Standing(i + 1)))
	}
	return overview, nil
}

// queueAllocations pages by count, so one that ends between two requests may cause another to be missed.
func queueAllocations(r *request) (any, error) {
	from, err := r.numberedToken()
	if err != nil {
		return nil, err
	}
	view, _, err := r.readNamedQueue()
	if err != nil {
		return nil, err
	}
	onNode := r.namesNode()
	type numbered struct {
		number int64
		*state.Allocation
	}
	return listing[numbered]{
		rows: func(yield func(numbered) bool) {
			var number int64
			for row := range view.LiveAllocations(r.queue()) {
				if number++; number >= from && !yield(numbered{number, row}) {
					return
				}
			}
		},
		keep: func(row numbered) bool {
			return onNode(row.NodeId, row.NodeName) && r.admits(row.Tenant, row.Namespace) && r.admitsOwner(row.Owner) && r.seesAllocation(view, row.Allocation)
		},
		token: func(row numbered) string { return strconv.FormatInt(row.number, 10) },
		entry: func(row numbered) any {
			live, job := liveAllocation(row.Allocation), view.JobOf(row.Allocation)
			live.Private, live.ArrayIndex = job != nil && !r.caller().Controls(view, job), convert.ArrayIndex(job, row.Allocation)
			if live.TimeLimit > 0 {
				live.EndsBy = convert.WallTime(row.CreateTime).Add(state.Duration(row.Since()-row.PlacedAt) + live.TimeLimit)
			}
			return live
		},
	}.page(r)
}

func liveAllocation(row *state.Allocation) *api.LiveAllocation {
	return &api.LiveAllocation{
		ID: row.Id, JobID: row.JobId, Namespace: row.Namespace, Tenant: row.Tenant, Owner: row.Owner.GetName(), Group: row.Group, Index: int(row.Index),
		NodeName: row.NodeName, Resources: convert.Resources(row.Size(), row.CoreMhz), Devices: convert.Grants(row), Pooled: convert.Pooled(row.Pooled),
		State: convert.AllocationState(row), TimeLimit: state.Duration(row.TimeLimitMs), Placement: convert.Placement(row.Choice, row.CreateTime),
	}
}
