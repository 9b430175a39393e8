package scheduler_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/state"
)

// randomTree nests the tenants t0, t1 and so on at random, and gives each the settings that it is handed.
func randomTree(random *rand.Rand, tenants int, settings func(name string, leaf bool) string) string {
	children, depths := map[int][]int{}, map[int]int{}
	order := random.Perm(tenants)
	for i, tenant := range order {
		parent := -1
		if i > 0 && random.IntN(4) > 0 {
			parent = order[random.IntN(i)]
		}
		if depths[parent] == 6 {
			parent = -1
		}
		children[parent], depths[tenant] = append(children[parent], tenant), depths[parent]+1
	}
	var below func(parent int) string
	below = func(parent int) (blocks string) {
		for _, tenant := range children[parent] {
			name := fmt.Sprint("t", tenant)
			blocks += fmt.Sprintf("tenant %q {\n%s\n%s}\n", name, settings(name, children[tenant] == nil), below(tenant))
		}
		return blocks
	}
	return below(-1)
}

// treeModel is the manual's definition of the usage factor, worked out from the tenants' own rows and their owners'.
// A node is a path from the top of the tree, where "." is a tenant's own jobs.
type treeModel struct {
	config *state.QueueConfig
	usage  map[string]float64
	// total and least go by the parent.
	total, least map[string]float64
}

func (m treeModel) nodes(tenant string, owner ...string) (nodes []string) {
	path := slices.Concat([]string{""}, m.config.Path(tenant), []string{"."}, owner)
	for i := range path {
		nodes = append(nodes, strings.Join(path[:i+1], "/"))
	}
	return nodes
}

func newTreeModel(view *state.View, now int64) treeModel {
	m := treeModel{view.Queue(queueName).Config, map[string]float64{}, map[string]float64{}, map[string]float64{}}
	add := func(node, parent string, row *state.Tenant) {
		usage := row.Usage(m.config, now)
		if !strings.Contains(node, ".") {
			usage /= m.config.Shares(node[len(parent)+1:])
		}
		m.usage[node] += usage
		m.total[parent] += usage
	}
	for row := range view.Tenants(queueName) {
		for nodes, i := m.nodes(row.Name), 1; i < len(nodes); i++ {
			add(nodes[i], nodes[i-1], row)
		}
		for owner := range view.Owners(queueName, row.Name) {
			nodes := m.nodes(row.Name, owner.Owner)
			add(nodes[len(nodes)-1], nodes[len(nodes)-2], owner)
		}
	}
	for job := range view.Jobs(state.AllNamespaces, "", state.JobID{}) {
		for nodes, i := m.nodes(m.config.TenantOf(job), job.Owner.GetName()), 2; i < len(nodes) && isCandidate(view, job, now); i++ {
			if least, known := m.least[nodes[i-1]]; !known || m.usage[nodes[i]] < least {
				m.least[nodes[i-1]] = m.usage[nodes[i]]
			}
		}
	}
	return m
}

func (m treeModel) points(job *state.Job, weight float64) int64 {
	factor := 1.0
	for nodes, i := m.nodes(m.config.TenantOf(job), job.Owner.GetName()), 1; i < len(nodes); i++ {
		if total := m.total[nodes[i-1]]; total > 0 {
			factor -= (m.usage[nodes[i]] - m.least[nodes[i-1]]) / total
		}
	}
	return fixed(weight, factor)
}

