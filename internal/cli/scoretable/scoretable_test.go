package scoretable

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhatRoundsToZeroHasNoMinus(t *testing.T) {
	assert.Equal(t, "+0.00", signed(-0.004))
	for score, want := range map[float64]string{-0.004: "0.00", -0.006: "-0.01", -10.001: "-10.00", 59.94: "59.94"} {
		assert.Equal(t, want, Points(score))
	}
}
