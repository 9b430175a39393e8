package trace

import (
	"regexp"
	"slices"

	"github.com/usher/usher/state/resource"
)

// componentID matches a part of a heterogeneous job, such as 12+1.
var componentID = regexp.MustCompile(`^(\d+)\+(\d+)$`)

// joinComponents makes one job of the parts of a heterogeneous job, which Slurm starts together.
func (b *builder) joinComponents() {
	type whole struct {
		at    int
		parts []string
	}
	open := map[string]*whole{}
	jobs := b.Jobs[:0]
	for _, job := range b.Jobs {
		id := componentID.FindStringSubmatch(job.ID)
		if id == nil {
			jobs = append(jobs, job)
			continue
		}
		// A part comes again if the job was requeued.
		w := open[id[1]]
		if w == nil || slices.Contains(w.parts, id[2]) {
			job.ID, open[id[1]] = id[1], &whole{len(jobs), []string{id[2]}}
			jobs = append(jobs, job)
			continue
		}
		w.parts = append(w.parts, id[2])
		first := &jobs[w.at]
		first.Size = first.Size.Plus(job.Size).Min(resource.Vector{CPU: maxProcessors * ProcessorMHz, Memory: maxMemoryMB}.With(resource.GPU, MaxGPUs))
		if first.Run = max(first.Run, job.Run); job.Limit == 0 || first.Limit != 0 && job.Limit > first.Limit {
			first.Limit = job.Limit
		}
	}
	b.Jobs = jobs
}
