//go:build e2e && linux

package bench

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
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

// runner has room for ten small jobs.
type runner interface {
	// run submits instances of a command and returns the time until the last had ended. All must succeed.
	run(jobs, slots int, command ...string) time.Duration
	// runArray does so with the tasks of one job.
	runArray(tasks, slots int, command ...string) time.Duration
	// pids are the processes from which all of the system's descend, if it has any between runs.
	pids() []int
}

// system is a runner that is also a server, where jobs can wait.
type system interface {
	runner
	// fill takes up all the room, so that later jobs wait.
	fill()
	// submit sends jobs, each with a spec of its own, and returns the time until the last was acknowledged.
	submit(jobs, clients int) time.Duration
	// submitInBulk does so with instances of one spec, in the quickest way that the system has.
	submitInBulk(jobs int) time.Duration
	// settle returns once the scheduler has taken in every job that was acknowledged.
	settle()
	// waiting counts the jobs that wait.
	waiting() int
}

var systemNames = []string{"usher", "nomad", "slurm", "hyperqueue", "xargs"}

var systems = map[string]struct {
	usable  func() error
	version func(testing.TB) string
	start   func(t testing.TB, workload string) runner
}{
	"usher":      {func() error { return nil }, usherVersion, startUsher},
	"nomad":      {nomadUsable, nomadVersion, startNomad},
	"slurm":      {slurmUsable, slurmVersion, startSlurm},
	"hyperqueue": {hyperQueueUsable, hyperQueueVersion, startHyperQueue},
	"xargs":      {xargsUsable, xargsVersion, startXargs},
}

const (
	manyClients = 64
	manySlots   = 10
	// nomadBacklog is as many waiting jobs as Nomad is ever given. It needs over a gigabyte for them.
	nomadBacklog = 20_000
	// nomadMemoryJobs are as many as it evaluates within a minute.
	nomadMemoryJobs = 6000
	// rest is how long jobs have waited in a quiet server when their memory is read.
	rest = 10 * time.Second
)

type workload struct {
	name string
	// jobs, by system, are enough for a steady rate. A slower system gets fewer, and so a shorter queue to look after.
	// A system with none is left out.
	jobs map[string]int
	// measure returns figures by the name of their row.
	measure measure[runner]
}

type measure[S runner] func(t testing.TB, s S, jobs int) map[string]float64

// onServer is for workloads that give jobs only to servers.
func onServer(m measure[system]) measure[runner] {
	return func(t testing.TB, s runner, jobs int) map[string]float64 { return m(t, s.(system), jobs) }
}

var workloads = []workload{
	{"submit", map[string]int{"usher": 100_000, "nomad": 10_000, "slurm": 1500}, onServer(measureSubmit)},
	{"bulk", map[string]int{"usher": 100_000, "nomad": 4000, "slurm": 100_000}, onServer(measureBulk)},
	{"single", map[string]int{"usher": 2000, "nomad": 1500, "slurm": 300}, onServer(measureSingle)},
	{"run", map[string]int{"usher": 4000, "nomad": 150, "slurm": 600, "hyperqueue": 1000}, measureRun},
	{"array", map[string]int{"usher": 8000, "nomad": 150, "slurm": 600, "hyperqueue": 4000, "xargs": 8000}, measureArray},
	{"idle", map[string]int{"usher": 40, "nomad": 10, "slurm": 10, "hyperqueue": 40}, measureIdle},
	{"memory", map[string]int{"usher": 100_000, "nomad": nomadMemoryJobs, "slurm": 1500}, onServer(measureMemory)},
	// More jobs spread a server's fixed memory thinner, so usher is also given as few as Nomad.
	{"equal", map[string]int{"usher": nomadMemoryJobs}, onServer(measureEqual)},
}

func (w workload) jobsFor(system string, asked int) int {
	if system == "nomad" {
		asked = min(asked, nomadBacklog)
	}
	return cmp.Or(asked, w.jobs[system])
}

func measureSubmit(t testing.TB, s system, jobs int) map[string]float64 {
	s.fill()
	took := s.submit(jobs, manyClients)
	require.Equal(t, jobs, s.waiting())
	return map[string]float64{"submit": rate(jobs, took)}
}

