package resource

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

// model is a vector as an array: CPU, memory, and then names.
type model [5]int64

var names = []string{"fpga", "gpu", "gpu2"}

func (m model) vector() Vector {
	v := Vector{CPU: m[0], Memory: m[1]}
	for _, i := range []int{1, 2, 0} {
		v = v.With(names[i], m[2+i])
	}
	return v
}

func (m model) zip(other model, combine func(a, b int64) int64) model {
	for i := range m {
		m[i] = combine(m[i], other[i])
	}
	return m
}

func TestAVectorAgreesWithAnArray(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		var room, request, lack model
		holds := true
		for i := range room {
			if room[i], request[i] = random.Int64N(6)-1, random.Int64N(3); i < 2 || request[i] > 0 {
				lack[i] = max(0, request[i]-room[i])
			}
			holds = holds && lack[i] == 0
		}
		v, w := room.vector(), request.vector()
		require.Equal(t, room.zip(request, add).vector(), v.Plus(w))
		require.Equal(t, room.zip(request, subtract).vector(), v.Minus(w))
		require.Equal(t, room.zip(request, least).vector(), v.Min(w))
		require.Equal(t, room.zip(request, most).vector(), v.Max(w))
		require.Equal(t, lack.vector(), v.Lacks(w))
		require.Equal(t, holds, v.Holds(w), "%v for %v", v, w)
		require.Equal(t, holds, v.Distance(w) == 0)
		require.Equal(t, room == request, string(v.AppendKey(nil)) == string(w.AppendKey(nil)))
	}
}
