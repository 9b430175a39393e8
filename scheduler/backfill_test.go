package scheduler_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// machine runs a world's allocations for a time each, and checks every limit as it goes.
type machine struct {
	*world
	random *rand.Rand
	endsAt map[string]int64
	jobs   int
}

func newMachine(t *testing.T, random *rand.Rand, queueBody string) *machine {
	var nodes []scheduler.Node
	for i := range 2 + random.IntN(4) {
		node := nodeOf(fmt.Sprint("n", i), pick[int64](random, 4000, 8000), pick[int64](random, 4000, 8000))
		node.Class = pick(random, "a", "b")
		nodes = append(nodes, node)
	}
	nodes[0].Class, nodes[1].Class = "a", "b"
	return &machine{world: newWorld(t, queueBody, nodes...), random: random, endsAt: map[string]int64{}}
}

// submit queues a job that an empty cluster could hold.
func (m *machine) submit(priority int32) string {
	random := m.random
	group := &state.Group{
		Name: "main", Count: 1, CpuMhz: pick[int64](random, 500, 1000, 2000, 4000), MemoryMb: pick[int64](random, 500, 1000, 4000),
		TimeLimitMs: pick(random, 5*minute, 20*minute, hour, 3*hour),
	}
	spec := specOf(fmt.Sprint("t", random.IntN(3)), priority, group)
	switch random.IntN(6) {
	case 0:
		group.Constraints = []*state.Constraint{{Left: "${node.class}", Operator: "=", Right: pick(random, "a", "b")}}
	case 1:
		spec.Gang, group.Count = true, 2
	case 2:
		group.Count = 3
	}
	m.jobs++
	id := fmt.Sprint("job", m.jobs)
	m.must(register(id, spec))
	return id
}

func (m *machine) start() []*state.Allocation {
	placed := m.decide()
	for _, allocation := range placed {
		m.endsAt[allocation.Id] = m.now + pick(m.random, allocation.TimeLimitMs, 1+m.random.Int64N(allocation.TimeLimitMs))
	}
	requireWithinLimits(m.t, m.store.View(), m.nodes)
	for _, allocation := range placed {
		if job := m.store.View().JobOf(allocation); job.Spec.Gang {
			require.Equal(m.t, job.Spec.Groups[0].Count, job.Live, "gang %s is whole", job.Id)
		}
	}
	return placed
}

// advance goes on to the next end, or by step if that is sooner.
func (m *machine) advance(step int64) {
	m.now += step
	for _, at := range m.endsAt {
		m.now = min(m.now, at)
	}
	for _, allocation := range liveAllocations(m.store.View()) {
		if m.endsAt[allocation.Id] <= m.now {
			m.end(allocation.Id, state.Allocation_SUCCEEDED)
			delete(m.endsAt, allocation.Id)
		}
	}
}

func requireWithinLimits(t testing.TB, view *state.View, nodes []scheduler.Node) {
	if fault := overLimit(view, nodes); fault != "" {
		t.Fatal(fault)
	}
}

func overLimit(view *state.View, nodes []scheduler.Node) string {
	left, running := map[string]resource.Vector{}, map[string]int32{}
	for _, node := range nodes {
		left[node.ID] = node.Available
	}
	for allocation := range view.LiveAllocations(queueName) {
		room := left[allocation.NodeId]
		room.CPU, room.Memory = room.CPU-allocation.CpuMhz, room.Memory-allocation.MemoryMb
		if left[allocation.NodeId] = room; room.CPU < 0 || room.Memory < 0 {
			return "capacity exceeded on node " + allocation.NodeId
		}
		running[allocation.Tenant]++
		if limit := view.Queue(queueName).Config.Policy(allocation.Tenant).GetMaxRunning(); limit > 0 && running[allocation.Tenant] > limit {
			return "max_running exceeded by tenant " + allocation.Tenant
		}
	}
	return ""
}

