package curve

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

const (
	// MaxPoints is the most points that a weight may put in a curve.
	MaxPoints = 64
	// MaxX bounds X on either side of zero. In seconds it is over 300 years.
	MaxX = 1e10
)

// Validate says why usher cannot use the curve, if it cannot. Two points may
// have the same X, which makes a step.
func (c Curve) Validate() error {
	if len(c) == 0 {
		return errors.New("the curve has no points")
	}
	if len(c) > MaxPoints {
		return fmt.Errorf("the curve has %d points, and the limit is %d", len(c), MaxPoints)
	}
	for i, p := range c {
		switch {
		case math.IsNaN(p.X) || math.IsNaN(p.Y) || math.IsInf(p.X, 0) || math.IsInf(p.Y, 0):
			return fmt.Errorf("the curve's point (%g, %g) is not finite", p.X, p.Y)
		case math.Abs(p.X) > MaxX:
			return fmt.Errorf("the curve's point (%g, %g) has an x beyond the limit of %g", p.X, p.Y, MaxX)
		case i > 0 && p.X < c[i-1].X:
			return fmt.Errorf("the curve is not sorted: x = %g follows x = %g", p.X, c[i-1].X)
		}
	}
	return nil
}

// Clamp returns a valid curve cut off at 0 and 1. A line that leaves that range
// gets a corner where it does, so that its slope inside the range is kept.
func (c Curve) Clamp() Curve {
	if !slices.ContainsFunc(c, func(p Point) bool { return p.Y < 0 || p.Y > 1 }) {
		return c
	}
	clamped := make(Curve, 0, len(c)+2)
	for i, to := range c {
		if i > 0 {
			clamped = appendCrossings(clamped, c[i-1], to)
		}
		clamped = append(clamped, Point{to.X, min(max(to.Y, 0), 1)})
	}
	return clamped
}

func appendCrossings(c Curve, from, to Point) Curve {
	edges := [2]float64{0, 1}
	if to.Y < from.Y {
		edges = [2]float64{1, 0}
	}
	for _, y := range edges {
		if min(from.Y, to.Y) < y && y < max(from.Y, to.Y) {
			// Halving first keeps the difference of two huge factors finite.
			part := (y/2 - from.Y/2) / (to.Y/2 - from.Y/2)
			c = append(c, Point{min(from.X+part*(to.X-from.X), to.X), y})
		}
	}
	return c
}