// measureMemory lists the jobs last, since that takes memory of its own.
func measureMemory(t testing.TB, s system, jobs int) map[string]float64 {
	s.fill()
	before := usageOf(s.pids()).residentBytes
	grown := func() float64 { return float64(usageOf(s.pids()).residentBytes-before) / 1000 / float64(jobs) }
	s.submit(jobs, manyClients)
	s.settle()
	figures := map[string]float64{"flooded": grown()}
	if timed(t) {
		time.Sleep(rest)
	}
	figures["memory"] = grown()
	require.Equal(t, jobs, s.waiting())
	return figures
}

func measureEqual(t testing.TB, s system, jobs int) map[string]float64 {
	return map[string]float64{"equal": measureMemory(t, s, jobs)["memory"]}
}

func measureBulk(t testing.TB, s system, jobs int) map[string]float64 {
	s.fill()
	took := s.submitInBulk(jobs)
	require.Equal(t, jobs, s.waiting())
	return map[string]float64{"bulk": rate(jobs, took)}
}

func measureSingle(t testing.TB, s system, jobs int) map[string]float64 {
	s.fill()
	took := s.submit(jobs, 1)
	require.Equal(t, jobs, s.waiting())
	return map[string]float64{"single": rate(jobs, took)}
}

func measureRun(_ testing.TB, s runner, jobs int) map[string]float64 {
	return map[string]float64{"run": rate(jobs, s.run(jobs, manySlots, "/bin/true"))}
}

func measureArray(_ testing.TB, s runner, tasks int) map[string]float64 {
	return map[string]float64{"array": rate(tasks, s.runArray(tasks, manySlots, "/bin/true"))}
}

func measureIdle(t testing.TB, s runner, jobs int) map[string]float64 {
	return map[string]float64{"idle": medianGap(t, jobs, func(command []string) { s.run(jobs, 1, command...) })}
}

// medianGap has jobs note when they begin and end, so that no system is taken
// at its word. It returns the milliseconds between one's end and the next's beginning.
func medianGap(t testing.TB, jobs int, runInTurn func(command []string)) float64 {
	require.Greater(t, jobs, 1, "a gap needs two jobs")
	path := filepath.Join(testbinary.TempDir(t), "times")
	script := fmt.Sprintf("exec >>%s; echo begin $EPOCHREALTIME; /bin/sleep 0.05; echo end $EPOCHREALTIME", path)
	runInTurn([]string{"/bin/bash", "-c", script})

	text, err := os.ReadFile(path)
	require.NoError(t, err)
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	require.Len(t, lines, 2*jobs, "each job runs once")
	micros := func(line, event string) float64 {
		// The decimal mark is the locale's.
		value, err := strconv.ParseFloat(strings.NewReplacer(event+" ", "", ".", "", ",", "").Replace(line), 64)
		require.NoError(t, err, "two jobs shared the slot")
		return value
	}
	var gaps []float64
	for i := 2; i < len(lines); i += 2 {
		gaps = append(gaps, (micros(lines[i], "begin")-micros(lines[i-1], "end"))/1000)
	}
	return median(gaps)
}

func rate(count int, took time.Duration) float64 { return float64(count) / took.Seconds() }

func median(samples []float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// share has the workers take the numbers below count between them, and returns how long that took.
func share(t testing.TB, count, workers int, do func(worker, number int) error) time.Duration {
	var next atomic.Int64
	var all sync.WaitGroup
	faults := make([]error, workers)
	began := time.Now()
	for worker := range workers {
		all.Go(func() {
			for faults[worker] == nil {
				number := int(next.Add(1)) - 1
				if number >= count {
					return
				}
				faults[worker] = do(worker, number)
			}
		})
	}
	all.Wait()
	took := time.Since(began)
	require.NoError(t, cmp.Or(faults...))
	return took
}

// awaitCount polls a count that falls to zero. It asks seldom while the end is far, to leave the system its cores.
func awaitCount(t testing.TB, began time.Time, jobs int, left func() int) time.Duration {
	for before, moved := jobs, time.Now(); ; {
		now := left()
		if now == 0 {
			return time.Since(began)
		} else if now != before {
			before, moved = now, time.Now()
		}
		require.Less(t, time.Since(moved), testbinary.Patience, "%d jobs do not end", now)
		expected := time.Since(began) * time.Duration(now) / time.Duration(max(jobs-now, 1))
		time.Sleep(min(max(expected/4, 5*time.Millisecond), 500*time.Millisecond))
	}
}
