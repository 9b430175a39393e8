package httpapi

import (
	"iter"
	"net/http"
	"slices"
	"strconv"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/internal/httpapi/convert"
	"github.com/usher/usher/state"
)

func listAllocations(r *request) (any, error) {
	view, err := r.read(watchAllocations)
	if err != nil {
		return nil, err
	}
	specs := r.specs(view)
	withResources := r.flag("resources")
	return listing[*state.Allocation]{
		rows: view.Allocations(r.param("prefix"), r.param("next_token")),
		keep: func(row *state.Allocation) bool {
			return r.covers(row.Namespace) && r.admitsOwner(row.Owner) && r.seesAllocation(view, row)
		},
		token:   (*state.Allocation).GetId,
		columns: allocationColumns,
		entry: func(row *state.Allocation) any {
			stub := specs.AllocationStub(row)
			if withResources {
				stub.AllocatedResources = specs.Allocation(row).AllocatedResources
			}
			return stub
		},
		subject: func(row *state.Allocation) any { return specs.Allocation(row) },
	}.page(r)
}

func (r *request) readNamedAllocation() (*state.View, *state.Allocation, error) {
	view, err := r.read(watchAllocation(r.name))
	if err != nil {
		return nil, nil, err
	}
	row := view.Allocation(r.name)
	if row == nil {
		return nil, nil, notFound("allocation %.80q not found: give its whole ID; it goes when its job is collected", r.name)
	}
	if !r.seesAllocation(view, row) {
		return nil, nil, notYours("allocation", row.Id)
	}
	return view, row, nil
}

func readAllocation(r *request) (any, error) {
	view, row, err := r.readNamedAllocation()
	if err != nil {
		return nil, err
	}
	return r.specs(view).Allocation(row), nil
}

// usher runs no health checks, but Nomad's CLI asks.
func allocationChecks(r *request) (any, error) {
	_, _, err := r.readNamedAllocation()
	return struct{}{}, err
}

// allocationStats knows only that an allocation that has ended consumes nothing, and which devices a live one holds.
func allocationStats(r *request) (any, error) {
	_, row, err := r.readNamedAllocation()
	if err != nil {
		return nil, err
	}
	stats := &nomad.AllocResourceUsage{ResourceUsage: &nomad.ResourceUsage{MemoryStats: &nomad.MemoryStats{}, CpuStats: &nomad.CpuStats{}}}
	if row.Live() {
		if stats.Tasks = convert.DeviceStats(row); len(stats.Tasks) == 0 {
			return nil, refuse(http.StatusNotImplemented, "usher does not measure what tasks consume: ask the engine")
		}
	}
	return stats, nil
}

// jobAllocations gives an empty list for an unknown job, as Nomad does.
func jobAllocations(r *request) (any, error) {
	view, err := r.readAboutJob()
	if err != nil {
		return nil, err
	}
	from, err := r.numberedToken()
	if err != nil {
		return nil, err
	}
	specs := r.specs(view)
	return listing[*state.Allocation]{
		rows:    r.allocationsOf(view, view.Job(r.namespace(), r.name), uint64(from)),
		token:   func(row *state.Allocation) string { return strconv.FormatUint(row.Sequence, 10) },
		entry:   func(row *state.Allocation) any { return specs.AllocationStub(row) },
		columns: allocationColumns,
	}.page(r)
}

// allocationsOf takes a nil job too.
func (r *request) allocationsOf(view *state.View, job *state.Job, from uint64) iter.Seq[*state.Allocation] {
	if job == nil {
		return slices.Values([]*state.Allocation(nil))
	}
	return listing[*state.Allocation]{rows: view.JobAllocationsFrom(job, from), keep: func(row *state.Allocation) bool { return r.seesAllocation(view, row) }}.kept
}
