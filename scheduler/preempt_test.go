package scheduler_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// arena runs endless jobs under random guarantees, and checks each eviction against a naive model.
type arena struct {
	*world
	random *rand.Rand
	// excused has the jobs whose nominees need not start, and nominees what has yet to.
	excused   map[string]bool
	nominees  map[string]*state.Allocation
	evictions int
}

var preemptionSeeds = flag.Int("preemption-seeds", 120, "how many seeds the property of preemption is tried with")

const arenaTenants = 6

// guaranteedTree tries until no children are guaranteed more than their parent.
func guaranteedTree(random *rand.Rand) string {
	body := fmt.Sprintf("tenant_by = \"meta.team\"\noverdue_after = %q\nweight \"usage\" { weight = %d }\npreemption {\nmin_runtime = %q\npriority_gap = %d\n}\n",
		pick(random, "0s", "1h"), pick(random, 0, 60), pick(random, "0s", "10m"), pick(random, 0, 20))
	for {
		tree := randomTree(random, arenaTenants, func(string, bool) string {
			return pick(random, "", "", "guarantee { cores = 2 }", "guarantee { cores = 6 }", "guarantee { gpu = 1 }", "guarantee { gpu = 3 }", "guarantee {\ngpu = 1\ncores = 2\n}")
		})
		if _, err := config.ParseQueues("", []byte("queue \"q\" {\n"+tree+"}")); err == nil {
			return body + tree
		}
	}
}

func newArena(t *testing.T, random *rand.Rand) *arena {
	var nodes []scheduler.Node
	for i := range 1 + random.IntN(4) {
		nodes = append(nodes, nodeOf(fmt.Sprint("n", i), pick[int64](random, 4000, 6000), 8192))
		addGPUs(&nodes[i], "T4", pick(random, 2, 4), "16GiB")
	}
	return &arena{world: newWorld(t, guaranteedTree(random), nodes...), random: random, excused: map[string]bool{}, nominees: map[string]*state.Allocation{}}
}

func (a *arena) submit(id string) {
	group := &state.Group{Name: "main", Count: pick[int32](a.random, 1, 1, 2, 3), CpuMhz: pick[int64](a.random, 500, 1000, 1000, 2000), MemoryMb: pick[int64](a.random, 512, 4096)}
	if gpus := pick[int64](a.random, 0, 0, 1, 2); gpus > 0 {
		askForGPUs(group, "gpu", gpus)
	}
	spec := specOf(fmt.Sprint("t", a.random.IntN(arenaTenants)), pick[int32](a.random, 10, 50, 50, 90), group)
	if spec.Gang = a.random.IntN(4) == 0; a.random.IntN(15) == 0 {
		spec.Meta = append(spec.Meta, &state.Pair{Key: state.MetaPreemptible, Value: "false"})
	}
	a.must(register(id, spec))
}

// round commits one plan, a placement at a time, so that the model sees what each decision saw.
func (a *arena) round() bool {
	a.catchUp()
	plan := a.scheduler.Plan(a.now)
	if plan == nil {
		return false
	}
	for _, id := range plan.Withdrawn {
		require.True(a.t, a.excused[a.nominees[id].JobId], "job %s evicted others for nothing", a.nominees[id].JobId)
	}
	for _, id := range slices.Concat(plan.Cleared, plan.Withdrawn) {
		delete(a.nominees, id)
	}
	a.must(commitOf(&state.Plan{Queue: queueName, Cleared: plan.Cleared, Withdrawn: plan.Withdrawn, Turns: plan.Turns}))
	for _, placement := range plan.Placements {
		before := a.store.View()
		require.EqualValues(a.t, 1, a.must(commitOf(&state.Plan{Queue: queueName, Placements: []*state.Plan_Placement{placement}})).Count)
		if placement.Victims != nil {
			a.checkVictims(before, placement)
		}
		for _, allocation := range placement.Allocations {
			if allocation.Nomination != nil {
				a.nominees[allocation.Id] = allocation
			}
		}
	}
	a.checkNodes()
	return true
}

// checkNodes makes sure that what has been started never has more than a node, nor a card twice.
func (a *arena) checkNodes() {
	used, cards := map[string]resource.Vector{}, map[string]bool{}
	for _, live := range liveAllocations(a.store.View()) {
		if live.Nomination != nil {
			continue
		}
		used[live.NodeId] = used[live.NodeId].Plus(live.Size())
		for _, grant := range live.Devices {
			require.Len(a.t, grant.Ids, int(grant.Count))
			for _, id := range grant.Ids {
				require.False(a.t, cards[live.NodeId+id], "card %s is in use twice", id)
				cards[live.NodeId+id] = true
			}
		}
	}
	for _, node := range a.nodes {
		require.True(a.t, node.Total.Holds(used[node.ID]), "node %s holds %v", node.ID, used[node.ID])
	}
}