// naiveStart is the model of a reservation: it tries each time at which something ends.
func naiveStart(job *state.Job, live []*state.Allocation, nodes []scheduler.Node, now int64) int64 {
	group, members := job.Spec.Groups[0], int64(1)
	if job.Spec.Gang {
		members = int64(group.Count)
	}
	times := []int64{now}
	for _, allocation := range live {
		times = append(times, allocation.PlacedAt+allocation.TimeLimitMs)
	}
	slices.Sort(times)
	for _, at := range times {
		var fits int64
		for _, node := range nodes {
			free := node.Available
			for _, allocation := range live {
				if allocation.NodeId == node.ID && allocation.PlacedAt+allocation.TimeLimitMs > at {
					free.CPU, free.Memory = free.CPU-allocation.CpuMhz, free.Memory-allocation.MemoryMb
				}
			}
			if len(group.Constraints) == 0 || group.Constraints[0].Right == node.Class {
				fits += min(free.CPU/group.CpuMhz, free.Memory/group.MemoryMb)
			}
		}
		if fits >= members {
			return at
		}
	}
	return state.Never
}

func TestBackfillNeverDelaysTheHead(t *testing.T) {
	backfilled := 0
	forSeeds(t, 60, func(t *testing.T, random *rand.Rand) {
		m := newMachine(t, random, fmt.Sprintf("backfill = %q\nbackfill_depth = %d", pick(random, "priority", "shortest"), pick(random, 0, 0, 3)))
		// With no weights and one priority the head stays the head, so a promise to it must hold until it starts.
		promised := map[string]int64{}
		for range 150 {
			for range random.IntN(3) {
				m.submit(50)
			}
			live := liveAllocations(m.store.View())
			order, _ := naiveOrder(m.store.View(), m.now)
			for _, allocation := range m.start() {
				head := order[0]
				before := naiveStart(head, live, m.nodes, m.now)
				live = append(live, allocation)
				if allocation.Choice.Route == state.Choice_BACKFILL {
					backfilled++
					require.Greater(t, before, m.now, "%s was backfilled though the head, %s, fitted", allocation.JobId, head.Id)
					require.Equal(t, before, naiveStart(head, live, m.nodes, m.now), "%s delays %s", allocation.JobId, head.Id)
					if _, ok := promised[head.Id]; !ok {
						promised[head.Id] = before
					}
				} else if at, ok := promised[allocation.JobId]; ok {
					require.LessOrEqual(t, m.now, at, "%s starts by the time reserved for it", allocation.JobId)
					delete(promised, allocation.JobId)
				}
				at := slices.IndexFunc(order, func(job *state.Job) bool { return job.Id == allocation.JobId })
				if order[at] = order[at].Placed(allocation, m.now); !order[at].Queued() {
					order = slices.Delete(order, at, at+1)
				}
			}
			if m.store.View().Queue(queueName).Config.BackfillDepth == 0 && len(order) > 0 {
				requireNothingLeftIdle(m, order, live)
			}
			m.advance(10 * minute)
		}
	})
	require.Greater(t, backfilled, 2000, "the property must have been put to the test")
}

// requireNothingLeftIdle holds backfill to its other half: a job that fits now and ends before the head starts does not wait.
func requireNothingLeftIdle(m *machine, order []*state.Job, live []*state.Allocation) {
	headStart := naiveStart(order[0], live, m.nodes, m.now)
	for _, job := range order {
		if m.now+job.Spec.Groups[0].TimeLimitMs <= headStart || job == order[0] {
			require.Greater(m.t, naiveStart(job, live, m.nodes, m.now), m.now, "%s could have started", job.Id)
		}
	}
}

