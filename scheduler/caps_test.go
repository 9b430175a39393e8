package scheduler_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

type ledgerKey struct {
	day           state.Day
	tenant, owner string
}

type ledgerLine struct {
	ledgerKey
	millicoreMs, memoryMs, gpuMs int64
	jobs                         int32
}

type ledgerLines map[ledgerKey]ledgerLine

func (lines ledgerLines) add(more ledgerLine) {
	was := lines[more.ledgerKey]
	lines[more.ledgerKey] = ledgerLine{more.ledgerKey, was.millicoreMs + more.millicoreMs, was.memoryMs + more.memoryMs, was.gpuMs + more.gpuMs, was.jobs + more.jobs}
}

func (lines ledgerLines) sorted() []ledgerLine {
	return slices.SortedFunc(maps.Values(lines), func(a, b ledgerLine) int {
		return cmp.Or(cmp.Compare(a.day, b.day), cmp.Compare(a.tenant, b.tenant), cmp.Compare(a.owner, b.owner))
	})
}

func ledgerOf(view *state.View, now int64) []ledgerLine {
	lines := ledgerLines{}
	for e := range view.Ledger(0, 1<<30, now) {
		lines.add(ledgerLine{ledgerKey{state.Day(e.Day), e.Tenant, e.Owner}, e.MillicoreMs, e.MemoryMbMs, e.GpuMs, e.Jobs})
	}
	return lines.sorted()
}

// run is the model's note of an allocation. Its core is 1,000 MHz.
type run struct {
	*state.Allocation
	owner       string
	from, until int64
	first       bool
}

func (r *run) amount(name string) int64 {
	return map[string]int64{"cores": r.CpuMhz, "memory": r.MemoryMb, "gpu": r.Size().Amount(resource.GPU), "matlab": state.VectorOf(r.Pooled).Amount("matlab")}[name]
}

// books is a naive model of the caps and the ledger. It goes by Go's own calendar, and every budget is for a day.
type books struct {
	*world
	zone    *time.Location
	runs    []*run
	started map[uint64]bool
	granted map[ledgerKey]int64
}

func (b *books) today() time.Time {
	year, month, day := time.UnixMilli(b.now).In(b.zone).Date()
	return time.Date(year, month, day, 0, 0, 0, 0, b.zone)
}

// place checks a placement that has just been accepted. A cap that it takes nothing of may have been lowered past what runs.
func (b *books) place(placement *state.Plan_Placement) {
	var placed *run
	for _, a := range placement.Allocations {
		placed = &run{a, b.store.View().JobOf(a).Owner.GetName(), b.now, state.Never, !b.started[a.JobSerial]}
		b.runs, b.started[a.JobSerial] = append(b.runs, placed), true
	}
	config := b.store.View().Queue(queueName).Config
	for _, tenant := range config.Path(placed.Tenant) {
		sum := func(of func(*run) int64) (sum int64) {
			for _, r := range b.runs {
				if slices.Contains(config.Path(r.Tenant), tenant) {
					sum += of(r)
				}
			}
			return sum
		}
		for _, quota := range config.Policy(tenant).GetQuota() {
			held := sum(func(r *run) int64 { return r.amount(quota.Name) * (r.until / state.Never) })
			require.False(b.t, placed.amount(quota.Name) > 0 && held > quota.Count, "%s holds %d of a quota of %v", tenant, held, quota)
		}
		for _, budget := range config.Policy(tenant).GetBudget().GetAmounts() {
			used := sum(func(r *run) int64 {
				if r.until == state.Never {
					return r.amount(budget.Name) * min(cmp.Or(r.TimeLimitMs, state.Never), 24*hour)
				}
				return r.amount(budget.Name) * max(0, r.until-max(r.from, b.today().UnixMilli()))
			})
			most := budget.Count + b.granted[ledgerKey{state.DayOfDate(b.today()), tenant, budget.Name}]
			require.False(b.t, placed.amount(budget.Name) > 0 && used > most, "%s may use %d of a budget of %v", tenant, used, budget)
		}
	}
}

func (b *books) ledger() []ledgerLine {
	lines := ledgerLines{}
	for _, r := range b.runs {
		at := time.UnixMilli(r.from).In(b.zone)
		if r.first {
			lines.add(ledgerLine{ledgerKey: ledgerKey{state.DayOfDate(at), r.Tenant, r.owner}, jobs: 1})
		}
		for until := min(r.until, b.now); at.UnixMilli() < until; {
			midnight := time.Date(at.Year(), at.Month(), at.Day()+1, 0, 0, 0, 0, b.zone)
			ms := min(until, midnight.UnixMilli()) - at.UnixMilli()
			lines.add(ledgerLine{ledgerKey{state.DayOfDate(at), r.Tenant, r.owner}, r.CpuMhz * ms, r.MemoryMb * ms, r.amount("gpu") * ms, 0})
			at = midnight
		}
	}
	return lines.sorted()
}

