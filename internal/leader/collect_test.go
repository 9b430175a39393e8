package leader

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/access"
)

// busyLog has a job end right after each command, up to a bound.
type busyLog struct{ scriptedLog }

func (l *busyLog) Apply(ctx context.Context, command *state.Command) (*state.Result, error) {
	result, err := l.scriptedLog.Apply(ctx, command)
	if len(l.entries) < 200 {
		empty := &state.RegisterJob{Namespace: "default", Id: fmt.Sprint("job", len(l.entries)), Spec: &state.Spec{Queue: "default"}}
		_, _ = l.append(&state.Command{IssuedAt: command.IssuedAt, Action: &state.Command_RegisterJob{RegisterJob: empty}})
	}
	return result, err
}

func TestCollectionEndsWhileAFullHistoryKeepsOverflowing(t *testing.T) {
	log := &busyLog{scriptedLog{store: state.NewStore(access.Guard)}}
	s := New(Options{Store: log.store, Log: log, Clock: SystemClock()})
	l := &leadership{Server: s, time: startQueueTime(s.clock, 0)}
	queue := &state.ApplyQueue{Config: config.ForServer(config.NewQueue("default"))}
	for range 3 {
		_, err := l.commit(t.Context(), &state.Command{Action: &state.Command_ApplyQueue{ApplyQueue: queue}})
		require.NoError(t, err)
	}
	rows, err := l.collect(t.Context(), Retention{Jobs: time.Hour, History: time.Hour, HistorySize: 1})
	require.NoError(t, err)
	require.Equal(t, 2, rows)
	require.Equal(t, 1, log.count(func(c *state.Command) bool { return c.GetCollect() != nil }))
}
