package scheduler_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/plugins/weights/curve"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// forSeeds runs a property under each of many seeds; the name of a failed subtest replays it.
func forSeeds(t *testing.T, seeds int, property func(t *testing.T, random *rand.Rand)) {
	for seed := range seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { property(t, rand.New(rand.NewPCG(uint64(seed), 0))) })
	}
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// wave is a job's curve that rises, falls and jumps, in queue time. It follows from the job alone.
func wave(job *state.Job) (times []int64, factors []float64) {
	random := rand.New(rand.NewPCG(job.Serial, job.Version))
	at := job.SubmitTime / 1e6
	for range 1 + random.IntN(5) {
		at += pick(random, 0, 1, 7*second, 10*minute, hour)
		times, factors = append(times, at), append(factors, pick(random, 0, 0.25, 0.5, 1, random.Float64()))
	}
	return times, factors
}

func answerWave(question broker.Question, job *state.Job) (answer broker.Answer) {
	times, factors := wave(job)
	for i := range times {
		answer.Curve = append(answer.Curve, curve.Point{X: float64(times[i]-question.At) / 1000, Y: factors[i]})
	}
	return answer
}

// naiveOrder is the model: it scores every job from the state alone, and sorts them.
func naiveOrder(view *state.View, now int64) (order []*state.Job, scores map[*state.Job]int64) {
	return naiveOrderWith(view, now, nil)
}

// naiveOrderWith takes the usage weight's points from usage, unless that is nil.
func naiveOrderWith(view *state.View, now int64, usage func(job *state.Job, weight float64) int64) (order []*state.Job, scores map[*state.Job]int64) {
	config := view.Queue(queueName).Config
	var total float64
	for tenant := range view.Tenants(queueName) {
		total += tenant.Usage(config, now) / config.Shares(tenant.Name)
	}
	scores = map[*state.Job]int64{}
	for job := range view.Jobs(state.AllNamespaces, "", state.JobID{}) {
		name := config.TenantOf(job)
		tenant := view.Tenant(queueName, name)
		if !isCandidate(view, job, now) {
			continue
		}
		score := int64(config.BasePriority(job)) * 1e12
		for _, weight := range config.Weights {
			settings := settingsOf(config, weight.Name)
			switch weight.Name {
			case "age":
				origin := now - job.Waited(now)
				score += along([]int64{origin, origin + settings.MaxAge.Milliseconds()}, []float64{0, 1}, weight.Weight, now)
			case "size":
				score += fixed(weight.Weight, max(0, 1-float64(job.Spec.Price(resource.Vector{}))/settings.MaxSize))
			case "runtime":
				score += fixed(weight.Weight, shortness.At(float64(view.Expectation(job, 0).RunMs)/1000))
			case "wave":
				times, factors := wave(job)
				score += along(times, factors, weight.Weight, now)
			case "usage":
				if usage != nil {
					score += usage(job, weight.Weight)
					continue
				}
				share := 0.0
				if total > 0 {
					share = tenant.Usage(config, now) / config.Shares(name) / total
				}
				score += fixed(weight.Weight, 1-share)
			}
		}
		order, scores[job] = append(order, job), score
	}
	slices.SortFunc(order, func(a, b *state.Job) int {
		return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(a.Sequence, b.Sequence))
	})
	return order, scores
}

// isCandidate knows of no cap but max_running.
func isCandidate(view *state.View, job *state.Job, now int64) bool {
	if _, readyAt := job.NextGroup(now); !job.Eligible() || readyAt > now {
		return false
	}
	config := view.Queue(queueName).Config
	for policy, key := range config.Lineage(config.TenantOf(job)) {
		if limit := policy.GetMaxRunning(); limit > 0 && view.TenantRow(queueName, key).GetRunning() >= limit {
			return false
		}
	}
	return true
}

// fixed and along are the manual's definition of a score: twelve decimals, and a slope for each millisecond.
func fixed(weight, factor float64) int64 { return int64(math.Round(weight * factor * 1e12)) }