func (b *books) endOne(random *rand.Rand) {
	live := slices.DeleteFunc(slices.Clone(b.runs), func(r *run) bool { return r.until != state.Never })
	if len(live) == 0 {
		return
	}
	r, how := pick(random, live...), pick(random, state.Allocation_SUCCEEDED, state.Allocation_SUCCEEDED, state.Allocation_FAILED, state.Allocation_LOST, state.Allocation_WITHDRAWN)
	if r.until = b.now; how == state.Allocation_WITHDRAWN {
		r.until = r.from
	}
	b.end(r.Id, how)
}

func TestNoPlacementExceedsACapAndTheLedgerIsExact(t *testing.T) {
	placements, raced := 0, 0
	forSeeds(t, 40, func(t *testing.T, random *rand.Rand) {
		const tenants = 7
		zone := pick(random, "UTC", "America/New_York", "Australia/Lord_Howe")
		queue := func() string {
			return fmt.Sprintf("tenant_by = \"meta.team\"\ntime_zone = %q\noverdue_after = %q\n", zone, pick(random, "0s", "2h")) +
				"weight \"usage\" { weight = 10 }\nresource \"matlab\" { count = 6 }\n" + randomTree(random, tenants, func(string, bool) string {
				return pick(random, "", "", "quota { cores = 4 }", "quota { gpu = 2 }", "quota {\nmemory = \"2G\"\nmatlab = 1\n}", "max_running = 3") + "\n" +
					pick(random, "", "", "budget {\nperiod = \"day\"\ncore_hours = 30\n}", "budget {\nperiod = \"day\"\ngpu_hours = 8\ncore_hours = 100\n}")
			})
		}
		location, err := time.LoadLocation(zone)
		require.NoError(t, err)
		node := nodeOf("n", 24_000, 1<<20)
		addGPUs(&node, "T4", 8, "16GiB")
		b := &books{world: newWorld(t, queue(), node), zone: location, started: map[uint64]bool{}, granted: map[ledgerKey]int64{}}
		b.now += pick[int64](random, 55, 76) * 24 * hour // Just before the clocks change in one of those zones.
		reconfigure := func() {
			b.reconfigure(random, queue())
			maps.DeleteFunc(b.granted, func(key ledgerKey, _ int64) bool {
				return b.store.View().Queue(queueName).Config.Policy(key.tenant).GetBudget() == nil
			})
		}
		for step := range 400 {
			tenant := fmt.Sprint("t", random.IntN(tenants))
			switch roll := random.IntN(100); {
			case roll < 30:
				group := &state.Group{
					Name: "main", Count: pick[int32](random, 1, 2, 3), CpuMhz: pick[int64](random, 500, 1000, 3000), MemoryMb: pick[int64](random, 256, 1024),
					TimeLimitMs: pick(random, 0, hour, hour, 4*hour), Restart: &state.RetryPolicy{Attempts: 1},
					Pooled: state.Amounts(resource.Vector{}.With("matlab", pick[int64](random, 0, 0, 1))),
				}
				if gpus := pick[int64](random, 0, 0, 1, 2); gpus > 0 {
					askForGPUs(group, "gpu", gpus)
				}
				spec := specOf(tenant, 50, group)
				spec.Gang = random.IntN(5) == 0
				_, _ = b.apply(as(pick(random, "ann", "bob"), register(fmt.Sprint("job", step), spec))) // It may be too large for a quota.
			case roll < 65:
				b.endOne(random)
			case roll < 90:
				b.now += pick(random, 1, minute, hour, 5*hour)
			case roll < 93:
				if _, err := b.apply(grant(tenant, "cores", 20)); err == nil {
					b.granted[ledgerKey{state.DayOfDate(b.today()), tenant, "cores"}] += 20 * 1000 * hour
				}
			case roll < 95:
				b.must(&state.Command{Action: &state.Command_Collect{Collect: &state.Collect{}}})
			case roll < 98:
				reconfigure()
			default:
				b.replaceLeader()
			}
			b.catchUp()
			plan := b.scheduler.Plan(b.now)
			// A config may come between a plan and its commit. Otherwise the scheduler and the FSM agree.
			race := plan != nil && random.IntN(20) == 0
			if race {
				reconfigure()
			}
			for _, placement := range plan.GetPlacements() {
				if b.must(commitOf(&state.Plan{Queue: queueName, Placements: []*state.Plan_Placement{placement}})).Count == 1 {
					b.place(placement)
					placements++
				} else {
					require.True(t, race, "step %d: a placement was rejected", step)
					raced++
				}
			}
			if step%50 == 0 {
				b.catchUp()
				requireListingAgrees(b.world)
			}
		}
		require.Equal(t, b.ledger(), ledgerOf(b.store.View(), b.now))
	})
	require.Greater(t, placements, 3000, "the property must have been put to the test")
	require.Greater(t, raced, 10, "and so must the FSM's own check")
}

// requireListingAgrees checks that the jobs which a listing does not show as blocked are the broker's candidates.
func requireListingAgrees(w *world) {
	snapshot := w.snapshot()
	for position := 1; position <= min(snapshot.Len(), 100); position++ {
		cause := string(snapshot.Standing(position).Cause)
		require.Equal(w.t, position <= snapshot.Leading(), cause == "resources" || cause == "jobs-ahead", "position %d waits for %s", position, cause)
	}
}
