//go:build e2e

package scale

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
)

// start is what a lone server was like before the flood.
type start struct {
	residentMB, diskMB  float64
	submitRate, placing float64
	commit              float64
	reads               reads
	series              int
}

// baselines leaves every node busy and a few jobs waiting.
func (r *run) baselines(s *server) (at start) {
	at.residentMB, at.diskMB = s.residentMB(), s.diskMB()
	r.fillNodes(s)
	// Submitting and placing take turns, so that the queue stays about as long.
	step := r.few / 2
	r.submit(s, r.few-step/2, clients)
	var submitting, placing time.Duration
	for range r.rounds {
		submitting += r.submit(s, step, clients)
		placing += s.turn(Turnover{step, step})
	}
	at.submitRate, at.placing = rate(r.rounds*step, submitting), rate(r.rounds*step, placing)
	at.commit = r.latency(func() { r.submit(s, 1, 1) }).median
	r.submit(s, r.few-s.queue().Queued, clients)
	return at
}

func (r *run) readBaselines(s *server, at *start) {
	var waiting []api.QueueJob
	require.NoError(r.t, json.Unmarshal(s.must(http.MethodGet, "/v1/queue/jobs", nil), &waiting))
	at.reads = r.read(s, len(waiting), func(i int) string { return waiting[i].ID })
	s.must(http.MethodPut, "/v1/system/gc", nil)
	at.series = len(s.metrics())
}

func (r *run) fillNodes(s *server) {
	r.submit(s, r.nodes, clients)
	s.await("every node to be busy", func() bool { return s.queue().Running == r.nodes })
}

func (r *run) atFew() string { return fmt.Sprintf("at %d jobs", r.few) }

// fill returns how long it took to submit the jobs. Its rates are taken over a
// long stretch, so that they include their share of garbage collection and snapshots.
func (r *run) fill(s *server, at start) time.Duration {
	last := r.jobs / 5
	took := r.submit(s, r.jobs-r.few-last, clients)
	lastTook := r.submit(s, last, clients)
	require.Equal(r.t, r.jobs, s.queue().Queued)
	took = time.Duration(float64(took+lastTook) * float64(r.jobs) / float64(r.jobs-r.few))
	r.add(figure{name: fmt.Sprintf("Submitting %d jobs singly, %d clients", r.jobs, clients), unit: seconds, value: took.Seconds()})
	r.atLeast(0.5, figure{name: "Submit rate, last fifth of the fill", unit: perSecond, value: rate(last, lastTook), baseline: at.submitRate, against: r.atFew()})
	r.add(figure{name: "Resident memory a job, garbage of the fill included", unit: kilobytes, value: r.memoryPerJob(s, at)})

	reads := r.read(s, r.jobs-r.few, func(i int) string { return jobID(r.submitted - 1 - i) })
	compare := func(name string, value, baseline float64) {
		r.atMost(2, figure{name: name, unit: milliseconds, value: value, baseline: baseline, against: r.atFew()})
	}
	compare("The queue's first page", reads.firstPage.median, at.reads.firstPage.median)
	compare("One job: spec, summary and allocations", reads.status.median, at.reads.status.median)
	compare("One job: position and estimated start", reads.position.median, at.reads.position.median)
	r.add(figure{name: "The slowest of those", unit: milliseconds, value: reads.position.slowest, baseline: at.reads.position.slowest, against: r.atFew()})
	compare("100 nodes going or coming", 100*reads.nodeEvent, 100*at.reads.nodeEvent)
	return took
}

func (r *run) memoryPerJob(s *server, at start) float64 {
	return (s.residentMB() - at.residentMB) * 1000 / float64(r.jobs)
}

// watchIdle returns the function that ends the watch.
func (r *run) watchIdle(s *server, at start) func() {
	began, before := time.Now(), s.cpuSeconds()
	return func() {
		time.Sleep(r.idle - time.Since(began))
		share := (s.cpuSeconds() - before) / time.Since(began).Seconds()
		r.upTo(2, figure{name: "Idle, share of a core", unit: percent, value: 100 * share})
		if memory := (figure{name: "Resident memory a job, idle", unit: kilobytes, value: r.memoryPerJob(s, at)}); *nomadFlag > 0 {
			memory.baseline, memory.against = *nomadFlag, "Nomad"
			r.atMost(1.0/25, memory)
		} else {
			r.add(memory)
		}
		r.add(figure{name: "Of which, live heap", unit: kilobytes, value: s.metric("go_memstats_heap_alloc_bytes") / 1000 / float64(r.jobs)})
		r.add(figure{name: "Disk a job, idle", unit: kilobytes, value: s.diskMB() * 1000 / float64(r.jobs)})
	}
}

func (r *run) restart(s *server, fillTime time.Duration) {
	s.Kill()
	took := timed(func() {
		s.Start()
		s.turn(Turnover{1, 1})
	})
	r.atMost(1.0/3, figure{name: "Lone server: restart until it places", unit: seconds, value: took.Seconds(), baseline: fillTime.Seconds(), against: "to submit"})
}

// drain runs every job, and has them all collected.
func (r *run) drain(s *server, at start) {
	waiting, first := s.queue().Queued, r.jobs/5
	took := s.turn(Turnover{first, first})
	r.atLeast(0.5, figure{name: "Placement rate, first fifth of the queue", unit: perSecond, value: rate(first, took), baseline: at.placing, against: r.atFew()})
	took += s.turn(Turnover{waiting - first + r.nodes, waiting - first})
	s.await("the last results", func() bool { return s.queue().Running == 0 })
	r.add(figure{name: "Running them all", unit: seconds, value: took.Seconds()})
	// A series appears on first use, and the baselines may have seen no snapshot.
	r.atMost(1.5, figure{name: "Metric series", unit: count, value: float64(len(s.metrics())), baseline: float64(at.series), against: r.atFew()})

	peakMemory, peakDisk := s.residentMB(), s.diskMB()
	r.add(figure{name: "Collecting them all", unit: seconds, value: timed(func() { s.must(http.MethodPut, "/v1/system/gc", nil) }).Seconds()})
	require.JSONEq(r.t, "[]", string(s.must(http.MethodGet, "/v1/jobs?per_page=1", nil)))
	// "Near" is having given back 95% of what the flood took.
	near := func(start, peak float64) float64 { return start + (peak-start)/20 }
	memoryBound, diskBound := near(at.residentMB, peakMemory), near(at.diskMB, peakDisk)
	for deadline := time.Now().Add(r.settle); time.Now().Before(deadline) && (s.residentMB() > memoryBound || s.diskMB() > diskBound); {
		time.Sleep(time.Second)
	}
	from := func(peak float64) string { return fmt.Sprintf("empty, %.0f MB at the peak", peak) }
	r.upTo(memoryBound, figure{name: "Afterwards: resident memory", unit: megabytes, value: s.residentMB(), baseline: at.residentMB, against: from(peakMemory)})
	r.upTo(diskBound, figure{name: "Afterwards: disk", unit: megabytes, value: s.diskMB(), baseline: at.diskMB, against: from(peakDisk)})

	again := r.baselines(s)
	r.atLeast(0.8, figure{name: "Afterwards: submit rate", unit: perSecond, value: again.submitRate, baseline: at.submitRate, against: "at first"})
	r.atMost(1.25, figure{name: "Afterwards: one client's commit", unit: milliseconds, value: again.commit, baseline: at.commit, against: "at first"})
}
