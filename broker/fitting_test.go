package broker

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/plugins/weights/curve"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// variedJobs is a broker whose jobs nearly all differ in shape, with scores that cross.
type variedJobs struct {
	*WithRows
	random *rand.Rand
	serial uint64
}

func newVariedJobs(tenantWeight float64) *variedJobs {
	config := &state.QueueConfig{
		TenantMetaKey: "team", MaxPriority: 100, HalfLifeMs: 1e9,
		Weights: []*state.Weight{{Name: "job", Weight: 30}, {Name: "tenant", Weight: tenantWeight}, {Name: "run time", Weight: 20}},
	}
	v := &variedJobs{WithRows: NewWithRows(config, func(*Footprint) (resource.Vector, string) { return resource.Vector{}, "" }), random: rand.New(rand.NewPCG(1, 0))}
	v.SetScope("tenant", PerTenant)
	v.SetScope("run time", PerRunTime)
	return v
}

func (v *variedJobs) add(jobs int) {
	r := v.random
	for range jobs {
		v.serial++
		group := &state.Group{Count: 1 + r.Int32N(3), CpuMhz: 1 + r.Int64N(1000), MemoryMb: r.Int64N(1000), TimeLimitMs: r.Int64N(4) * 100}
		if r.IntN(4) == 0 {
			group.Datacenters = []string{"far"}
		}
		spec := &state.Spec{Gang: r.IntN(5) == 0, Groups: []*state.Group{group}, Meta: []*state.Pair{{Key: "team", Value: fmt.Sprint(r.IntN(5))}}}
		v.UpdateJob(&state.Job{Id: fmt.Sprint(v.serial), Serial: v.serial, Sequence: v.serial, Priority: 1 + r.Int32N(5), Spec: spec, Progress: []*state.Progress{{}}})
	}
	for _, q := range v.Unscored() {
		answers := make([]Answer, q.Len())
		for i := range answers {
			answers[i].Curve = curve.Curve{{X: 0, Y: r.Float64()}, {X: 1 + r.Float64(), Y: r.Float64()}}
		}
		v.Answer(q, answers)
	}
}

// learn changes what is expected of all of one tenant's jobs.
func (v *variedJobs) learn() {
	o := v.learners[ownerKey{tenant: fmt.Sprint(v.random.IntN(5))}]
	row := new(state.RunTimes)
	for _, key := range slices.Sorted(maps.Keys(o.kinds)) {
		row.Kinds = append(row.Kinds, &state.RunTimes_Kind{Key: key, RunMs: []int64{1 + v.random.Int64N(400)}})
	}
	v.UpdateRunTimes(o.tenant, "", row)
}

func within(cpu, memory, limit int64, asked *int) func([]Part, int64, int64) bool {
	return func(parts []Part, timeLimit, expected int64) bool {
		if *asked++; timeLimit <= 200 || timeLimit == state.Never {
			timeLimit = expected
		}
		return parts[0].Size.CPU*int64(parts[0].Count) <= cpu && parts[0].Size.Memory <= memory && timeLimit <= limit && parts[0].Selector == ""
	}
}

func TestASearchAgreesWithSiftingTheWholeOrder(t *testing.T) {
	for _, tenantWeight := range []float64{0, 100, -100} {
		v := newVariedJobs(tenantWeight)
		v.add(300)
		for round := range int64(200) {
			v.Advance(10 * round)
			v.add(2)
			v.learn()
			search := Search{Fits: within(v.random.Int64N(2000), v.random.Int64N(1200), 100*v.random.Int64N(5), new(int)), ShortestFirst: round%2 == 0}
			want := slices.DeleteFunc(slices.Collect(v.Ranked()), func(c Candidate) bool { return !search.Fits(c.Shape.Footprint.Parts, c.Shape.TimeLimit, c.Expected) })
			if search.ShortestFirst {
				slices.SortStableFunc(want, func(a, b Candidate) int { return cmp.Compare(a.Expected, b.Expected) })
			}
			require.True(t, slices.Equal(want, slices.Collect(v.Fitting(search))), "round %d", round)
			for _, placed := range want[:min(2, len(want))] {
				v.RemoveJob(placed.Job())
			}
		}
	}
}

func TestASearchLooksAtFewOfManyShapes(t *testing.T) {
	for _, tenantWeight := range []float64{0, 100} {
		v := newVariedJobs(tenantWeight)
		v.add(20_000)
		for _, room := range []int64{0, 100, 900} {
			asked := 0
			for range v.Fitting(Search{Fits: within(room, room, 200, &asked), ShortestFirst: true}) {
				break
			}
			require.Less(t, asked, 2000)
		}
	}
}
