package replay

import (
	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/leader/pluginhost"
	"github.com/usher/usher/state"
)

// Policy is a queue to replay on, and where its plugins are.
type Policy struct {
	Name    string
	Queue   *state.QueueConfig
	Plugins pluginhost.Options
}

// Baseline returns first come, first served with backfill, which the literature calls EASY.
func Baseline() *state.QueueConfig {
	queue := config.NewQueue("baseline")
	queue.Backfill, queue.MaxPriority, queue.OverdueAfterMs = state.QueueConfig_PRIORITY, 1, 0
	queue.FixedRunTimes = true
	return queue
}
