package state

import "math"

// Every server must get the same bits here. IEEE 754 fixes the result of each +, * and /, but not what package math
// does, and a compiler may fuse a product with a sum unless float64() stands between them. "make lint" looks for that.

// decayed solves the integral exactly, so the result does not depend on how
// often it is taken: usage moves towards the level at which holding and decay cancel.
func decayed(used float64, holds, elapsedMs, halfLifeMs int64) float64 {
	if elapsedMs <= 0 {
		return used
	}
	meanLife := float64(halfLifeMs) / math.Ln2
	level := float64(holds) * meanLife / 1000
	return used + float64((used-level)*expm1(-float64(elapsedMs)/meanLife))
}

// taylor holds 1/n! for n from 11 down to 2.
var taylor = [...][2]float64{{1.0 / 3628800, 1.0 / 39916800}, {1.0 / 40320, 1.0 / 362880}, {1.0 / 720, 1.0 / 5040}, {1.0 / 24, 1.0 / 120}, {1.0 / 2, 1.0 / 6}}

// expm1 is e^x - 1, for x <= 0. It halves x until the Taylor series is short, and squares its way back.
func expm1(x float64) float64 {
	if x < -40 {
		return -1
	}
	halvings := 0
	for ; x < -1.0/16; halvings++ {
		x = float64(x / 2)
	}
	// The terms go in pairs, which a processor works out side by side.
	square := float64(x * x)
	var tail float64
	for _, pair := range &taylor {
		tail = float64(tail*square) + (pair[0] + float64(pair[1]*x))
	}
	e := x + float64(square*tail)
	for range halvings {
		e = float64(e * (e + 2))
	}
	return e
}
