package leader

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/access"
)

type stoppedClock struct{}

func (stoppedClock) Wall() time.Time        { return time.Unix(1_800_000_000, 0) }
func (stoppedClock) Elapsed() time.Duration { return 0 }

// dispatchLog notes the IDs that it is sent.
type dispatchLog struct {
	Log
	ids map[string]bool
}

func (l dispatchLog) Apply(_ context.Context, command *state.Command) (*state.Result, error) {
	l.ids[command.GetDispatchJob().Id] = true
	return nil, nil
}

func TestTheDispatchesOfOneSecondNeverShareAnID(t *testing.T) {
	const dispatches = 200_000 // Random suffixes would clash 99 times in 100.
	log := dispatchLog{ids: map[string]bool{}}
	s := New(Options{Store: state.NewStore(access.Guard), Log: log, Clock: stoppedClock{}})
	s.leading.set(&leadership{Server: s, time: startQueueTime(s.clock, 0)})
	for range dispatches {
		_, err := s.Dispatch(t.Context(), state.JobID{ID: "p"}, api.Dispatch{}, "request")
		require.NoError(t, err)
	}
	require.Equal(t, dispatches, len(log.ids))
}
