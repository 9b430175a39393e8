package scheduler_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// gpuNodes have 64 cores of 1,000 MHz, 256 GB and so many GPUs.
func gpuNodes(stem string, count, gpus int) (nodes []scheduler.Node) {
	for i := range count {
		node := nodeOf(fmt.Sprint(stem, i), 64_000, 256<<10)
		if gpus > 0 {
			addGPUs(&node, "A100", gpus, "80 GiB")
		}
		nodes = append(nodes, node)
	}
	return nodes
}

// gpuGroup has 4 GB for each core.
func gpuGroup(cores, gpus, limit int64) *state.Group {
	group := &state.Group{Name: "g", Count: 1, Cores: cores, MemoryMb: cores * 4096, TimeLimitMs: limit}
	if gpus > 0 {
		askForGPUs(group, "gpu", gpus)
	}
	return group
}

// cluster is a world whose allocations end by themselves.
type cluster struct {
	*world
	runs    map[string]int64
	running []*state.Allocation
}

func newCluster(t testing.TB, body string, nodes ...scheduler.Node) *cluster {
	return &cluster{world: newWorld(t, body, nodes...), runs: map[string]int64{}}
}

func (c *cluster) submit(tenant string, run int64, groups ...*state.Group) string {
	id := fmt.Sprint("job", len(c.runs))
	spec := specOf(tenant, 50, groups...)
	spec.Gang, c.runs[id] = len(groups) > 1, run
	c.must(register(id, spec))
	return id
}

// step lets time pass, and returns what has started then.
func (c *cluster) step(ms int64) []*state.Allocation {
	c.now += ms
	c.running = slices.DeleteFunc(c.running, func(a *state.Allocation) bool {
		over := a.PlacedAt+c.runs[a.JobId] <= c.now
		if over {
			c.end(a.Id, state.Allocation_SUCCEEDED)
		}
		return over
	})
	placed := c.decide()
	c.running = append(c.running, placed...)
	return placed
}

