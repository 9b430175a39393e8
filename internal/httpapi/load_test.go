package httpapi

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/state"
)

func TestARateAllowsASecondsWorthAtOnce(t *testing.T) {
	limits := config.Default().Limits
	buckets, now := &newLoad(limits).rates, time.Now()
	allowed := func(key string, perSecond int) (count int) {
		for range 100 * perSecond {
			if buckets.allow(key, perSecond, now) {
				count++
			}
		}
		return count
	}
	assert.Equal(t, 1000, allowed("a", 1000))
	assert.Equal(t, 1000, allowed("b", 1000))
	now = now.Add(250 * time.Millisecond)
	assert.Equal(t, 250, allowed("a", 1000))
	now = now.Add(time.Hour)
	assert.Equal(t, 1000, allowed("a", 1000))
	assert.Len(t, buckets.full, 1, "idle buckets are forgotten")
}

func TestOverloadShedsSubmissionsAlone(t *testing.T) {
	settings := config.Default()
	h := &gatekeeper{config: settings, load: newLoad(settings.Limits)}
	conn := new(connection)
	conn.caller.Store(&localCaller{owner: &state.Owner{Name: "ada"}, maySubmit: true})
	r := &request{Request: new(http.Request).WithContext(context.WithValue(t.Context(), connectionKey{}, conn))}
	// Each submission starts the next before it ends, until one is refused.
	inHand, controls := 0, 0
	stop := &route{needs: writeJobs, handle: func(*request) (any, error) { controls++; return nil, nil }}
	submit := &route{needs: submitJobs}
	submit.handle = func(*request) (any, error) {
		inHand++
		_, _ = h.run(r, stop)
		return h.run(r, submit)
	}
	for round := 1; round <= 2; round++ {
		_, err := h.run(r, submit)
		require.ErrorContains(t, err, "max_submissions_in_flight")
		assert.Equal(t, http.StatusTooManyRequests, statusOf(err))
		assert.Equal(t, round*settings.Limits.MaxSubmissionsInFlight, inHand)
		assert.Equal(t, inHand, controls)
	}
}

func TestAWriteThatMayHaveBeenAppliedIsNotShed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		settings := config.Default()
		h := &gatekeeper{config: settings, load: newLoad(settings.Limits)}
		all := int64(settings.Limits.MaxSubmissionsInFlight)
		require.True(t, h.load.submissions.TryAcquire(all))
		time.AfterFunc(time.Second, func() { h.load.submissions.Release(all) })
		submit := &route{needs: submitJobs, handle: func(*request) (any, error) { return "done", nil }}
		answer, err := h.shedding(&request{Request: &http.Request{Header: http.Header{"X-Usher-Repeat": {"true"}}}}, submit)
		require.NoError(t, err)
		assert.Equal(t, "done", answer)
	})
}

func TestABatchWaitsUndecodedWhileTooManyJobsAreInHand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := &submissions{load: newLoad(config.Default().Limits)}
		require.True(t, h.load.batched.TryAcquire(maxBatchedJobs-100))
		send := func(jobs int) error {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			body := strings.NewReader(`{"Jobs": [` + strings.Repeat("{},", jobs) + `1]}`)
			_, err := h.dispatchBatch(&request{Request: httptest.NewRequestWithContext(ctx, http.MethodPut, "/", body)})
			return err
		}
		require.ErrorIs(t, send(100), context.DeadlineExceeded)
		for range 2 {
			require.ErrorContains(t, send(90), "Jobs[90] must be an object")
		}
	})
}
