package scheduler_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/plugins/weights/curve"
	"github.com/usher/usher/state"
)

func TestWrongGuessesNeverDelayAHeadPastItsBecomingOverdue(t *testing.T) {
	delays := 0
	forSeeds(t, 40, func(t *testing.T, random *rand.Rand) {
		patience := pick(random, hour, 4*hour, 12*hour)
		m := newMachine(t, random, fmt.Sprintf("learn_run_times = true\noverdue_after = \"%dms\"\nbackfill = %q", patience, pick(random, "priority", "shortest")))
		for range 150 {
			for range random.IntN(2) {
				m.submit(50)
			}
			live := liveAllocations(m.store.View())
			order, _ := naiveOrder(m.store.View(), m.now)
			for _, allocation := range m.start() {
				// With no weights and one priority, the head is the oldest job.
				for !order[0].Queued() {
					order = order[1:]
				}
				head := order[0]
				before := naiveStart(head, live, m.nodes, m.now)
				live = append(live, allocation)
				if after := naiveStart(head, live, m.nodes, m.now); allocation.Choice.Route == state.Choice_BACKFILL && after > before {
					delays++
					require.LessOrEqual(t, after, m.now-head.Waited(m.now)+patience, "%s delays %s", allocation.JobId, head.Id)
				}
				for i, job := range order {
					if job.Id == allocation.JobId {
						order[i] = job.Placed(allocation, m.now)
					}
				}
			}
			m.advance(10 * minute)
		}
	})
	require.Greater(t, delays, 20, "the property must have been put to the test")
}

// flooded has so many jobs of one kind waiting behind one that runs.
func flooded(t testing.TB, weights string, jobs int) *world {
	w := newWorld(t, "learn_run_times = true\n"+weights, nodeOf("n", 1000, 0))
	w.custom = func(broker.Question, *state.Job) broker.Answer { return broker.Answer{Curve: curve.Flat(0)} }
	w.store.Batch(func(batch state.Batch) {
		for i := range jobs + 1 {
			w.index++
			command := register(fmt.Sprint("job", i), specOf("", 50, &state.Group{Name: "main", Count: 1, CpuMhz: 1000}))
			command.IssuedAt = w.now
			_, err := batch.Apply(w.index, command)
			require.NoError(t, err)
		}
	})
	require.Len(t, w.decide(), 1)
	return w
}

func TestAWeightThatReadsExpectationsIsToldOfAChangeABatchAtATime(t *testing.T) {
	for _, follows := range []bool{false, true} {
		w := flooded(t, `weight "own" { weight = 1 }`, 1000)
		w.scheduler.SetFollows("own", follows)
		w.now += 7 * second
		w.end(liveAllocations(w.store.View())[0].Id, state.Allocation_SUCCEEDED)
		for _, changes := range w.unseen {
			w.scheduler.Observe(changes, w.now)
		}
		told := map[string]int64{}
		for ; w.scheduler.WakeAt() != state.Never; w.now = max(w.now, min(w.scheduler.WakeAt(), w.now+hour)) {
			for _, question := range w.scheduler.Stale(w.now) {
				require.LessOrEqual(t, question.Len(), 256)
				for i, job := range question.Jobs {
					told[job.ID] = question.Expected(i)
				}
				w.scheduler.Answer(question, w.answer(question))
			}
		}
		require.Len(t, told, map[bool]int{true: 1000}[follows])
		for _, expected := range told {
			require.Equal(t, 7*second, expected)
		}
	}
}

// BenchmarkNewExpectation ends a job whose run time changes what is expected of all that wait, and starts the next.
func BenchmarkNewExpectation(b *testing.B) {
	for _, jobs := range []int{10_000, 1_000_000} {
		b.Run(fmt.Sprint(jobs), func(b *testing.B) {
			w, random := flooded(b, `weight "runtime" { weight = 20 }`, jobs), rand.New(rand.NewPCG(1, 0))
			for i := 0; b.Loop(); i++ {
				w.now += second + random.Int64N(hour)
				w.must(register(fmt.Sprint("more", i), specOf("", 50, &state.Group{Name: "main", Count: 1, CpuMhz: 1000})))
				w.end(liveAllocations(w.store.View())[0].Id, state.Allocation_SUCCEEDED)
				w.decide()
			}
		})
	}
}
