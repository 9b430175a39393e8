package report

import (
	"slices"
	"strings"

	"github.com/usher/usher/internal/simulator/metrics"
	"github.com/usher/usher/state"
)

// levelGroups measures every run by the tree of the first config that has one, with at most so many of each level's
// children. It returns nil if none has.
func (c *Comparison) levelGroups(siblings int) func(Run) []metrics.Group {
	first := slices.IndexFunc(c.Configs, func(run Run) bool { return run.Levels != nil })
	if first < 0 {
		return nil
	}
	// Two configs may have one name.
	measured := map[*state.QueueConfig][]metrics.Group{}
	for _, run := range c.runs() {
		cutAt := state.MaxDepth + 1
		for _, level := range metrics.Levels(c.Workload, c.Configs[first].Queue, run.Outcomes) {
			if level.Depth() > cutAt {
				continue
			}
			if cutAt = state.MaxDepth + 1; level.Rank >= siblings {
				cutAt = level.Depth()
				continue
			}
			name := strings.Join(level.Path, " > ")
			if level.IsOwner {
				name += ": " + level.Name
			}
			measured[run.Queue] = append(measured[run.Queue], metrics.Group{Name: name, Stats: level.Stats})
		}
	}
	return func(run Run) []metrics.Group { return measured[run.Queue] }
}
