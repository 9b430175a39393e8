package scheduler_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

const formula = `
	tenant_by = "meta.team"
	weight "age" { weight = 10 }
	weight "usage" { weight = 10 }
	weight "size" { weight = 10 }
`

// flood queues jobs as a log would bring them, and builds the scheduler on the result.
func flood(w *world, jobs int, spec func(i int) *state.Spec) {
	w.cancel()
	var batch []*raft.Log
	for i := range jobs {
		w.index, w.now = w.index+1, w.now+10
		command := register(fmt.Sprint("job", i), spec(i))
		command.IssuedAt, command.IssueTime = w.now, w.now*1e6
		data, err := command.MarshalVT()
		require.NoError(w.t, err)
		if batch = append(batch, &raft.Log{Index: w.index, Type: raft.LogCommand, Data: data}); len(batch) == 1024 || i == jobs-1 {
			state.FSM{Store: w.store}.ApplyBatch(batch)
			batch = nil
		}
	}
	w.elect()
	w.catchUp()
	runtime.GC()
}

// turnover ends one allocation and starts the next, and returns how long the
// scheduler took over it: observing the end, deciding, and observing the commit.
func turnover(w *world, running []*state.Allocation) ([]*state.Allocation, time.Duration) {
	w.now += 10
	w.end(running[0].Id, state.Allocation_SUCCEEDED)
	start := time.Now()
	w.catchUp()
	plan := w.scheduler.Plan(w.now)
	took := time.Since(start)
	if len(plan.GetPlacements()) != 1 {
		w.t.Fatalf("%d placements, not 1", len(plan.GetPlacements()))
	}
	w.must(commitOf(plan))
	start = time.Now()
	w.catchUp()
	return append(running[1:], plan.Placements[0].Allocations...), took + time.Since(start)
}

// busyWorld has a full node, and tenants that all have usage.
func busyWorld(b *testing.B, jobs, tenants int) (*world, []*state.Allocation) {
	return busyWorldWith(b, formula, jobs, tenants)
}

func busyWorldWith(b *testing.B, queue string, jobs, tenants int) (*world, []*state.Allocation) {
	random := rand.New(rand.NewPCG(1, 0))
	w := newWorld(b, queue, nodeOf("n", 1000*int64(tenants), 1<<40))
	flood(w, jobs, func(i int) *state.Spec {
		return specOf(fmt.Sprint("t", i%tenants), 50, &state.Group{Name: "main", Count: 1, CpuMhz: 1000, MemoryMb: 256 << random.IntN(4), TimeLimitMs: hour})
	})
	return w, w.decide()
}

// rescoreAndSort is the baseline, and as lean as it can be: plain floats, with each job's inputs laid out beforehand.
func rescoreAndSort(w *world) time.Duration {
	type row struct {
		origin, size, score float64
		tenant              *float64
		sequence            uint64
	}
	view := w.store.View()
	config, shares := view.Queue(queueName).Config, map[string]*float64{}
	var total float64
	for tenant := range view.Tenants(queueName) {
		usage := tenant.Usage(config, w.now)
		shares[tenant.Name], total = &usage, total+usage
	}
	var rows []row
	for job := range view.Jobs(state.AllNamespaces, "", state.JobID{}) {
		rows = append(rows, row{origin: float64(job.WaitedAt), size: float64(job.Spec.Price(resource.Vector{})), tenant: shares[config.TenantOf(job)], sequence: job.Sequence})
	}
	start := time.Now()
	for i := range rows {
		r := &rows[i]
		r.score = 50 + 10*min(1, (float64(w.now)-r.origin)/float64(24*hour)) + 10*(1-*r.tenant/total) + 10*(1-r.size/64000)
	}
	slices.SortFunc(rows, func(a, b row) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.sequence, b.sequence)) })
	return time.Since(start)
}

// meanDecision returns nanoseconds.
func meanDecision(w *world, running *[]*state.Allocation, decisions int) float64 {
	var total, took time.Duration
	for range decisions {
		*running, took = turnover(w, *running)
		total += took
	}
	return float64(total) / float64(decisions)
}

