// Package curve defines the piecewise-linear curves that weights answer with.
package curve

// Point is a corner of a curve. Y is the factor, from 0 to 1. For a job, X is
// seconds after the instant of the request, and may be negative. For a tenant,
// X is its share of all usage, from 0 to 1, or a job's expected run time in seconds.
type Point struct{ X, Y float64 }

// Curve joins its points, which ascend in X, with straight lines. It is flat
// before the first point and after the last.
type Curve []Point

// Flat returns the curve that is factor everywhere.
func Flat(factor float64) Curve { return Curve{{Y: factor}} }

// At returns the curve's value at x. An empty curve is 0 everywhere.
func (c Curve) At(x float64) float64 {
	if len(c) == 0 {
		return 0
	}
	if x < c[0].X {
		return c[0].Y
	}
	for i := 1; i < len(c); i++ {
		if from, to := c[i-1], c[i]; x < to.X {
			return from.Y + (to.Y-from.Y)*(x-from.X)/(to.X-from.X)
		}
	}
	return c[len(c)-1].Y
}
