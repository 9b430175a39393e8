package pluginhost

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/plugins/weights"
)

var benchWeight = weights.Flat(func(job weights.Job) float64 {
	if job.Meta["class"] == "gold" {
		return 1
	}
	return 1 - float64(job.Size)/64000
})

func serveBenchWeight() { weights.Serve(benchWeight) }

func benchJobs(n int) []weights.Job {
	jobs := make([]weights.Job, n)
	for i := range jobs {
		team := fmt.Sprint("team-", i%128)
		jobs[i] = weights.Job{
			ID: fmt.Sprintf("report/dispatch-1700000000-%08x", i), Namespace: "default", Tenant: team,
			Meta:     map[string]string{"team": team, "class": "silver"},
			Priority: 50, Size: int64(i % 64000), Count: 1, TimeLimit: time.Hour, Waited: time.Duration(i) * time.Millisecond,
		}
	}
	return jobs
}

// BenchmarkScore100kJobs compares a subprocess, through the host, with the same
// function in this process, where requests and answers are encoded all the same.
func BenchmarkScore100kJobs(b *testing.B) {
	jobs := benchJobs(100_000)
	w := newHost(b, Options{}).StartWeight(WeightSpec{Name: "bench"})
	require.NoError(b, w.Ready(b.Context()))
	local, err := weights.Open(benchWeight, "")
	require.NoError(b, err)

	var inside, outside time.Duration
	for b.Loop() {
		began := time.Now()
		for batch := range slices.Chunk(jobs, maxBatchLength) {
			_, err := local.ScoreJobs(b.Context(), noon, batch)
			require.NoError(b, err)
		}
		inside += time.Since(began)

		began = time.Now()
		_, err := w.ScoreJobs(b.Context(), noon, jobs)
		require.NoError(b, err)
		outside += time.Since(began)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(inside.Seconds()*1000/float64(b.N), "in-process-ms")
	b.ReportMetric(outside.Seconds()*1000/float64(b.N), "subprocess-ms")
	b.ReportMetric(float64(outside)/float64(inside), "ratio")
}

// BenchmarkAgeOf1MJobs is what one built-in costs a new leader.
func BenchmarkAgeOf1MJobs(b *testing.B) {
	jobs := benchJobs(1_000_000)
	w := newHost(b, Options{}).StartWeight(WeightSpec{Name: "age"})
	for b.Loop() {
		_, err := w.ScoreJobs(b.Context(), noon, jobs)
		require.NoError(b, err)
	}
}

func BenchmarkLaunch(b *testing.B) {
	h := newHost(b, Options{})
	for b.Loop() {
		_, err := h.CheckWeight(b.Context(), "age", block(""))
		require.NoError(b, err)
	}
}
