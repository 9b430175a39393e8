package cluster

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPatienceFollowsALeadersRecentGaps(t *testing.T) {
	// At rest a leader is heard every five beats or sooner.
	calm := func(beats int) []int { return slices.Repeat([]int{5}, beats/5) }
	for name, c := range map[string]struct {
		gaps          []int
		falseAlarms   int
		giveUpAtBeats int
	}{
		"never heard before":      {nil, 0, 20},
		"steady":                  {calm(1000), 0, 20},
		"growing slow":            {[]int{5, 9, 24, 35, 8}, 0, 50},
		"slow with no warning":    {[]int{5, 5, 24}, 1, 50},
		"once a little slow":      {[]int{10, 5}, 0, 29},
		"frozen, and then steady": {append([]int{5000}, calm(2200)...), 1, 20},
	} {
		var s silence
		alarmsIn := func(beats int) (at []int) {
			for i := range beats {
				if s.beat(i == 0) {
					at = append(at, i+1)
				}
			}
			return at
		}
		falseAlarms := 0
		for _, gap := range c.gaps {
			falseAlarms += len(alarmsIn(gap))
		}
		assert.Equal(t, c.falseAlarms, falseAlarms, name)
		assert.Equal(t, []int{c.giveUpAtBeats}, alarmsIn(1000), name)
	}
}