// staying sums what is neither being stopped nor gone, by a key.
func staying(view *state.View, gone map[string]bool, keys func(*state.Allocation) []string) map[string]resource.Vector {
	sums := map[string]resource.Vector{}
	for _, live := range liveAllocations(view) {
		if live.StopReason == "" && !gone[live.Id] {
			for _, key := range keys(live) {
				sums[key] = sums[key].Plus(live.Size())
			}
		}
	}
	return sums
}

func (a *arena) fitsWithout(view *state.View, job *state.Job, members int, gone map[string]bool) bool {
	held := staying(view, gone, func(live *state.Allocation) []string { return []string{live.NodeId} })
	for _, node := range a.nodes {
		for free := node.Total.Minus(held[node.ID]); free.Holds(job.Spec.Groups[0].Size()); free = free.Minus(job.Spec.Groups[0].Size()) {
			members--
		}
	}
	return members <= 0
}

func (a *arena) checkVictims(view *state.View, placement *state.Plan_Placement) {
	config, head := view.Queue(queueName).Config, placement.Allocations[0]
	job, gone, units := view.JobOf(head), map[string]bool{}, map[string][]string{}
	for _, victim := range placement.Victims {
		v := view.Allocation(victim.AllocationId)
		unit := v.Id
		if view.JobOf(v).Spec.Gang {
			unit = v.JobId
		}
		gone[v.Id], units[unit], a.evictions = true, append(units[unit], v.Id), a.evictions+1
		require.GreaterOrEqual(a.t, a.now-v.PlacedAt, config.Preemption.MinRuntimeMs, "%s has not had its min_runtime", v.JobId)
		require.False(a.t, v.Pinned)
	}
	for unit, ids := range units {
		if gang := view.Job(state.DefaultNamespace, unit); gang != nil {
			require.Len(a.t, ids, int(gang.Live), "a gang goes whole")
		}
		for _, id := range ids {
			gone[id] = false
		}
		require.False(a.t, a.fitsWithout(view, job, len(placement.Allocations), gone), "%s could have been spared", unit)
		for _, id := range ids {
			gone[id] = true
		}
	}
	require.True(a.t, a.fitsWithout(view, job, len(placement.Allocations), gone))

	byTenant := func(live *state.Allocation) []string { return config.Path(live.Tenant) }
	amount := func(size resource.Vector, name string) int64 { return state.Load{Size: size}.Amount(name) }
	before, after := staying(view, nil, byTenant), staying(view, gone, byTenant)
	for _, policy := range config.Tenants {
		for _, g := range policy.Guarantee {
			was, is := amount(before[policy.Name], g.Name), amount(after[policy.Name], g.Name)
			require.False(a.t, is < was && is < g.Count && !config.Within(head.Tenant, policy.Name), "%s takes %s below its guarantee", head.Tenant, policy.Name)
		}
	}
	held := staying(a.store.View(), nil, byTenant)
	for _, victim := range placement.Victims {
		v := view.Allocation(victim.AllocationId)
		if victim.Eviction.Rule == state.Eviction_PRIORITY {
			require.GreaterOrEqual(a.t, job.Priority-view.JobOf(v).Priority, max(1, config.Preemption.PriorityGap))
			continue
		}
		tenant := victim.Eviction.Tenant
		require.True(a.t, config.Within(head.Tenant, tenant) && !config.Within(v.Tenant, tenant))
		for _, g := range config.Policy(tenant).Guarantee {
			require.False(a.t, amount(head.Size(), g.Name) > 0 && amount(held[tenant], g.Name) > g.Count, "%s preempts beyond its guarantee", tenant)
		}
	}
}

// letGo ends some of the victims, or all.
func (a *arena) letGo(all bool) (any bool) {
	for _, live := range liveAllocations(a.store.View()) {
		if live.StopReason != "" && (all || a.random.IntN(2) == 0) {
			a.end(live.Id, state.Allocation_STOPPED)
			any = true
		}
	}
	return any
}

