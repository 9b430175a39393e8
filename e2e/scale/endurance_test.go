//go:build e2e

package scale

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var finishedFlag = flag.Int("finished", 2_000_000, "how many jobs BenchmarkEndurance runs")

// BenchmarkEndurance runs jobs flat out on a server with the default retention, so that none is collected:
//
//	go test -tags e2e ./e2e/scale -run '^$' -bench Endurance -benchtime 1x -timeout 60m
func BenchmarkEndurance(b *testing.B) {
	const defaultHistory = 1_000_000
	for b.Loop() {
		r := &run{sizes: sizes{nodes: 5000, tenants: 1000, history: defaultHistory, rounds: 5, settle: 75 * time.Second}, t: b, began: time.Now()}
		r.endure(*finishedFlag)
		r.figures.print(os.Stdout)
	}
}

// wear is how a server does over a stretch of jobs, and once it has rested.
type wear struct{ rate, busyMB, restingMB, lookUp float64 }

func (r *run) endure(jobs int) {
	s := r.startServers(1)[0]
	r.say("profiles: go tool pprof %s/v1/agent/pprof/profile", s.Address())
	tenth := jobs / 10
	early := r.runFlatOut(s, tenth, tenth)
	late := r.runFlatOut(s, jobs-tenth, tenth)

	after := fmt.Sprintf("after %d", tenth)
	r.atMost(1.2, figure{name: fmt.Sprintf("Resident memory after %d jobs, at rest", jobs), unit: megabytes, value: late.restingMB, baseline: early.restingMB, against: after})
	r.atMost(1.2, figure{name: "The most while the last tenth ran", unit: megabytes, value: late.busyMB, baseline: early.busyMB, against: "the first tenth"})
	r.add(figure{name: "Jobs submitted and run, last tenth", unit: perSecond, value: late.rate, baseline: early.rate, against: "the first tenth"})
	r.add(figure{name: "One finished job: spec, summary and allocations", unit: milliseconds, value: late.lookUp, baseline: early.lookUp, against: after})
	r.add(figure{name: "Disk a finished job", unit: kilobytes, value: s.diskMB() * 1000 / float64(jobs)})
	s.Kill()
	r.add(figure{name: "Restart until it answers", unit: seconds, value: timed(func() { s.Start(); s.turn(Turnover{}) }).Seconds()})
	require.Contains(r.t, string(s.must(http.MethodGet, "/v1/job/"+jobID(0)+"/result", nil)), "succeeded")
	r.add(figure{name: "Collecting them all", unit: seconds, value: timed(func() { s.must(http.MethodPut, "/v1/system/gc", nil) }).Seconds()})
}

// runFlatOut measures the last so many of the jobs.
func (r *run) runFlatOut(s *server, jobs, measured int) (w wear) {
	var took time.Duration
	for left := jobs; left > 0; left -= r.nodes {
		wave := min(left, r.nodes)
		waveTook := r.submit(s, wave, clients) + s.turn(Turnover{Ends: wave})
		if left <= measured {
			took, w.busyMB = took+waveTook, max(w.busyMB, s.residentMB())
		}
	}
	s.await("the last results", func() bool { return s.queue().Running+s.queue().Queued == 0 })
	r.awaitQuiet(s)
	w.rate, w.restingMB = rate(measured, took), s.residentMB()
	asked := 0
	w.lookUp = r.latency(func() {
		asked += 7919
		for _, part := range []string{"", "/summary", "/allocations"} {
			s.must(http.MethodGet, "/v1/job/"+jobID(asked%r.submitted)+part, nil)
		}
	}).median
	return w
}