func along(times []int64, factors []float64, weight float64, now int64) int64 {
	next := slices.IndexFunc(times, func(at int64) bool { return at > now })
	switch next {
	case 0:
		return fixed(weight, factors[0])
	case -1:
		return fixed(weight, factors[len(factors)-1])
	}
	from, to := fixed(weight, factors[next-1]), fixed(weight, factors[next])
	return from + (to-from)/(times[next]-times[next-1])*(now-times[next-1])
}

func randomWeights(random *rand.Rand) string {
	body := fmt.Sprintf("tenant_by = %q\nbackfill = \"off\"\nhalf_life = %q\nlookahead = %q\n",
		pick(random, "meta.team", "meta.team", "namespace"), pick(random, "10m", "24h"), pick(random, "0s", "10m"))
	body += fmt.Sprintf("learn_run_times = %v\n", random.IntN(5) > 0)
	settings := map[string]string{
		"age":  fmt.Sprintf("max_age = %q", pick(random, "7s", "1h", "24h")),
		"size": fmt.Sprintf("max_size = %d", pick(random, 3000, 64000)),
	}
	names := []string{"age", "size", "usage", "runtime", "wave"}
	random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	for _, name := range names[:random.IntN(6)] {
		body += fmt.Sprintf("weight %q {\nweight = %v\n%s\n}\n", name, pick(random, 10, 10, -10, 0, 0.3, -2.5, 1000), settings[name])
	}
	return body + fmt.Sprintf("tenant \"t0\" {\nshares = %d\nmax_running = %d\nmax_priority = %d\n}\n",
		pick(random, 1, 3), pick(random, 0, 1, 2), pick(random, 0, 50))
}

func liveAllocations(view *state.View) []*state.Allocation {
	return slices.Collect(view.LiveAllocations(queueName))
}

func TestEveryChoiceEqualsRescoringEveryJob(t *testing.T) {
	decisions := 0
	forSeeds(t, 40, func(t *testing.T, random *rand.Rand) {
		w := newWorld(t, randomWeights(random), nodeOf("n", 6000, 6000))
		w.custom = answerWave
		for range 300 {
			for range 1 + random.IntN(3) {
				disturb(w, random)
			}
			requireNaiveListing(w)
			// One placement at a time, so that the model sees what each decision saw.
			for _, placement := range w.scheduler.Plan(w.now).GetPlacements() {
				order, _ := naiveOrder(w.store.View(), w.now)
				require.Equal(t, order[0].Id, placement.Allocations[0].JobId)
				require.EqualValues(t, 1, w.must(commitOf(&state.Plan{Queue: queueName, Placements: []*state.Plan_Placement{placement}})).Count)
				decisions++
			}
		}
	})
	require.Greater(t, decisions, 2000, "the property must have been put to the test")
}

func disturb(w *world, random *rand.Rand) {
	id := fmt.Sprint("job", random.IntN(80))
	switch roll := random.IntN(100); {
	case roll < 35:
		group := &state.Group{
			Name: "main", Count: pick[int32](random, 1, 1, 1, 4), CpuMhz: pick[int64](random, 500, 1000, 2000), MemoryMb: pick[int64](random, 0, 1000),
			TimeLimitMs: pick(random, 0, 5*minute, 2*hour),
			Restart:     &state.RetryPolicy{Attempts: 1, DelayMs: pick(random, 0, minute)},
		}
		spec := specOf(fmt.Sprint("t", random.IntN(5)), pick[int32](random, 45, 50, 50, 55), group)
		spec.Digests = []uint64{random.Uint64N(2)}
		command := register(id, spec)
		command.GetRegisterJob().Work = random.Uint64N(3)
		_, _ = w.apply(command) // The limit of a running job cannot change.
	case roll < 40:
		_, _ = w.apply(stop(id, random.IntN(2) == 0)) // There may be no such job.
	case roll < 47:
		_, _ = w.apply(hold(id, random.IntN(2) == 0))
	case roll < 50:
		_, _ = w.apply(&state.Command{Action: &state.Command_SetPriority{SetPriority: &state.SetPriority{Job: jobKey(id), Priority: 40 + random.Int32N(20)}}})
	case roll < 72:
		if live := liveAllocations(w.store.View()); len(live) > 0 {
			w.end(pick(random, live...).Id, pick(random, state.Allocation_SUCCEEDED, state.Allocation_SUCCEEDED, state.Allocation_FAILED, state.Allocation_WITHDRAWN))
		}
	case roll < 96:
		w.now += pick(random, 1, 3, second, 7*second, minute, 10*minute, hour)
	case roll < 99:
		w.reconfigure(random, randomWeights(random))
	default:
		w.replaceLeader()
	}
}

