//go:build e2e && linux

package scale

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

var waitingFlag = flag.Int("waiting", 10_000_000, "how many jobs BenchmarkCapacity has wait")

// BenchmarkCapacity fills one server, job by job, and has it list, place and restart, all within 16 GB:
//
//	go test -tags e2e ./e2e/scale -run '^$' -bench Capacity -benchtime 1x -timeout 3h
func BenchmarkCapacity(b *testing.B) {
	const memory = 16e9
	// The server inherits the limit, and paces its garbage collector by it.
	require.NoError(b, unix.Setrlimit(unix.RLIMIT_DATA, &unix.Rlimit{Cur: memory, Max: memory}))
	for b.Loop() {
		r := &run{t: b, began: time.Now(), sizes: sizes{
			jobs: *waitingFlag, nodes: 5000, tenants: 1000, history: 1_000_000, rounds: 1, settle: 75 * time.Second,
			limits: fmt.Sprintf("max_waiting_jobs = %d", *waitingFlag),
		}}
		r.fillToCapacity(memory / 1e6)
		r.figures.print(os.Stdout)
	}
}

func (r *run) fillToCapacity(limitMB float64) {
	s := r.startServers(1)[0]
	r.say("profiles: go tool pprof %s/v1/agent/pprof/profile", s.Address())
	r.fillNodes(s)
	empty, tenth := s.residentMB(), r.jobs/10
	var rates []float64
	for range 10 {
		rates = append(rates, rate(tenth, r.submit(s, tenth, clients)))
		r.say("%d waiting, at %.0f a second, in %.0f MB", len(rates)*tenth, rates[len(rates)-1], s.residentMB())
	}
	require.Equal(r.t, 10*tenth, s.queue().Queued)
	r.add(figure{name: "Submit rate, last tenth", unit: perSecond, value: rates[9], baseline: rates[0], against: "the first"})
	r.awaitQuiet(s)
	r.add(figure{name: "Resident memory a job, at rest", unit: kilobytes, value: (s.residentMB() - empty) * 1000 / float64(r.jobs)})
	r.add(figure{name: "Disk a job", unit: kilobytes, value: s.diskMB() * 1000 / float64(r.jobs)})
	for _, path := range []string{"/v1/queue/jobs?per_page=50", "/v1/job/" + jobID(r.jobs/2), "/v1/job/" + jobID(r.jobs/2) + "/explain"} {
		r.add(figure{name: "GET " + path, unit: milliseconds, value: r.latency(func() { s.must(http.MethodGet, path, nil) }).median})
	}
	placed := min(100_000, tenth)
	r.add(figure{name: "Placement rate", unit: perSecond, value: rate(placed, s.turn(Turnover{placed, placed}))})
	r.upTo(limitMB, figure{name: "Resident memory at its peak", unit: megabytes, value: s.peakMB()})

	s.Kill()
	r.add(figure{name: "Restart until it places", unit: seconds, value: timed(func() { s.Start(); s.turn(Turnover{1, 1}) }).Seconds()})
	r.upTo(limitMB, figure{name: "The peak of that restart", unit: megabytes, value: s.peakMB()})
}

func (s *server) peakMB() float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.PID()))
	require.NoError(s.t, err)
	kibibytes, err := strconv.ParseFloat(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(string(status))[1], 64)
	require.NoError(s.t, err)
	return kibibytes * 1024 / 1e6
}