func TestNoNodePoolOrCardIsEverOverbooked(t *testing.T) {
	memoryOf := map[string]int{"nvidia/gpu/T4": 16, "nvidia/gpu/A100": 80}
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		var nodes []scheduler.Node
		for i := range 1 + random.IntN(5) {
			node := nodeOf(fmt.Sprint("n", i), 24_000, 1000)
			node.CoreMHz = pick[int64](random, 1000, 2000, 3000)
			for _, model := range []string{"A100", "T4"}[:random.IntN(3)] {
				addGPUs(&node, model, 1+random.IntN(4), fmt.Sprint(memoryOf["nvidia/gpu/"+model], " GiB"))
			}
			nodes = append(nodes, node)
		}
		const licences = 5
		c := newCluster(t, fmt.Sprintf("resource \"matlab\" { count = %d }\nlearn_run_times = %t\noverdue_after = \"20s\"", licences, seed%2 == 0), nodes...)
		group := func(name string, limit int64) *state.Group {
			g := &state.Group{Name: name, Count: 1 + random.Int32N(2), Cores: 1 + random.Int64N(6), MemoryMb: random.Int64N(400), TimeLimitMs: limit}
			g.Pooled = state.Amounts(resource.Vector{}.With("matlab", pick[int64](random, 0, 0, 1, 2)))
			for range pick(random, 0, 1, 1, 2) {
				request := askForGPUs(g, pick(random, "gpu", "nvidia/gpu", "nvidia/gpu/T4"), 1+random.Int64N(2))
				if random.IntN(4) == 0 {
					request.Constraints = []*state.Constraint{{Left: "${device.attr.memory}", Operator: ">", Right: "20000 MB"}}
				}
			}
			return g
		}
		for step := 0; step < 100 || len(c.running) > 0; step++ {
			if run := second * (1 + random.Int64N(8)); step < 100 {
				limit := pick(random, 0, run, 2*run)
				c.submit("a", run, []*state.Group{group("a", limit), group("b", limit)}[:pick(random, 1, 1, 2)]...)
			}
			if random.IntN(20) == 0 {
				c.elect()
			}
			c.step(second)

			view, pooled := c.store.View(), int64(0)
			for _, node := range nodes {
				var cpu, memory int64
				var cards []string
				for _, a := range c.running {
					if a.NodeId != node.ID {
						continue
					}
					spec := view.JobOf(a).Spec
					asked := spec.Groups[spec.GroupIndex(a.Group)]
					cpu, memory, pooled = cpu+asked.Cores*node.CoreMHz, memory+asked.MemoryMb, pooled+state.VectorOf(asked.Pooled).Amount("matlab")
					require.Len(t, a.Devices, len(asked.Devices), "seed %d", seed)
					for i, request := range asked.Devices {
						grant := a.Devices[i]
						model := slices.IndexFunc(node.Devices, func(d scheduler.Device) bool { return d.Name == grant.Name })
						require.Len(t, grant.Ids, int(request.Count), "seed %d", seed)
						require.Subset(t, node.Devices[model].IDs, grant.Ids, "seed %d", seed)
						require.Contains(t, grant.Name, request.Name, "seed %d", seed)
						require.True(t, request.Constraints == nil || memoryOf[grant.Name] > 20, "seed %d", seed)
						cards = append(cards, grant.Ids...)
					}
				}
				require.True(t, cpu <= node.Total.CPU && memory <= node.Total.Memory, "seed %d", seed)
				require.Len(t, slices.Compact(slices.Sorted(slices.Values(cards))), len(cards), "seed %d: %v", seed, cards)
			}
			require.LessOrEqual(t, pooled, int64(licences), "seed %d", seed)
		}
		for snapshot, position := c.snapshot(), 1; position <= snapshot.Len(); position++ {
			require.Contains(t, snapshot.Standing(position).Reason, "set aside", "seed %d: all else has run", seed)
		}
		require.Zero(t, c.store.View().Tenant(queueName, state.DefaultNamespace).GetHolds(), "seed %d", seed)
	}
}

func TestQueuesOnOneMachineNeverShareACard(t *testing.T) {
	for seed := range uint64(30) {
		random, machine := rand.New(rand.NewPCG(seed, 0)), new(scheduler.Machine)
		names := []string{"default", "other", "third"}
		w := newWorld(t, "")
		schedulers, started := map[string]*scheduler.Scheduler{}, map[string]int{}
		for i, name := range names {
			config := parseQueue(t, "")
			config.Name = name
			w.must(&state.Command{Action: &state.Command_ApplyQueue{ApplyQueue: &state.ApplyQueue{Config: config}}})
			node := nodeOf("here", 64_000, 256<<10)
			node.Machine = node.Total
			node.AddDevices(scheduler.Device{Name: fmt.Sprint("nvidia/gpu/", name), IDs: []string{"a", "b", "c", "d", "e"}[i : i+3]}, 3, 0)
			schedulers[name] = scheduler.New(w.store.View(), w.store.View().Queue(name), w.now)
			schedulers[name].SetCapacity(scheduler.Capacity{Nodes: []scheduler.Node{node}}, w.now)
		}
		w.unseen = nil
		const jobs = 20
		for i := range jobs * len(names) {
			spec := specOf("a", 50, gpuGroup(1, 1+random.Int64N(3), 0))
			spec.Queue = names[i%len(names)]
			w.must(register(fmt.Sprint(i), spec))
		}
		var running []*state.Allocation
		for range 2000 {
			if len(running) > 0 && random.IntN(4) == 0 {
				ended := pick(random, running...)
				report := reportOf(&state.UpdateAllocations_Update{AllocationId: ended.Id, Status: &state.Status{State: state.Allocation_SUCCEEDED}})
				report.GetUpdateAllocations().Queue = ended.Queue
				w.must(report)
				running = slices.DeleteFunc(running, func(a *state.Allocation) bool { return a == ended })
			}
			for _, s := range schedulers {
				for _, changes := range w.unseen {
					s.Observe(changes, w.now)
				}
				score(s, w.now, w.answer)
			}
			w.unseen = nil
			name := pick(random, names...)
			if plan, _ := machine.Plan(schedulers[name], names, w.now); plan != nil {
				w.must(commitOf(plan))
				for _, placement := range plan.Placements {
					a := placement.Allocations[0]
					require.Len(t, a.Devices[0].Ids, int(a.Devices[0].Count), "seed %d", seed)
					for _, other := range running {
						require.False(t, slices.ContainsFunc(a.Devices[0].Ids, func(id string) bool { return slices.Contains(other.Devices[0].Ids, id) }), "seed %d", seed)
					}
					running, started[name] = append(running, a), started[name]+1
				}
			}
		}
		require.Equal(t, map[string]int{"default": jobs, "other": jobs, "third": jobs}, started, "seed %d", seed)
	}
}

