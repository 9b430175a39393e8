package plugintest

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/usher/usher/internal/jobspec"
	"github.com/usher/usher/internal/leader/scoring"
	"github.com/usher/usher/internal/lib/hcltext"
	"github.com/usher/usher/plugins/weights"
	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
)

func jobsToTest(files []string, queue *state.QueueConfig, now time.Time) ([]weights.Job, error) {
	if len(files) == 0 {
		return sampleJobs(now), nil
	}
	var jobs []weights.Job
	for _, file := range files {
		text, err := hcltext.ReadFile(file)
		if err != nil {
			return nil, err
		}
		parsed, err := jobspec.Parse(file, text, jobspec.Options{Environ: os.Environ(), AllowFiles: true, Dir: filepath.Dir(file)})
		if err != nil {
			return nil, err
		}
		compiled, err := parsed.Compile()
		if err != nil {
			return nil, err
		}
		job := &state.Job{Namespace: compiled.Namespace, Id: compiled.ID, Spec: compiled.Spec}
		jobs = append(jobs, scoring.Describe(queue, scheduler.Prices(queue, slices.Values([]*scheduler.Node{{}})), job, queue.LongestTimeLimit(job.Spec), 0, true))
	}
	return jobs, nil
}

func sampleJobs(now time.Time) []weights.Job {
	sample := func(id, tenant string, size int64, count int) weights.Job {
		return weights.Job{ID: id, Namespace: tenant, Tenant: tenant, Priority: 50, Size: size, Count: count}
	}
	small, large, old, urgent := sample("small", "default", 400, 1), sample("large", "research", 48000, 16),
		sample("waited-6h", "research", 3000, 1), sample("urgent", "reports", 3000, 1)
	small.TimeLimit, large.TimeLimit, old.Waited = 10*time.Minute, 12*time.Hour, 6*time.Hour
	urgent.Meta = map[string]string{"urgent": "true", "class": "gold", "deadline": now.Add(2 * time.Hour).UTC().Format(time.RFC3339)}
	return []weights.Job{small, large, old, urgent}
}