// BenchmarkDecision times all that the scheduler does for one placement, with a million jobs waiting.
func BenchmarkDecision(b *testing.B) {
	w, running := busyWorld(b, 1_000_000, 128)
	var baseline, decision float64
	for b.Loop() {
		baseline, decision = float64(rescoreAndSort(w)), meanDecision(w, &running, 50_000)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(decision/1e3, "µs/decision")
	b.ReportMetric(baseline/1e6, "ms/rescoring")
	b.ReportMetric(baseline/decision, "decisions/rescoring")
}

// busy is a world and what runs in it.
type busy struct {
	*world
	running []*state.Allocation
}

func busyOf(w *world, running []*state.Allocation) *busy { return &busy{w, running} }

// compareDecisions reports the mean decision of two queues, which take turns so that both meet the same machine.
func compareDecisions(b *testing.B, name string, base *busy, otherName string, other *busy) {
	const turns = 10
	var ofBase, ofOther float64
	for b.Loop() {
		ofBase, ofOther = 0, 0
		for range turns {
			ofBase += meanDecision(base.world, &base.running, 5000) / turns
			ofOther += meanDecision(other.world, &other.running, 5000) / turns
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ofBase/1000, "µs/decision@"+name)
	b.ReportMetric(ofOther/1000, "µs/decision@"+otherName)
	b.ReportMetric(ofOther/ofBase, "ratio")
}

func BenchmarkDecisionByTenants(b *testing.B) {
	compareDecisions(b, "100", busyOf(busyWorld(b, 1_000_000, 100)), "10k", busyOf(busyWorld(b, 1_000_000, 10_000)))
}

// BenchmarkDecisionInATree sets 10,000 teams, ten to a parent in four levels, beside the same teams with no parents.
func BenchmarkDecisionInATree(b *testing.B) {
	const teams = 10_000
	var tree func(prefix string) string
	tree = func(prefix string) (blocks string) {
		for digit := range 10 {
			if name := fmt.Sprint(prefix, digit); len(name) < 4 {
				blocks += fmt.Sprintf("tenant \"d%s\" {\n%s}\n", name, tree(name))
			} else {
				blocks += fmt.Sprintf("tenant \"t%s\" {}\n", cmp.Or(strings.TrimLeft(name, "0"), "0"))
			}
		}
		return blocks
	}
	compareDecisions(b, "flat", busyOf(busyWorld(b, 1_000_000, teams)), "tree", busyOf(busyWorldWith(b, formula+tree(""), 1_000_000, teams)))
}

// BenchmarkNewWeights gives the longest pause in a queue's decisions while a successor is built beside them
// and takes over. The baseline is the pause when the scheduler that decides rescores every job itself.
func BenchmarkNewWeights(b *testing.B) {
	w, running := busyWorld(b, 1_000_000, 1000)
	var longest, inPlace, prepared time.Duration
	var last time.Time
	decide := func() {
		running, _ = turnover(w, running)
		longest, last = max(longest, time.Since(last)), time.Now()
	}
	for b.Loop() {
		runtime.GC()
		longest, last = 0, time.Now()
		w.configure(strings.Replace(formula, "10", "30", 1))
		decide()
		// Asking about every job again is no part of the pause.
		for inPlace = longest; w.scheduler.WakeAt() <= w.now; {
			w.catchUp()
		}

		runtime.GC()
		body, began := strings.Replace(formula, "10", "20", 1), time.Now()
		warm, finish := buildSuccessor(w, parseQueue(b, body))
		for longest, last = 0, began; !warm.Load(); time.Sleep(time.Millisecond) {
			decide()
		}
		w.scheduler.Adopt(finish())
		w.configure(body)
		decide()
		prepared = time.Since(began)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(longest.Seconds()*1000, "ms/longest-pause")
	b.ReportMetric(prepared.Seconds(), "s/until-in-force")
	b.ReportMetric(inPlace.Seconds(), "s/in-place")
	b.ReportMetric(float64(longest)/float64(inPlace), "ratio")
}

// buildSuccessor has a scheduler follow the world under another config, on a goroutine of its own, until finish is called.
func buildSuccessor(w *world, config *state.QueueConfig) (warm *atomic.Bool, finish func() *scheduler.Scheduler) {
	warm, commits, built, now := new(atomic.Bool), make(chan state.Changes, 1<<17), make(chan *scheduler.Scheduler), w.now
	view, cancel := w.store.Subscribe(func(changes *state.Changes) { commits <- *changes })
	go func() {
		s := scheduler.Load(view, &state.Queue{Config: config}, now, func(s *scheduler.Scheduler) bool {
			score(s, now, builtIn)
			return true
		})
		for changes := range commits {
			changes.Queues, now = nil, changes.View.Header().AppliedAt
			if s.Observe(&changes, now); len(commits) == 0 {
				score(s, now, builtIn)
				s.StandBy(now)
				warm.Store(len(commits) < 100)
			}
		}
		built <- s
	}()
	return warm, func() *scheduler.Scheduler {
		cancel()
		close(commits)
		return <-built
	}
}

// blockedEvent times an event behind a blocked head. Half of the 1,000 shapes
// are too large for the free room, and half would fit but run too long.
func blockedEvent(b *testing.B, jobs int) time.Duration {
	const events = 2000
	var nodes []scheduler.Node
	for i := range 100 {
		nodes = append(nodes, nodeOf(fmt.Sprint("n", i), 4000, 64000))
	}
	w := newWorld(b, formula, nodes...)
	w.must(register("full", specOf("t0", 100, &state.Group{Name: "main", Count: 99, CpuMhz: 4000, TimeLimitMs: 200 * hour})))
	w.must(register("half", specOf("t0", 90, &state.Group{Name: "main", Count: 1, CpuMhz: 2000, TimeLimitMs: 100 * hour})))
	require.Len(b, w.decide(), 100)
	w.must(register("head", specOf("t0", 100, &state.Group{Name: "main", Count: 1, CpuMhz: 4000})))
	spec := func(i int) *state.Spec {
		return specOf(fmt.Sprint("t", i%127), 10, &state.Group{Name: "main", Count: 1, CpuMhz: int64(1501 + i%1000), TimeLimitMs: 150 * hour})
	}
	flood(w, jobs, spec)
	require.Empty(b, w.decide())

	var total time.Duration
	for i := range events {
		w.now += 10
		w.must(register(fmt.Sprint("event", i), spec(i)))
		start := time.Now()
		w.catchUp()
		plan := w.scheduler.Plan(w.now)
		total += time.Since(start)
		require.Nil(b, plan)
	}
	return total / events
}

// BenchmarkDistinctShapes drains jobs that all differ, in CPU, in time limit, in CPU and memory, or in all three.
func BenchmarkDistinctShapes(b *testing.B) {
	for _, backfill := range []string{"shortest", "priority"} {
		for _, differ := range []string{"cpu", "limit", "size", "all"} {
			b.Run(backfill+"/"+differ, func(b *testing.B) {
				var few, many time.Duration
				for b.Loop() {
					few, many = drainShapes(b, 2000, backfill, differ), drainShapes(b, 20_000, backfill, differ)
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(few.Seconds(), "s@2k")
				b.ReportMetric(many.Seconds(), "s@20k")
				b.ReportMetric(float64(many)/float64(few), "ratio")
			})
		}
	}
}

// threadTime is the CPU time of a locked thread, to which other work on the machine does not add.
func threadTime(b *testing.B) time.Duration {
	var now unix.Timespec
	require.NoError(b, unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now))
	return time.Duration(now.Nano())
}

// drainShapes returns the CPU time spent in the scheduler.
func drainShapes(b *testing.B, jobs int, backfill, differ string) (took time.Duration) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	random := rand.New(rand.NewPCG(1, 0))
	var nodes []scheduler.Node
	for i := range 4 {
		nodes = append(nodes, nodeOf(fmt.Sprint("n", i), 16000, 64000))
	}
	w := newWorld(b, formula+fmt.Sprintf("backfill = %q", backfill), nodes...)
	flood(w, jobs, func(i int) *state.Spec {
		group := &state.Group{Name: "main", Count: 1, CpuMhz: 1000 << random.IntN(5), MemoryMb: 1024, TimeLimitMs: hour}
		if differ != "limit" {
			group.CpuMhz = 100 + random.Int64N(12000)
		}
		if differ == "size" || differ == "all" {
			group.MemoryMb = 100 + random.Int64N(48000)
		}
		if differ == "limit" || differ == "all" {
			group.TimeLimitMs += random.Int64N(10 * hour)
		}
		return specOf(fmt.Sprint("t", i%20), 1+random.Int32N(100), group)
	})
	for running := []*state.Allocation(nil); w.scheduler.Waiting() > 0; {
		start := threadTime(b)
		w.catchUp()
		plan := w.scheduler.Plan(w.now)
		if took += threadTime(b) - start; plan != nil {
			w.must(commitOf(plan))
			for _, placement := range plan.Placements {
				running = append(running, placement.Allocations...)
			}
		} else if len(running) > 0 {
			w.now += 10_000
			at := random.IntN(len(running))
			w.end(running[at].Id, state.Allocation_SUCCEEDED)
			running = slices.Delete(running, at, at+1)
		}
	}
	return took
}

func BenchmarkEventBehindABlockedHead(b *testing.B) {
	var short, long time.Duration
	for b.Loop() {
		short, long = blockedEvent(b, 10_000), blockedEvent(b, 1_000_000)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(short.Microseconds()), "µs/event@10k")
	b.ReportMetric(float64(long.Microseconds()), "µs/event@1M")
	b.ReportMetric(float64(long)/float64(short), "ratio")
}

// BenchmarkDecisionByResources sets jobs of CPU and memory beside the same with a GPU and two licences, on 1,000 full nodes.
func BenchmarkDecisionByResources(b *testing.B) {
	const pools = `
		resource "matlab" { count = 1000000 }
		resource "ansys" { count = 1000000 }`
	full := func(gpus int) (*world, []*state.Allocation) {
		w := newWorld(b, formula+pools, gpuNodes("n", 1000, 8*gpus)...)
		flood(w, 200_000, func(i int) *state.Spec {
			group := &state.Group{Name: "main", Count: 1, CpuMhz: 8000, MemoryMb: 256 << (i / 128 % 4), TimeLimitMs: hour}
			if gpus > 0 {
				askForGPUs(group, "gpu", 1)
				group.Pooled = []*state.Amount{{Name: "ansys", Count: 2}, {Name: "matlab", Count: 1}}
			}
			return specOf(fmt.Sprint("t", i%128), 50, group)
		})
		return w, w.decide()
	}
	compareDecisions(b, "2", busyOf(full(0)), "5", busyOf(full(1)))
}
