//go:build e2e

package limits_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

const parentJobspec = `job "p" {
  type = "batch"
  parameterized {}
  meta { usher_sim_duration = "0s" }
  task "t" {
    driver = "raw_exec"
    config { command = "true" }
  }
}`

// pausedServer has a parameterized job "p", whose children wait.
func pausedServer(t testing.TB) *testbinary.Agent {
	a := testbinary.StartAgent(t, "")
	a.MustRun("queue", "pause")
	require.Zero(t, a.RunWithInput(parentJobspec, "job", "run", "-").ExitCode)
	return a
}

func dispatch(t testing.TB, a *testbinary.Agent, jobs int) {
	body := append([]byte(`{"Jobs":[{}`), bytes.Repeat([]byte(",{}"), jobs-1)...)
	response, err := http.Post(a.Address()+"/v1/job/p/dispatch/batch", "application/json", bytes.NewReader(append(body, "]}"...)))
	require.NoError(t, err)
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	require.Equal(t, http.StatusOK, response.StatusCode)
}

func peakMB(t testing.TB, a *testbinary.Agent) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", a.PID()))
	require.NoError(t, err)
	kb, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s+(\d+)`).FindSubmatch(status)[1]), 64)
	require.NoError(t, err)
	return kb / 1024
}

// BenchmarkSubmitBesideReaders gives the time of a submission while clients loop on a filter that decodes 10,000 jobs.
func BenchmarkSubmitBesideReaders(b *testing.B) {
	for _, clients := range []int{0, 20, 200} {
		b.Run(strconv.Itoa(clients), func(b *testing.B) {
			a := pausedServer(b)
			dispatch(b, a, 10_000)
			ctx, stop := context.WithTimeout(b.Context(), time.Minute)
			var readers, begun sync.WaitGroup
			defer readers.Wait()
			defer stop()
			client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}}
			for range clients {
				begun.Add(1)
				readers.Go(func() {
					begun.Done()
					for ctx.Err() == nil {
						request, _ := http.NewRequestWithContext(ctx, http.MethodGet, a.Address()+"/v1/jobs?filter="+url.QueryEscape(`Status=="running" and Priority==1`), nil)
						if response, err := client.Do(request); err == nil {
							_, _ = io.Copy(io.Discard, response.Body)
							_ = response.Body.Close()
						}
					}
				})
			}
			begun.Wait()
			for b.Loop() {
				dispatch(b, a, 1)
			}
		})
	}
}

// BenchmarkUnreadEventStreams gives the server's peak memory over 20,000 jobs.
func BenchmarkUnreadEventStreams(b *testing.B) {
	for _, streams := range []int{0, 40, 400} {
		b.Run(strconv.Itoa(streams), func(b *testing.B) {
			a := pausedServer(b)
			for range streams {
				conn, err := net.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", a.HTTPPort))
				require.NoError(b, err)
				defer conn.Close()
				_, err = io.WriteString(conn, "GET /v1/event/stream HTTP/1.1\r\nHost: localhost\r\n\r\n")
				require.NoError(b, err)
				_, err = conn.Read(make([]byte, 1))
				require.NoError(b, err)
			}
			for b.Loop() {
				for range 40 {
					dispatch(b, a, 500)
				}
			}
			b.ReportMetric(peakMB(b, a), "peak-MB")
		})
	}
}

// BenchmarkStatusOfASweep gives the time of a piped "job status" on a finished count.
func BenchmarkStatusOfASweep(b *testing.B) {
	for _, count := range []int{10_000, 100_000} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			a := testbinary.StartAgent(b, "queue \"default\" {\nallocator \"local\" { cpu = 1600 }\n}")
			a.MustRun("run", "-name", "sweep", "-count", strconv.Itoa(count), "-memory", "10", "--", "true")
			for a.Run("job", "status", "-filter", `Status == "dead"`).Stdout == "" {
				time.Sleep(time.Second)
			}
			for name, flags := range map[string][]string{"default": nil, "all": {"-limit", "0"}} {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						a.MustRun(append([]string{"job", "status", "sweep"}, flags...)...)
					}
				})
			}
		})
	}
}
