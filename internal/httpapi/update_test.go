package httpapi_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/state"
)

func TestOnlyAnAdminsLongerLimitMayDelayAReservation(t *testing.T) {
	s := startSecured(t, queueHCL("default", `max_time_limit = "10h"`))
	owner := s.as(s.tenant("web"))
	limit := func(asker *rig, limit time.Duration) error {
		_, err := asker.usher.Update(t.Context(), "occupant", api.JobUpdate{TimeLimit: limit})
		return err
	}
	owner.occupy("usher_time_limit", "1h")
	require.NoError(t, limit(owner, 2*time.Hour), "nothing waits")

	owner.submit(job("head", "true"))
	s.Await("the head's reservation", func(*state.View) bool {
		return must(s.usher.Explain(t.Context(), "head")).Waiting.Cause == "resources"
	})
	assertRefused(t, limit(owner, 3*time.Hour), http.StatusConflict, "would delay a job for which the room is reserved")
	require.NoError(t, limit(owner, 90*time.Minute))
	require.NoError(t, limit(s.rig, 3*time.Hour))
	assertRefused(t, limit(s.rig, 11*time.Hour), http.StatusBadRequest, "10h")

	view := s.Store.View()
	require.Equal(t, (3 * time.Hour).Milliseconds(), view.OldestLiveAllocation(view.Job("default", "occupant")).TimeLimitMs)
}
