//go:build e2e

package scale

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
)

const bytesEach unit = "%.2f B"

// BenchmarkArray runs one array of -jobs indices, of which one in a hundred fails.
func BenchmarkArray(b *testing.B) {
	require.GreaterOrEqual(b, *jobsFlag, 100_000, "-jobs")
	for b.Loop() {
		r := &run{sizes: sizes{jobs: *jobsFlag, nodes: 1000, tenants: 1, history: 100}, t: b, began: time.Now()}
		r.array(r.startServers(1)[0])
		r.figures.print(os.Stdout)
	}
}

func (r *run) array(s *server) {
	r.fillNodes(s)
	heap := s.liveHeap()
	cost := func(when string) {
		r.upTo(100, figure{name: "Live heap an index, " + when, unit: bytesEach, value: (s.liveHeap() - heap) / float64(r.jobs)})
	}
	took := timed(func() {
		s.MustRun("run", "-detach", "-name", "array", "-array", fmt.Sprint("1-", r.jobs), "-cpu", fmt.Sprint(jobMHz), "/opt/simulate")
	})
	r.add(figure{name: "Submitting it", unit: milliseconds, value: inMilliseconds(took)})
	cost("waiting")
	// No array that waits has more to remember than this one.
	s.MustRun("job", "stop", "-index", fmt.Sprintf("2-%d:2", r.jobs), "array")
	cost("with every other one stopped")
	s.MustRun("job", "retry", "array")

	s.turn(Turnover{r.nodes, r.nodes})
	s.control("FailEvery", 100)
	finished := 0
	for _, goal := range []int{r.jobs / 100, r.jobs / 10, r.jobs - 2*r.nodes} {
		s.turn(Turnover{goal - finished, goal - finished})
		finished = goal
		s.await("the results", func() bool {
			var outcomes api.Outcomes
			require.NoError(r.t, json.Unmarshal(s.must(http.MethodGet, "/v1/job/array/outcomes", nil), &outcomes))
			group := outcomes.Groups[0]
			return len(group.Failures) == 1 && group.Succeeded+group.Failures[0].Count == finished
		})
		s.liveHeap() // Collecting the garbage of the run would disturb the times.
		r.besideOneTask(fmt.Sprintf("usher job status, with %d finished", finished), func(id string) { s.MustRun("job", "status", id) })
		r.besideOneTask(fmt.Sprintf("GET outcomes, with %d finished", finished), func(id string) { s.must(http.MethodGet, "/v1/job/"+id+"/outcomes", nil) })
		r.besideOneTask(fmt.Sprintf("The dashboard's list, with %d finished", finished), func(id string) { s.must(http.MethodGet, "/v1/run/"+id+"?per_page=10", nil) })
	}
}

// besideOneTask asks about the array and about a job of one task in turns, so that a busy machine slows both alike.
func (r *run) besideOneTask(name string, ask func(id string)) {
	var array, lone []time.Duration
	for range 31 {
		array, lone = append(array, timed(func() { ask("array") })), append(lone, timed(func() { ask(jobID(0)) }))
	}
	r.add(figure{name: name, unit: milliseconds, value: inMilliseconds(median(array)), baseline: inMilliseconds(median(lone)), against: "for one task"})
}

// liveHeap is in bytes. The second collection empties the pools.
func (s *server) liveHeap() float64 {
	for range 2 {
		s.must(http.MethodGet, "/v1/agent/pprof/heap?gc=1", nil)
	}
	return s.metric("go_memstats_heap_alloc_bytes")
}
