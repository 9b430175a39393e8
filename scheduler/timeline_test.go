package scheduler

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// The model is a table of what is taken of each node in each millisecond.
func TestSeveralReservationsAgreeWithATableOfEveryInstant(t *testing.T) {
	const horizon = 200
	total := resource.Vector{CPU: 8, Memory: 8}.With("gpu", 2)
	for seed := range uint64(300) {
		random, line := rand.New(rand.NewPCG(seed, 0)), newTimeline(0)
		taken := map[*node]*[horizon]resource.Vector{}
		for i := range 3 {
			line.update(Capacity{Nodes: []Node{{ID: fmt.Sprint(i), Total: total, Available: total}}})
			taken[line.index.nodes[i]] = new([horizon]resource.Vector)
		}
		fitsAt := func(n *node, size resource.Vector, at, limit int64) bool {
			for _, used := range taken[n][at : at+limit] {
				if !total.Minus(used).Holds(size) {
					return false
				}
			}
			return true
		}
		for job := range 16 {
			size, limit := resource.Vector{CPU: 1 + random.Int64N(8), Memory: 1 + random.Int64N(8)}.With("gpu", random.Int64N(3)), 1+random.Int64N(10)
			var earliest int64
			for nodes := line.index.nodes; !fitsAt(nodes[0], size, earliest, limit) && !fitsAt(nodes[1], size, earliest, limit) && !fitsAt(nodes[2], size, earliest, limit); {
				earliest++
			}
			d := demand{[]broker.Part{{Size: size, Count: 1}}, limit, state.Never}
			got := &reservation{seats: line.fit(d)}
			if got.seats == nil {
				got = line.reserve(d, false)
			} else {
				allocation := &state.Allocation{Id: fmt.Sprint(job), NodeId: got.seats[0].ID, TimeLimitMs: limit}
				allocation.SetSize(size)
				line.observe(allocation)
			}
			require.Equal(t, earliest, got.at, "seed %d, job %d", seed, job)
			require.True(t, fitsAt(got.seats[0].node, size, got.at, limit), "seed %d, job %d", seed, job)
			for at := got.at; at < got.at+limit; at++ {
				taken[got.seats[0].node][at] = taken[got.seats[0].node][at].Plus(size)
			}
		}
	}
}