func TestOverdueJobsStartUnderAnEndlessStreamOfBetterOnes(t *testing.T) {
	starved := func(t *testing.T, random *rand.Rand, overdue string) (waiting int) {
		m := newMachine(t, random, fmt.Sprintf("tenant_by = \"meta.team\"\nbackfill = %q\n%s\nweight \"usage\" { weight = 10 }\ntenant \"t0\" { max_running = %d }",
			pick(random, "off", "priority", "shortest"), overdue, pick(random, 2, 6)))
		var poor []string
		for range 5 {
			poor = append(poor, m.submit(1))
		}
		// Each of at most 15 placements takes two turns, and no turn takes longer than the longest limit.
		for deadline := m.now + hour + 15*2*3*hour; m.now < deadline && len(poor) > 0; m.advance(10 * minute) {
			for m.catchUp(); m.scheduler.Waiting() < 25; m.catchUp() {
				m.submit(50 + random.Int32N(50))
			}
			m.start()
			poor = slices.DeleteFunc(poor, func(id string) bool { return !m.store.View().Job(state.DefaultNamespace, id).Queued() })
		}
		return len(poor)
	}
	forSeeds(t, 40, func(t *testing.T, random *rand.Rand) { require.Zero(t, starved(t, random, `overdue_after = "1h"`)) })

	without := 0
	forSeeds(t, 3, func(t *testing.T, random *rand.Rand) { without += starved(t, random, "") })
	require.Positive(t, without, "without overdue_after, the same stream starves jobs")
}

func TestSharesDivideAClusterUnderConstantDemand(t *testing.T) {
	text, err := os.ReadFile("../examples/three-departments.hcl")
	require.NoError(t, err)
	queues, err := config.ParseQueues("three-departments.hcl", text)
	require.NoError(t, err)
	queue := queues[0]

	forSeeds(t, 3, func(t *testing.T, random *rand.Rand) {
		m := &machine{world: newWorld(t, "", nodeOf("n", 32000, 64000)), random: random, endsAt: map[string]int64{}}
		m.must(&state.Command{Action: &state.Command_ApplyQueue{ApplyQueue: &state.ApplyQueue{Config: queue}}})
		got, total := map[string]float64{}, 0.0
		for end := m.now + 5*24*hour; m.now < end; m.advance(hour) {
			for _, tenant := range queue.Tenants {
				for m.store.View().Tenant(queueName, tenant.Name).GetQueued() < 20 {
					m.jobs++
					m.must(register(fmt.Sprint("job", m.jobs), specOf(tenant.Name, 50, &state.Group{
						Name: "main", Count: 1, CpuMhz: pick[int64](random, 1000, 2000, 4000), MemoryMb: 1000, TimeLimitMs: pick(random, hour, 2*hour),
					})))
				}
			}
			for _, allocation := range m.start() {
				used := float64(allocation.Price() * (m.endsAt[allocation.Id] - m.now))
				got[allocation.Tenant], total = got[allocation.Tenant]+used, total+used
			}
		}
		var shares []float64
		for _, tenant := range queue.Tenants {
			shares = append(shares, tenant.Shares)
			t.Logf("%s is due %.3f and got %.3f", tenant.Name, tenant.Shares/8, got[tenant.Name]/total)
			require.InEpsilon(t, tenant.Shares/8, got[tenant.Name]/total, 0.05, tenant.Name)
		}
		require.ElementsMatch(t, []float64{1, 2, 5}, shares)
	})
}

func TestEqualTenantsSplitSlotsThatComeFreeAtOnce(t *testing.T) {
	w := newWorld(t, "tenant_by = \"meta.team\"\nweight \"age\" { weight = 10 }\nweight \"usage\" { weight = 10 }")
	for i := range 1000 {
		w.must(register(fmt.Sprint("job", i), specOf(fmt.Sprint("t", i/500), 50, &state.Group{Name: "main", Count: 1, CpuMhz: 1000})))
		w.now += 10
	}
	w.nodes = []scheduler.Node{nodeOf("n", 100_000, 0)}
	w.reportNodes()
	require.Len(t, w.decide(), 100)
	require.InDelta(t, 50, w.store.View().Tenant(queueName, "t0").Running, 1)
}
