package supervisor

import (
	"bytes"
	"sync"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/allocator/workload"
)

// recentJobs spares a parent's children, and a count's allocations, from each
// decoding their job. They share the result, so nothing may change it.
type recentJobs struct {
	mu     sync.Mutex
	kept   [16]*workload.Workload
	oldest int
}

func (r *recentJobs) decode(allocation *allocator.Allocation) (*workload.Workload, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, work := range r.kept {
		if work != nil && work.Allocation.GetGroup() == allocation.GetGroup() && bytes.Equal(work.Allocation.GetJob(), allocation.GetJob()) {
			return &workload.Workload{Allocation: allocation, Job: work.Job, Group: work.Group}, nil
		}
	}
	work, err := workload.Decode(allocation)
	if err == nil {
		r.kept[r.oldest], r.oldest = work, (r.oldest+1)%len(r.kept)
	}
	return work, err
}
