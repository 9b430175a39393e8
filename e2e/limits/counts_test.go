//go:build e2e

package limits_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

// The limits that can be moved are set low here, so that a hundred times over is within a test's means.

// flood makes calls, 64 at a time, and returns how many were served. The rest must be refused by name.
func flood(t *testing.T, calls int, limit string, call func(i int) answer) (served int) {
	answers := make([]answer, calls)
	var callers sync.WaitGroup
	for first := range 64 {
		callers.Go(func() {
			for i := first; i < calls; i += 64 {
				answers[i] = call(i)
			}
		})
	}
	callers.Wait()
	for _, got := range answers {
		if got.status == http.StatusOK {
			served++
		} else if !got.is(t, http.StatusTooManyRequests, limit) {
			break
		}
	}
	return served
}

func TestWaitingJobsAndTenants(t *testing.T) {
	s := start(t, "max_tenants = 5\nmax_waiting_jobs = 20")
	s.MustRun("queue", "pause", "default")
	submit := func(id, tenant string) answer {
		return s.call("PUT /v1/jobs", job(id, func(j, _, _ object) { j["Meta"] = object{"team": tenant} }))
	}
	submit("first", "known").is(t, http.StatusOK, "")
	assert.Equal(t, 4, flood(t, 500, "max_tenants of 5", func(i int) answer { return submit(fmt.Sprint("a", i), fmt.Sprint(i)) }))
	assert.Equal(t, 15, flood(t, 2000, "max_waiting_jobs of 20", func(i int) answer { return submit(fmt.Sprint("b", i), "known") }))
	s.MustRun("job", "stop", "first")
	submit("last", "known").is(t, http.StatusOK, "")
}

func TestParentsAndJobData(t *testing.T) {
	s := start(t, "max_parent_jobs = 3\nmax_job_data_mb = 1")
	s.MustRun("queue", "pause", "default")
	parent := func(id string) answer {
		return s.call("PUT /v1/jobs", job(id, func(j, _, _ object) { j["ParameterizedJob"] = object{} }))
	}
	parent("first").is(t, http.StatusOK, "")
	assert.Equal(t, 2, flood(t, 300, "max_parent_jobs of 3", func(i int) answer { return parent(fmt.Sprint("p", i)) }))
	body := encode(object{"Payload": make([]byte, 16<<10)})
	assert.Equal(t, 64, flood(t, 640, "max_job_data_mb of 1", func(int) answer { return s.call("PUT /v1/job/first/dispatch", body) }))
}

func TestRequestRate(t *testing.T) {
	s := start(t, "requests_per_second = 20")
	greedy := *s
	greedy.token = strings.TrimSpace(s.MustRun("acl", "token", "create", "-role", "read"))
	began := time.Now()
	served := flood(t, 2000, "requests_per_second", func(int) answer { return greedy.call("GET /v1/jobs", "") })
	assert.GreaterOrEqual(t, served, 20)
	assert.LessOrEqual(t, float64(served), 20+20*time.Since(began).Seconds())
	s.call("GET /v1/jobs", "").is(t, http.StatusOK, "")
}

func TestSubmissionsAreShedAndResultsAreNot(t *testing.T) {
	s := start(t, "max_submissions_in_flight = 1")
	served := flood(t, 300, "max_submissions_in_flight", func(i int) answer {
		s.call("DELETE /v1/job/none", "").is(t, http.StatusNotFound, "")
		return s.call("PUT /v1/jobs", job(fmt.Sprint("job", i), nil))
	})
	require.Positive(t, served)
	require.Less(t, served, 300)
	testbinary.Wait(t, "every job that was taken to succeed", func() bool {
		return strings.Count(s.call("GET /v1/queue/history", "").body, `"succeeded"`) == served
	})
}

func TestConnections(t *testing.T) {
	for _, setting := range []string{"max_connections", "max_connections_per_address"} {
		t.Run(setting, func(t *testing.T) {
			s := start(t, setting+" = 10")
			ask := func(conn net.Conn) answer {
				_, _ = io.WriteString(conn, s.head("GET /v1/queues", 0))
				return hear(conn)
			}
			var held []net.Conn
			testbinary.Wait(t, "ten connections", func() bool {
				if conn := s.dial(); ask(conn).status == http.StatusOK {
					held = append(held, conn)
				}
				return len(held) == 10
			})
			ask(s.dial()).is(t, http.StatusTooManyRequests, "("+setting+")")
			var silent []net.Conn
			for range 1000 {
				silent = append(silent, s.dial())
			}
			for _, conn := range silent {
				_, err := conn.Read(make([]byte, 1))
				require.ErrorIs(t, err, io.EOF)
			}
			for _, conn := range held {
				ask(conn).is(t, http.StatusOK, "")
				conn.Close()
			}
		})
	}
}

func TestSlowClients(t *testing.T) {
	s := start(t, `request_timeout = "2s"`)
	headers, body, blocked := s.dial(), s.dial(), s.dial()
	_, _ = io.WriteString(headers, "GET /v1/jobs HTTP/1.1\r\n")
	_, _ = io.WriteString(body, s.head("PUT /v1/jobs", 100)+"{")
	began := time.Now()
	_, _ = io.WriteString(blocked, s.head("GET /v1/jobs?index=1000&wait=3s", 0))
	assert.NotEqual(t, http.StatusOK, hear(headers).status)
	hear(body).is(t, http.StatusBadRequest, "limit of 2s (request_timeout)")
	hear(blocked).is(t, http.StatusOK, "")
	assert.Greater(t, time.Since(began), 2500*time.Millisecond, "a blocking query outlasts the timeout")
}

func TestLargeBodiesAtOnce(t *testing.T) {
	s := start(t, `request_timeout = "10m"`)
	const size, room = 4 << 20, 16
	text := padded(`{"Job": 1}`, size)
	var held []net.Conn
	for range room {
		conn := s.dial()
		// The server asks for the body once it has room for it.
		_, _ = io.WriteString(conn, strings.Replace(s.head("PUT /v1/jobs", size), "Host:", "Expect: 100-continue\r\nHost:", 1))
		require.Equal(t, http.StatusContinue, hear(conn).status)
		_, _ = io.WriteString(conn, text[:size-1])
		held = append(held, conn)
	}
	assert.Zero(t, flood(t, 100*room, "64 MiB", func(int) answer {
		conn := s.dial()
		defer conn.Close()
		_, _ = io.WriteString(conn, strings.Replace(s.head("PUT /v1/jobs", size), "Host:", "Expect: 100-continue\r\nHost:", 1))
		return hear(conn)
	}))
	s.call("PUT /v1/jobs?hold", job("small", nil)).is(t, http.StatusOK, "")
	for _, conn := range held {
		_, _ = io.WriteString(conn, " ")
	}
	for _, conn := range held {
		hear(conn).is(t, http.StatusBadRequest, "")
	}
}

func TestManyCostlyJobspecsAtOnce(t *testing.T) {
	s := start(t, "")
	body := encode(object{"JobHCL": strings.Repeat("a=1\n", 200_000)})
	flood(t, 128, "limit of", func(int) answer {
		got := s.call("PUT /v1/jobs/parse", body)
		if got.status == http.StatusBadRequest || got.status == 0 {
			got.status = http.StatusOK // It was parsed, or cut off while it was still sending.
		}
		return got
	})
}