func TestGPUsAreSharedAsThePricesSay(t *testing.T) {
	for body, gpuPrice := range map[string]float64{"": (64_000 + 256<<10) / 8, "price { gpu = 5000 }": 5000} {
		c := newCluster(t, body+"\ntenant_by = \"meta.team\"\nweight \"usage\" { weight = 10 }", gpuNodes("n", 4, 8)...)
		random, cores := rand.New(rand.NewPCG(1, 0)), map[string]int64{"lean": 1, "heavy": 4}
		submit := func(tenant string) { c.submit(tenant, minute*(5+random.Int64N(20)), gpuGroup(cores[tenant], 1, hour)) }
		for i := range 80 {
			submit([]string{"lean", "heavy"}[i%2])
		}
		held := map[string]float64{}
		for range 12 * 60 {
			for _, a := range c.step(minute) {
				submit(a.Tenant)
			}
			for _, a := range c.running {
				held[a.Tenant]++
			}
		}
		const corePrice = 1000 + 4096
		want, got := (gpuPrice+4*corePrice)/(gpuPrice+corePrice), held["lean"]/held["heavy"]
		t.Logf("with a GPU at %.0f the lean tenant gets %.3f times the GPUs, and the prices say %.3f", gpuPrice, got, want)
		assert.InEpsilon(t, want, got, 0.05)
	}
}

func TestAWholeNodeJobStartsWithinItsBoundUnderAStreamOfSmallOnes(t *testing.T) {
	for seed := range uint64(20) {
		random, limit := rand.New(rand.NewPCG(seed, 0)), hour*int64(seed%2)
		c := newCluster(t, "", gpuNodes("n", 4, 8)...)
		small := func() { c.submit("a", minute*(1+random.Int64N(60)), gpuGroup(1+random.Int64N(4), 1, limit)) }
		for range 32 {
			small()
		}
		for range 60 {
			for range c.step(minute) {
				small()
			}
		}
		whole, bound := c.submit("a", hour, gpuGroup(32, 8, limit)), int64(0)
		for !slices.ContainsFunc(c.running, func(a *state.Allocation) bool { return a.JobId == whole }) {
			small()
			c.submit("a", minute*(1+random.Int64N(60)), gpuGroup(1+random.Int64N(8), 0, limit))
			c.step(minute)
			if snapshot := c.snapshot(); bound == 0 && snapshot.Standing(1).Job.Id == whole {
				// Without limits it may move to a node that lacks fewer, and no job runs for over an hour.
				bound = min(c.now+8*hour, snapshot.Reservations()[0].StartsAt)
				require.True(t, limit == 0 || bound <= c.now+limit, "seed %d", seed)
			}
			require.True(t, bound == 0 || c.now <= bound, "seed %d", seed)
		}
	}
}
