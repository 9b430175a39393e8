//go:build e2e

package scale

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

const (
	clients      = 64
	burstClients = 512
	jobMHz       = 1000
)

var client = http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: burstClients, DisableCompression: true}}

var errShed = errors.New("the server answered 429")

func (s *server) try(method, path string, body io.Reader) ([]byte, error) {
	request, err := http.NewRequest(method, s.Address()+path, body)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	switch response.StatusCode {
	case http.StatusOK:
		return answer, err
	case http.StatusTooManyRequests:
		return nil, fmt.Errorf("%w: %s", errShed, answer)
	}
	return nil, fmt.Errorf("%s %s: %s: %s", method, path, response.Status, answer)
}

const jobTemplate = `{"Job": {"ID": %q, "Type": "batch", %s"Meta": {"team": "team-%d", "usher_time_limit": "1h"},
"TaskGroups": [{"Name": "main", "Tasks": [{"Name": "main", "Driver": "raw_exec",
"Config": {"command": "/opt/simulate", "args": ["--input", "/data/%s.csv"]}, "Resources": {"CPU": %d, "MemoryMB": %d}}]}]}}`

// jobID scatters the IDs, since sorted ones would flatter the indexes.
func jobID(number int) string { return fmt.Sprintf("job-%08x", uint32(number)*0x9e3779b1) }

func (r *run) job(id string, number int, more string) io.Reader {
	return strings.NewReader(fmt.Sprintf(jobTemplate, id, more, number%r.tenants, id, jobMHz, 256<<(number/r.tenants%4)))
}

// together has some clients make calls, numbered from 0, for as long as there are more.
func (r *run) together(clients int, more func(call int) bool, call func(int) error) {
	var next atomic.Int64
	group, ctx := errgroup.WithContext(r.t.Context())
	for range clients {
		group.Go(func() (err error) {
			for err == nil && ctx.Err() == nil {
				i := int(next.Add(1)) - 1
				if !more(i) {
					break
				}
				err = call(i)
			}
			return err
		})
	}
	require.NoError(r.t, group.Wait())
}

// submit registers new jobs, one to a request.
func (r *run) submit(s *server, jobs, clients int) time.Duration {
	first := r.submitted
	r.submitted += jobs
	return timed(func() {
		r.together(clients, func(i int) bool { return i < jobs }, func(i int) error {
			_, err := s.try(http.MethodPut, "/v1/jobs", r.job(jobID(first+i), first+i, ""))
			return err
		})
	})
}

// latency is in milliseconds.
type latency struct{ median, slowest float64 }

func (r *run) latency(call func()) latency {
	times := make([]time.Duration, 20*r.rounds+1)
	for i := range times {
		times[i] = timed(call)
	}
	return latency{inMilliseconds(median(times)), inMilliseconds(slices.Max(times))}
}

// awaitQuiet lets the server finish with a flood: its last snapshot, which can come minutes later, and its garbage.
func (r *run) awaitQuiet(s *server) {
	const threshold = 16384 // The default snapshot_threshold.
	unsaved := func() bool { return s.raftStat("last_log_index")-s.raftStat("last_snapshot_index") >= threshold }
	for deadline := time.Now().Add(5 * r.settle); time.Now().Before(deadline) && unsaved(); {
		time.Sleep(time.Second)
	}
	const look = 6 * time.Second // A server gives memory back after five quiet seconds.
	for deadline := time.Now().Add(r.settle); time.Now().Before(deadline); {
		before := s.cpuSeconds()
		if time.Sleep(look); s.cpuSeconds()-before < look.Seconds()/20 {
			return
		}
	}
}

// reads holds the latencies of a server's answers, and the time that it takes over a change of its nodes.
type reads struct {
	firstPage, status, position latency
	nodeEvent                   float64
}

// read asks about waiting jobs, picked at random by their number.
func (r *run) read(s *server, jobs int, id func(number int) string) (took reads) {
	r.awaitQuiet(s)
	random := rand.New(rand.NewPCG(1, 0))
	anyJob := func() string { return "/v1/job/" + id(random.IntN(jobs)) }
	firstPage := func() { s.must(http.MethodGet, "/v1/queue/jobs?per_page=50", nil) }
	took.firstPage = r.latency(firstPage)
	took.status = r.latency(func() {
		job := anyJob()
		for _, part := range []string{"", "/summary", "/allocations"} {
			s.must(http.MethodGet, job+part, nil)
		}
	})
	took.position = r.latency(func() { s.must(http.MethodGet, anyJob()+"/explain", nil) })
	// A single round is too noisy to judge by.
	churns := make([]time.Duration, r.rounds)
	for i := range churns {
		churns[i] = timed(func() {
			s.control("Churn", r.nodes)
			firstPage() // It comes after the events.
		})
	}
	r.say("every node went and came back in %v", churns)
	took.nodeEvent = inMilliseconds(median(churns)) / float64(2*r.nodes)
	return took
}
