package plugintest

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/jobspec"
	"github.com/usher/usher/internal/leader/scoring"
	"github.com/usher/usher/internal/lib/hcltext"
	"github.com/usher/usher/plugins/weights"
	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// maxSampledTenants bounds the tenants of a config that get a sample job.
const maxSampledTenants = 20

func jobsToTest(files []string, queue *state.QueueConfig, now time.Time) ([]weights.Job, error) {
	if len(files) == 0 {
		jobs := sampleJobs(now)
		// A config's own tenants are worth more than made-up ones.
		if queue.Weights != nil {
			for _, tenant := range queue.Tenants[:min(len(queue.Tenants), maxSampledTenants)] {
				job := jobs[0]
				job.ID, job.Tenant = "small-of-"+tenant.Name, tenant.Name
				jobs = append(jobs, job)
			}
		}
		return jobs, nil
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

// sampleQueue puts one of the samples' tenants in a department that has a quota and a budget.
func sampleQueue() *state.QueueConfig {
	queue := config.NewQueue("default")
	budget := &state.Budget{Amounts: []*state.Amount{{Name: resource.Cores, Count: state.BudgetUnits(resource.Cores, 1000)}}}
	queue.Tenants = []*state.TenantPolicy{
		{Name: "research", Parent: "science", Shares: 2, MaxRunning: 100},
		{Name: "science", HasChildren: true, Shares: 3, Quota: []*state.Amount{{Name: resource.GPU, Count: 16}}, Budget: budget},
	}
	return queue
}