func TestEveryChoiceInATreeEqualsRescoringEveryJob(t *testing.T) {
	const slack = 1e4 // In units of the twelfth decimal, for sums that are taken in another order.
	decisions := 0
	forSeeds(t, 30, func(t *testing.T, random *rand.Rand) {
		tenants, owners := pick(random, 3, 12, 40), pick(random, 2, 20)
		queue := func() string {
			return fmt.Sprintf("tenant_by = \"meta.team\"\nbackfill = \"off\"\nhalf_life = %q\nlookahead = %q\n", pick(random, "10m", "24h"), pick(random, "0s", "10m")) +
				fmt.Sprintf("weight \"usage\" { weight = %d }\nweight \"age\" { weight = %d }\n", pick(random, 10, 60, -10), pick(random, 0, 10)) +
				randomTree(random, tenants, func(string, bool) string {
					return fmt.Sprintf("shares = %d\nmax_running = %d", pick(random, 1, 1, 3), pick(random, 0, 0, 0, 4))
				})
		}
		w := newWorld(t, queue(), nodeOf("n", 20_000, 0))
		for step := range 300 {
			switch live, roll := liveAllocations(w.store.View()), random.IntN(100); {
			case roll < 40:
				group := &state.Group{Name: "main", Count: pick[int32](random, 1, 4), CpuMhz: pick[int64](random, 500, 1000, 2000)}
				w.must(as(fmt.Sprint("u", random.IntN(owners)), register(fmt.Sprint("job", step), specOf(fmt.Sprint("t", random.IntN(tenants+1)), 50, group))))
			case roll < 70 && live != nil:
				w.end(pick(random, live...).Id, state.Allocation_SUCCEEDED)
			case roll < 97:
				w.now += pick(random, 1, second, minute, 10*minute)
			case roll < 99:
				w.reconfigure(random, queue())
			default:
				w.replaceLeader()
			}
			model := func() ([]*state.Job, map[*state.Job]int64) {
				return naiveOrderWith(w.store.View(), w.now, newTreeModel(w.store.View(), w.now).points)
			}
			// A listing measures every level afresh, so most decisions go without one.
			if step%10 == 0 {
				snapshot := w.snapshot()
				order, scores := model()
				for i, job := range order {
					standing := snapshot.Standing(i + 1)
					require.InDelta(t, scores[job], scores[standing.Job], slack, "position %d", i+1)
					require.InDelta(t, scores[job], standing.Score.Total*1e12, slack)
					require.InDelta(t, standing.Score.Total, 50+standing.Score.Terms[0].Weight*standing.Score.Terms[0].Factor+standing.Score.Terms[1].Weight*standing.Score.Terms[1].Factor, 1e-9)
				}
			}
			w.catchUp()
			order, scores := model()
			if best := w.scheduler.Head(w.now); order != nil {
				require.InDelta(t, scores[order[0]], scores[best], slack, "step %d", step)
			}
			for _, placement := range w.scheduler.Plan(w.now).GetPlacements() {
				order, scores := model()
				require.InDelta(t, scores[order[0]], scores[w.store.View().JobOf(placement.Allocations[0])], slack, "step %d", step)
				require.EqualValues(t, 1, w.must(commitOf(&state.Plan{Queue: queueName, Placements: []*state.Plan_Placement{placement}})).Count)
				decisions++
			}
		}
	})
	require.Greater(t, decisions, 2000, "the property must have been put to the test")
}

func TestEachLevelGetsItsDueUnderConstantDemand(t *testing.T) {
	w := newWorld(t, `
		tenant_by = "meta.team"
		half_life = "7d"
		weight "age" {
			weight  = 20
			max_age = "72h"
		}
		weight "usage" { weight = 60 }
		tenant "ml" {
			shares = 3
			tenant "a" { shares = 2 }
			tenant "b" {}
			tenant "c" {}
			tenant "d" {}
			tenant "e" {}
		}
		tenant "bio" {
			tenant "f" {}
		}`, nodeOf("n", 72_000, 0))
	flood := func(team, owner string) {
		w.must(as(owner, register(team+owner, specOf(team, 50, &state.Group{Name: "main", Count: 100_000, CpuMhz: 1000}))))
	}
	for _, team := range []string{"a", "b", "c", "d", "e", "f"} {
		flood(team, "ann")
	}
	flood("a", "bob")
	flood("a", "cy")
	random, ends := rand.New(rand.NewPCG(1, 0)), map[int64][]string{}
	run := func(hours int64) map[string]float64 {
		shares := map[string]float64{}
		for range hours * 12 {
			for _, id := range ends[w.now] {
				w.end(id, state.Allocation_SUCCEEDED)
			}
			for _, a := range w.decide() {
				end := w.now + (2+random.Int64N(10))*5*minute
				ends[end] = append(ends[end], a.Id)
			}
			for _, a := range liveAllocations(w.store.View()) {
				for _, name := range append(w.scheduler.Config().Path(a.Tenant), a.JobId) {
					shares[name] += 1 / float64(72*hours*12)
				}
			}
			w.now += 5 * minute
		}
		return shares
	}
	requireDues := func(got, dues map[string]float64) {
		for name, due := range dues {
			t.Logf("%s has %.4f of a due of %.4f", name, got[name], due)
			require.InEpsilon(t, due, got[name], 0.05, name)
		}
	}
	requireDues(run(24), map[string]float64{
		"ml": 0.75, "bio": 0.25, "a": 0.25, "b": 0.125, "c": 0.125, "d": 0.125, "e": 0.125, "f": 0.25, "aann": 0.25 / 3, "abob": 0.25 / 3, "acy": 0.25 / 3,
	})
	w.must(stop("dann", false))
	w.must(stop("eann", false))
	run(1)
	requireDues(run(24), map[string]float64{"ml": 0.75, "bio": 0.25, "a": 0.375, "b": 0.1875, "c": 0.1875})
}
