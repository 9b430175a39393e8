//go:build e2e

package limits_test

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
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

func peakMB(t testing.TB, pid int) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	require.NoError(t, err)
	kb, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s+(\d+)`).FindSubmatch(status)[1]), 64)
	require.NoError(t, err)
	return kb / 1024
}

// pausedCluster is pausedServer on three servers. The leader comes first.
func pausedCluster(t testing.TB) []*testbinary.Agent {
	var servers []*testbinary.Agent
	var join []string
	for _, name := range []string{"one", "two", "three"} {
		a := testbinary.NewAgent(t)
		a.Name = name
		servers, join = append(servers, a), append(join, strconv.Quote(a.RaftAddress()))
	}
	config := fmt.Sprintf("queue \"default\" {\nallocator \"local\" { work_dir = %q }\n}\nserver {\nbootstrap_expect = 3\nretry_join = [%s]\n}\n",
		testbinary.TempDir(t), strings.Join(join, ", "))
	for _, a := range servers {
		a.Configure(config)
		a.Start()
	}
	testbinary.Wait(t, "the queue", func() bool { return servers[0].Run("queue", "pause").ExitCode == 0 })
	require.Zero(t, servers[0].RunWithInput(parentJobspec, "job", "run", "-").ExitCode)
	leader := slices.IndexFunc(servers, func(a *testbinary.Agent) bool { return a.RaftAddress() == servers[0].Leader() })
	servers[0], servers[leader] = servers[leader], servers[0]
	return servers
}

// term is the latest raft term that any of the servers has logged.
func term(servers []*testbinary.Agent) (latest int) {
	for _, a := range servers {
		for _, match := range regexp.MustCompile(`term=(\d+)`).FindAllStringSubmatch(a.Output(), -1) {
			n, _ := strconv.Atoi(match[1])
			latest = max(latest, n)
		}
	}
	return latest
}

// loopOnFilters starts clients that read through all the servers until the benchmark ends. Half of them
// block, and half use a filter that decodes every job.
func loopOnFilters(b *testing.B, servers []*testbinary.Agent, clients int) (answers *atomic.Int64) {
	answers = new(atomic.Int64)
	var readers sync.WaitGroup
	b.Cleanup(readers.Wait)
	ctx, client := b.Context(), &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}}
	for i := range clients {
		query := url.Values{"filter": {`Status=="running"`}, "wait": {"1s"}}
		if i%2 == 1 {
			query.Set("filter", `Status=="running" and Priority==1`)
		}
		readers.Go(func() {
			for ctx.Err() == nil {
				request, _ := http.NewRequestWithContext(ctx, http.MethodGet, servers[i%len(servers)].Address()+"/v1/jobs?"+query.Encode(), nil)
				response, err := client.Do(request)
				if err != nil {
					continue
				}
				_, _ = io.Copy(io.Discard, response.Body)
				_ = response.Body.Close()
				if response.StatusCode == http.StatusOK {
					answers.Add(1)
				}
				if i%2 == 0 {
					query.Set("index", response.Header.Get("X-Nomad-Index"))
				}
			}
		})
	}
	return answers
}

// BenchmarkSubmitBesideReaders gives the time of a submission to three servers while clients loop on
// filters over 10,000 jobs, and fails if they cost an election. Give it -benchtime 20s.
func BenchmarkSubmitBesideReaders(b *testing.B) {
	for _, clients := range []int{0, 20, 200} {
		b.Run(strconv.Itoa(clients), func(b *testing.B) {
			servers := pausedCluster(b)
			dispatch(b, servers[0], 10_000)
			before := term(servers)
			require.Positive(b, before)
			answers := loopOnFilters(b, servers, clients)
			var times []time.Duration
			// At a steady rate, so that every size meets the same number of jobs.
			for tick := time.Tick(50 * time.Millisecond); b.Loop(); <-tick {
				began := time.Now()
				dispatch(b, servers[0], 1)
				times = append(times, time.Since(began))
			}
			slices.Sort(times)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms")
			b.ReportMetric(times[len(times)-1].Seconds()*1000, "worst-ms")
			b.ReportMetric(float64(answers.Load())/b.Elapsed().Seconds(), "reads/s")
			require.Equal(b, before, term(servers), "there was an election")
		})
	}
}

// BenchmarkUnreadEventStreams gives the server's peak memory over 20,000 jobs.
func BenchmarkUnreadEventStreams(b *testing.B) {
	for _, streams := range []int{0, 40, 400, 2000} {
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
			b.ReportMetric(peakMB(b, a.PID()), "peak-MB")
		})
	}
}

// simulatedServer has room for 2,000 small tasks, and starts no process for them.
func simulatedServer(t testing.TB) *testbinary.Agent {
	return testbinary.StartAgent(t, fmt.Sprintf("queue \"default\" {\nallocator \"yarnsim\" {\nnodes = 25\nwork_dir = %q\n}\n}", testbinary.TempDir(t)))
}

// BenchmarkStatusOfASweep gives the time of a piped "job status" on a finished count, and the CPU time of command and server.
func BenchmarkStatusOfASweep(b *testing.B) {
	for _, count := range []int{10_000, 100_000} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			a := simulatedServer(b)
			a.MustRun("run", "-name", "sweep", "-count", strconv.Itoa(count), "-memory", "10", "-meta", "usher_sim_duration=0s", "--", "true")
			require.NoError(b, testbinary.Command(a.Dir, "job", "wait", "-address", a.Address(), "sweep").Run())
			for name, flags := range map[string][]string{"default": nil, "all": {"-limit", "0"}} {
				b.Run(name, func(b *testing.B) {
					used := -processorTime(a.PID())
					for b.Loop() {
						status := testbinary.Command(a.Dir, append([]string{"job", "status", "-address", a.Address(), "sweep"}, flags...)...)
						_, err := status.Output()
						require.NoError(b, err)
						used += status.ProcessState.UserTime() + status.ProcessState.SystemTime()
					}
					b.ReportMetric((used+processorTime(a.PID())).Seconds()/float64(b.N), "cpu-s/op")
				})
			}
		})
	}
}

// BenchmarkGroupsOnYARN runs a job's allocations as that many groups of one, and as one group.
// It gives the CPU time and the peak memory of the server and its plugins together.
func BenchmarkGroupsOnYARN(b *testing.B) {
	for _, size := range []struct{ groups, count int }{{25, 1}, {250, 1}, {1, 250}} {
		b.Run(fmt.Sprintf("%dx%d", size.groups, size.count), func(b *testing.B) {
			a := simulatedServer(b)
			var used time.Duration
			for i := 0; b.Loop(); i++ {
				wide := job(fmt.Sprint("wide", i), func(j, _, _ object) {
					var groups []any
					for g := range size.groups {
						groups = append(groups, object{"Name": fmt.Sprint("group", g), "Count": size.count, "Tasks": []any{task("task")}})
					}
					j["TaskGroups"], j["Meta"] = groups, object{"usher_sim_duration": "0s"}
				})
				result := a.RunWithInput(wide, "job", "run", "-wait", "-")
				require.Zero(b, result.ExitCode, result.Stderr)
			}
			var peak float64
			for _, pid := range testbinary.ProcessesUnder(a.Dir) {
				used, peak = used+processorTime(pid), peak+peakMB(b, pid)
			}
			b.ReportMetric(used.Seconds()/float64(b.N), "cpu-s/op")
			b.ReportMetric(peak, "peak-MB")
		})
	}
}
