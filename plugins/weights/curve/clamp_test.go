package curve_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/plugins/weights/curve"
)

func TestClampEqualsClampingEveryValue(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		var c curve.Curve
		for x := -10.0; len(c) == 0 || x < 10 && len(c) < 20; x += float64(random.IntN(5)) {
			c = append(c, curve.Point{X: x, Y: 4*random.Float64() - 1.5})
		}
		clamped := c.Clamp()
		require.NoError(t, clamped.Validate(), "seed %d", seed)
		for x := -12.01; x < 12; x += 0.25 {
			require.InDelta(t, min(max(c.At(x), 0), 1), clamped.At(x), 1e-9, "seed %d at %g", seed, x)
		}
	}
}

func TestClampSurvivesTheLargestFactors(t *testing.T) {
	clamped := curve.Curve{{X: 0, Y: -math.MaxFloat64}, {X: 2, Y: math.MaxFloat64}}.Clamp()
	require.Equal(t, curve.Curve{{X: 0, Y: 0}, {X: 1, Y: 0}, {X: 1, Y: 1}, {X: 2, Y: 1}}, clamped)
}

func TestValidate(t *testing.T) {
	require.NoError(t, make(curve.Curve, curve.MaxPoints).Validate())
	for want, c := range map[string]curve.Curve{
		"no points":        nil,
		"65 points":        make(curve.Curve, curve.MaxPoints+1),
		"not finite":       {{X: math.NaN()}},
		"beyond the limit": {{X: -2 * curve.MaxX}},
		"not sorted":       {{X: 1}, {X: 0}},
	} {
		require.ErrorContains(t, c.Validate(), want)
	}
}