func requireNaiveListing(w *world) {
	snapshot := w.snapshot()
	order, scores := naiveOrder(w.store.View(), w.now)
	for i, job := range order {
		standing := snapshot.Standing(i + 1)
		if standing.Job.Id != job.Id || standing.Score.Total != float64(scores[job])/1e12 {
			w.t.Fatalf("position %d is %s with %.12f; rescoring gives %s with %.12f", i+1, standing.Job.Id, standing.Score.Total, job.Id, float64(scores[job])/1e12)
		}
		sum := float64(standing.Score.Base)
		for _, term := range standing.Score.Terms {
			sum += term.Weight * term.Factor
		}
		if math.Abs(sum-standing.Score.Total) > 1e-9 {
			w.t.Fatalf("the terms of %s add up to %v, not %v", job.Id, sum, standing.Score.Total)
		}
	}
}

// With many tenants the broker keeps their total usage as a running sum, which
// may differ from the model's in its last bits. So may a score, in its last digits.
func TestTheChoiceAmongManyTenantsEqualsRescoringEveryJob(t *testing.T) {
	forSeeds(t, 8, func(t *testing.T, random *rand.Rand) {
		const tenants = 150
		w := newWorld(t, fmt.Sprintf("tenant_by = \"meta.team\"\nhalf_life = %q\nlookahead = %q\nweight \"usage\" { weight = %d }\nweight \"age\" { weight = 10 }",
			pick(random, "1m", "24h"), pick(random, "0s", "10m"), pick(random, 10, 1000, -1000)), nodeOf("n", 100_000, 0))
		for i := range 2 * tenants {
			w.must(register(fmt.Sprint("job", i), specOf(fmt.Sprint("t", i%tenants), 50, &state.Group{Name: "main", Count: 9, CpuMhz: pick[int64](random, 500, 1000, 4000)})))
			w.now += random.Int64N(3)
		}
		w.decide()
		for range 300 {
			w.now += pick(random, 0, 1, second, 20*second)
			w.end(pick(random, liveAllocations(w.store.View())...).Id, pick(random, state.Allocation_SUCCEEDED, state.Allocation_WITHDRAWN))
			order, scores := naiveOrder(w.store.View(), w.now)
			w.catchUp()
			if plan := w.scheduler.Plan(w.now); plan != nil {
				if first := plan.Placements[0].Allocations[0]; first.Choice.Route == state.Choice_HEAD {
					require.InDelta(t, scores[order[0]], scores[w.store.View().JobOf(first)], 100, "in units of the twelfth decimal")
					require.InDelta(t, float64(scores[order[0]])/1e12, first.Choice.Score, 1e-10)
				}
				w.must(commitOf(plan))
			}
		}
	})
}

func TestALongListingContinuesItsFirstPage(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	w := newWorld(t, "tenant_by = \"meta.team\"\nweight \"age\" { weight = 10 }\nweight \"wave\" { weight = 3 }")
	w.custom = answerWave
	for i := range 3000 {
		w.must(register(fmt.Sprint("job", i), specOf(fmt.Sprint("t", i%7), 50, &state.Group{Name: "main", Count: 1, CpuMhz: random.Int64N(5)})))
		w.now += random.Int64N(second)
	}
	before := w.snapshot()
	require.Less(t, before.Leading(), before.Len())
	requireNaiveListing(w)

	order, _ := naiveOrder(w.store.View(), w.now)
	for _, job := range order[:2000] {
		w.must(stop(job.Id, true))
	}
	w.now += hour
	requireNaiveListing(w)
	for i, job := range order {
		require.Equal(t, job.Id, before.Standing(i+1).Job.Id, "a snapshot does not change with the queue")
	}
}