func (a *arena) disturb(step int) {
	switch roll := a.random.IntN(100); {
	case roll < 30:
		a.submit(fmt.Sprint("job", step))
	case roll < 55:
		a.letGo(false)
	case roll < 65:
		id := fmt.Sprint("job", a.random.IntN(step+1))
		if _, err := a.apply(stop(id, a.random.IntN(2) == 0)); err == nil {
			a.excused[id] = true
		}
	case roll < 94:
		a.now += pick(a.random, 1, second, minute, 10*minute)
	case roll < 95:
		a.reconfigure(a.random, guaranteedTree(a.random))
	default:
		a.replaceLeader()
	}
}

func TestPreemptionComesToRestAndEvictsNobodyForNothing(t *testing.T) {
	evictions := 0
	forSeeds(t, *preemptionSeeds, func(t *testing.T, random *rand.Rand) {
		a := newArena(t, random)
		for step := range 120 {
			for a.disturb(step); a.round(); {
			}
		}
		// From here on the jobs are fixed, and none ends.
		for turn, quiet := 0, 0; quiet < 3; turn++ {
			require.Less(t, turn, 200, "preemption goes on for ever")
			busy := a.letGo(true)
			for a.now += hour; a.round(); {
				busy = true
			}
			if quiet++; busy {
				quiet = 0
			}
		}
		for _, nominee := range a.nominees {
			require.True(t, a.excused[nominee.JobId], "job %s evicted others, and never started", nominee.JobId)
		}
		evictions += a.evictions
	})
	require.Greater(t, evictions, 500, "the property must have been put to the test")
}

// BenchmarkChoosingVictims times a decision that evicts, among 100,000 tasks on 5,000 nodes, beside an
// event behind a head that only reserves. One node has a little free, which a waiting job would take but for the reservation.
func BenchmarkChoosingVictims(b *testing.B) {
	const nodes, tasks, events = 5000, 100_000, 300
	random := rand.New(rand.NewPCG(1, 0))
	cluster := []scheduler.Node{nodeOf("largest", 20_500, 1<<20)}
	for i := range nodes - 1 {
		cluster = append(cluster, nodeOf(fmt.Sprint("n", i), 20_000, 1<<20))
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	w := newWorld(b, formula+"preemption {}\ntenant \"owed\" {\nguarantee { cores = 100000 }\n}\ntenant_defaults {\nguarantee { cores = 1 }\n}", cluster...)
	task := func(tenant string, priority, count int32, cpu int64) *state.Spec {
		return specOf(tenant, priority, &state.Group{Name: "main", Count: count, CpuMhz: cpu, MemoryMb: 1024 << random.IntN(3), TimeLimitMs: 100 * hour})
	}
	// Ending and replacing tasks at random gives each node a mix of ages.
	w.must(register("first", task("t0", 50, tasks, 1000)))
	running := w.decide()
	for i := range 200 {
		w.now += 3 * minute
		var updates []*state.UpdateAllocations_Update
		for range 250 {
			at := random.IntN(len(running))
			updates = append(updates, &state.UpdateAllocations_Update{AllocationId: running[at].Id, Status: &state.Status{State: state.Allocation_SUCCEEDED}})
			running[at], running = running[len(running)-1], running[:len(running)-1]
		}
		w.must(reportOf(updates...))
		w.must(register(fmt.Sprint("refill", i), task(fmt.Sprint("t", i%100), 50, 250, 1000)))
		w.decide()
	}
	w.must(register("head", task("t0", 100, 1, 20_500)))
	timed := func(id string, spec *state.Spec) (*state.Plan, time.Duration) {
		w.now += 10
		w.must(register(id, spec))
		start := threadTime(b)
		w.catchUp()
		return w.scheduler.Plan(w.now), threadTime(b) - start
	}
	w.must(register("filler", specOf("t0", 1, &state.Group{Name: "main", Count: 1, CpuMhz: 500})))
	require.Empty(b, w.decide())
	var blocked, choosing time.Duration
	for b.Loop() {
		for i := range events {
			plan, took := timed(fmt.Sprint("ordinary", i), task("t3", 10, 1, 4000))
			require.Nil(b, plan)
			blocked += took

			plan, took = timed(fmt.Sprint("owed", i), task("owed", 50, 1, 4000))
			choosing += took
			require.NotEmpty(b, plan.Placements[0].Victims)
			w.must(commitOf(plan))
			for _, victim := range plan.Placements[0].Victims {
				w.must(reportOf(&state.UpdateAllocations_Update{AllocationId: victim.AllocationId, Status: &state.Status{State: state.Allocation_SUCCEEDED}}))
			}
			w.decide()
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(blocked.Microseconds())/events, "µs/blocked")
	b.ReportMetric(float64(choosing.Microseconds())/events, "µs/choice")
	b.ReportMetric(float64(choosing)/float64(blocked), "ratio")
}
