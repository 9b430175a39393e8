package state

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestExpm1IsAccurateAndTheSameEverywhere(t *testing.T) {
	var bits uint64
	for x := -1e-12; x > -100; x *= 1.01 {
		require.InEpsilon(t, math.Expm1(x), expm1(x), 1e-15, x)
		bits = bits*31 + math.Float64bits(expm1(x))
	}
	require.Equal(t, uint64(0x1c9410b3ff490ea4), bits, "servers of different versions would drift apart")
}
