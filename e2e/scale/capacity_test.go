//go:build e2e && linux

package scale

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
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

	"github.com/usher/usher/api"
)

var (
	waitingFlag = flag.Int("waiting", 10_000_000, "how many jobs BenchmarkCapacity has wait")
	singlyFlag  = flag.Int("singly", 2, "how many tenths of them come one by one, each with its own spec; the rest are dispatched in bulk")
)

// BenchmarkCapacity fills one server, and has it list, place and restart, all within 16 GB:
//
//	go test -tags e2e ./e2e/scale -run '^$' -bench Capacity -benchtime 1x -timeout 3h
func BenchmarkCapacity(b *testing.B) {
	const memory = 16e9
	// The server inherits the limit, and paces its garbage collector by it.
	require.NoError(b, unix.Setrlimit(unix.RLIMIT_DATA, &unix.Rlimit{Cur: memory, Max: memory}))
	require.True(b, 1 <= *singlyFlag && *singlyFlag <= 10, "-singly is from 1 to 10")
	for b.Loop() {
		r := &run{t: b, began: time.Now(), sizes: sizes{
			jobs: *waitingFlag, nodes: 5000, tenants: 1000, history: 1_000_000, rounds: 1, settle: 75 * time.Second,
			limits: fmt.Sprintf("max_waiting_jobs = %d\nmax_job_data_mb = 16384", *waitingFlag),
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
	s.must(http.MethodPut, "/v1/jobs", r.job("sweep", 0, `"ParameterizedJob": {"MetaOptional": ["team", "input"]}, `))
	for i := range 10 {
		var took time.Duration
		if i < *singlyFlag {
			took = r.submit(s, tenth, burstClients)
		} else {
			took = r.dispatchInBulk(s, "sweep", tenth)
		}
		r.say("%d waiting, at %.0f a second, in %.0f MB", (i+1)*tenth, rate(tenth, took), s.residentMB())
	}
	require.Equal(r.t, 10*tenth, s.queue().Queued)
	r.awaitQuiet(s)
	r.add(figure{name: "Resident memory a job, at rest", unit: kilobytes, value: (s.residentMB() - empty) * 1000 / float64(r.jobs)})
	r.add(figure{name: "Disk a job", unit: kilobytes, value: s.diskMB() * 1000 / float64(r.jobs)})
	for _, path := range []string{"/v1/queue/jobs?per_page=50", "/v1/job/" + jobID(r.submitted-1), "/v1/job/" + jobID(r.submitted-1) + "/explain"} {
		r.add(figure{name: "GET " + path, unit: milliseconds, value: r.latency(func() { s.must(http.MethodGet, path, nil) }).median})
	}
	placed := min(100_000, tenth)
	r.add(figure{name: "Placement rate", unit: perSecond, value: rate(placed, s.turn(Turnover{placed, placed}))})
	r.upTo(limitMB, figure{name: "Resident memory at its peak", unit: megabytes, value: s.peakMB()})

	s.Kill()
	r.add(figure{name: "Restart until it places", unit: seconds, value: timed(func() { s.Start(); s.turn(Turnover{1, 1}) }).Seconds()})
	r.upTo(limitMB, figure{name: "The peak of that restart", unit: megabytes, value: s.peakMB()})
}

// dispatchInBulk gives each child a tenant, a meta value and a payload of its own.
func (r *run) dispatchInBulk(s *server, parent string, jobs int) time.Duration {
	const size = 5000
	return timed(func() {
		r.together(2, func(i int) bool { return i*size < jobs }, func(i int) error {
			batch := api.DispatchBatch{Jobs: make([]api.Dispatch, min(size, jobs-i*size))}
			for j := range batch.Jobs {
				input := "/data/" + rand.Text() + ".csv"
				batch.Jobs[j].Meta = map[string]string{"team": fmt.Sprintf("team-%d", j%r.tenants), "input": input}
				batch.Jobs[j].Payload = []byte(rand.Text() + rand.Text())
			}
			body, err := json.Marshal(batch)
			if err == nil {
				_, err = s.try(http.MethodPut, "/v1/job/"+parent+"/dispatch/batch", bytes.NewReader(body))
			}
			return err
		})
	})
}

func (s *server) peakMB() float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.PID()))
	require.NoError(s.t, err)
	kibibytes, err := strconv.ParseFloat(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(string(status))[1], 64)
	require.NoError(s.t, err)
	return kibibytes * 1024 / 1e6
}
