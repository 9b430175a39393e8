package broker

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/plugins/weights/curve"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

const day = 24 * 3600

// flooded is a broker with the default weights, whose feasibility check can be swayed.
type flooded struct {
	*WithRows
	obstacle  string
	judgments int
}

func newFlooded() *flooded {
	config := &state.QueueConfig{Name: "default", HalfLifeMs: day * 1000, Tenants: []*state.TenantPolicy{{Name: "t0", MaxRunning: 2}}}
	for _, name := range []string{"age", "usage", "size"} {
		config.Weights = append(config.Weights, &state.Weight{Name: name, Weight: 10, Plugin: &state.Plugin{Name: name}})
	}
	f := new(flooded)
	f.WithRows = NewWithRows(config, func(footprint *Footprint) (resource.Vector, string) {
		if f.judgments++; footprint.Parts[0].Size.CPU > 0 {
			return resource.Vector{}, ""
		}
		return resource.Vector{}, f.obstacle
	})
	f.SetScope("usage", PerTenant)
	return f
}

// floodJob is of one of ten tenants and four sizes.
func floodJob(serial uint64) *state.Job {
	return &state.Job{
		Namespace: fmt.Sprint("t", serial%10), Id: fmt.Sprint(serial), Serial: serial, Sequence: serial, WaitedMs: int64(serial % 1000),
		Spec: &state.Spec{Groups: []*state.Group{{Count: 1, CpuMhz: int64(serial / 10 % 4)}}}, Progress: []*state.Progress{{}},
	}
}

func (f *flooded) take(jobs ...*state.Job) {
	for _, job := range jobs {
		f.UpdateJob(job)
	}
	for _, q := range append(f.Unscored(), f.Stale()...) {
		var answers []Answer
		for range q.Tenants {
			answers = append(answers, Answer{Curve: curve.Curve{{X: 0, Y: 1}, {X: 1, Y: 0}}})
		}
		for i := range q.Jobs {
			job := q.Job(i)
			if waited := float64(job.Waited(q.At)) / 1000; q.Weight == "age" {
				answers = append(answers, Answer{Curve: curve.Curve{{X: -waited}, {X: day - waited, Y: 1}}})
			} else {
				answers = append(answers, Answer{Curve: curve.Flat(float64(job.Spec.Price(resource.Vector{})) / 10)})
			}
		}
		f.Answer(q, answers)
	}
	f.Best()
}

func floodJobs(count uint64) (jobs []*state.Job) {
	for serial := range count {
		jobs = append(jobs, floodJob(serial+1))
	}
	return jobs
}

func liveBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestAWaitingJobTakesFewBytesAndLeavesNoneBehind(t *testing.T) {
	const count = 40_000
	jobs, f := floodJobs(count), newFlooded()
	for _, job := range jobs {
		f.rows[job.Key()] = job
	}
	empty := liveBytes()
	f.take(jobs...)
	assert.LessOrEqual(t, (liveBytes()-empty)/count, 190, "bytes for each job")
	f.Snapshot().Locate(1)
	assert.LessOrEqual(t, (liveBytes()-empty)/count, 245, "bytes for each job, once a position has been asked for")

	for _, job := range jobs[1:] {
		f.RemoveJob(job)
	}
	// About 40 KB stay however many jobs there were. One pointer for each job would be 320 KB.
	assert.LessOrEqual(t, liveBytes()-empty, 120_000, "bytes that one straggler holds on to")
	f.RemoveJob(jobs[0])
	assert.Zero(t, len(f.entries)+len(f.footprints)+len(f.tenants)+len(f.timers))
	runtime.KeepAlive(jobs)
}

// touched counts the jobs that a second of the broker's life rescores, and the pages of them that it writes to.
func (f *flooded) touched(event func()) (count int) {
	f.Snapshot()
	f.Advance(f.now + 1000)
	// Playing a job again wipes out the mark, which is too small to turn a match.
	marked := map[*entry]ray{}
	for _, e := range f.entries {
		e.line.intercept++
		marked[e] = e.line
	}
	event()
	f.take()
	for _, e := range f.entries {
		if e.line == marked[e] {
			e.line.intercept--
		} else {
			count++
		}
	}
	for _, p := range f.ledger.pages {
		if p.edition == f.ledger.edition {
			count++
		}
	}
	return count
}

func TestNeitherTimeNorNodesCostAnythingForEachJob(t *testing.T) {
	f := newFlooded()
	f.take(floodJobs(10_000)...)
	assert.Zero(t, f.touched(func() {}), "an idle tick")
	assert.EqualValues(t, state.Never, f.WakeAt())
	for _, f.obstacle = range []string{"its only node is gone", ""} {
		f.judgments = 0
		assert.Zero(t, f.touched(f.RecheckFeasibility), "a node that goes or comes")
		assert.Equal(t, 4, f.judgments, "one for each size")
	}
	assert.LessOrEqual(t, f.touched(func() { f.UpdateJob(floodJob(10_001)) }), 1+1<<jobLeafBits, "a submission, which plays the jobs of one leaf")
}

// The model reads each job's card. Summaries outlive snapshots, so the changes come in between them.
func TestCountedPositionsAgreeWithScoringEveryCard(t *testing.T) {
	random, f := rand.New(rand.NewPCG(1, 0)), newFlooded()
	jobs := floodJobs(2500)
	f.take(jobs...)
	var snapshots []*Snapshot
	for range 150 {
		for range random.IntN(20) {
			job := floodJob(1 + random.Uint64N(uint64(len(jobs))))
			job.Version, job.Held, job.Stopped = random.Uint64(), random.IntN(5) == 0, random.IntN(3) == 0
			job.Regroup = &state.Retry{ReadyAt: f.now + random.Int64N(4000) - 2000}
			if random.IntN(10) == 0 {
				job.Namespace = fmt.Sprint("passing", random.IntN(3))
			}
			f.take(job)
		}
		f.UpdateTenant(state.TenantKey{Name: "t0"}, &state.Tenant{Running: random.Int32N(3), Used: random.Float64(), UsedAt: f.now})
		f.obstacle = []string{"", "too small"}[random.IntN(2)]
		f.RecheckFeasibility()
		f.Advance(f.now + []int64{0, 1, 1, 1000, day * 100}[random.IntN(5)])
		f.take()
		if snapshots = append(snapshots, f.Snapshot()); random.IntN(3) == 0 {
			continue
		}
		s := snapshots[max(0, len(snapshots)-1-random.IntN(3)*random.IntN(2))]
		var want []Place
		for c := range cardsOf(s.pages) {
			want = append(want, s.place(c))
		}
		at := random.IntN(len(sorted(want)))
		place, position := s.Locate(want[at].Serial())
		require.Equal(t, at+1, position)
		ahead, _ := s.Ahead(place, s.Len())
		require.True(t, slices.Equal(want, s.Rank()))
		want = slices.DeleteFunc(want, func(p Place) bool {
			cause := s.cause(p.card.profile)
			return !p.rank.before(place.rank) || cause != "" && cause != TenantLimit && cause != ParentLimit
		})
		for i := range want {
			want[i].blocked = false
		}
		require.True(t, slices.Equal(sorted(want), ahead))
	}
	_, position := f.Snapshot().Locate(1 << 40)
	assert.Zero(t, position)
}

func TestALongQueueIsAskedAboutAgainInSteps(t *testing.T) {
	const count = 3*staleStep + 1
	f := newFlooded()
	f.take(floodJobs(count)...)
	f.Reask("size")
	asked := map[state.JobID]int{}
	for f.WakeAt() == f.now {
		for _, q := range f.Stale() {
			require.Equal(t, "size", q.Weight)
			require.LessOrEqual(t, q.Len(), reaskBatch)
			for _, id := range q.Jobs {
				asked[id]++
			}
			f.Answer(q, nil)
		}
	}
	require.Len(t, asked, count)
	require.Equal(t, 1, slices.Max(slices.Collect(maps.Values(asked))))
}

func TestEachWeightIsAskedAgainAtItsOwnPace(t *testing.T) {
	f := newFlooded()
	f.take(floodJobs(4 * reaskBatch)...)
	f.Reask("age")
	f.Reask("size")
	first := f.Stale()
	require.Len(t, first, 2)
	require.Empty(t, f.Stale(), "both have a question out")
	require.EqualValues(t, state.Never, f.WakeAt())

	f.Advance(10)
	f.Answer(first[1], nil)
	require.Empty(t, f.Stale(), "size rests")
	require.EqualValues(t, 10+10*restFactor, f.WakeAt())
	f.Advance(f.WakeAt())
	next := f.Stale()
	require.Len(t, next, 1)
	require.Equal(t, "size", next[0].Weight, "it does not wait for age")

	f.Advance(60_000)
	f.Answer(first[0], nil)
	require.Empty(t, f.Stale())
	require.EqualValues(t, 60_000+longestRestMs, f.WakeAt())
}

func TestAPassReachesEveryJobHoweverOftenPassesStart(t *testing.T) {
	const count = 8 * reaskBatch
	for _, flapping := range []string{"age", "size"} {
		f := newFlooded()
		f.take(floodJobs(count)...)
		f.Reask("size")
		asked := map[state.JobID]bool{}
		for range 20 {
			f.Reask(flapping)
			for _, q := range f.Stale() {
				for _, id := range q.Jobs {
					asked[id] = asked[id] || q.Weight == "size"
				}
				f.Answer(q, nil)
			}
		}
		require.Len(t, asked, count, flapping)
		require.NotContains(t, slices.Collect(maps.Values(asked)), false, flapping)
	}
}
