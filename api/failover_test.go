package api

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDoubtAboutAWriteOutlastsALaterRefusal(t *testing.T) {
	const doubt = "the write may or may not have been applied"
	for name, fault := range map[string]http.HandlerFunc{
		"hangs up": hangUp,
		"says so":  func(w http.ResponseWriter, _ *http.Request) { http.Error(w, doubt, http.StatusServiceUnavailable) },
	} {
		t.Run(name, func(t *testing.T) {
			c := newTestClient(t, newFakeServer(t, fault).URL, newFakeServer(t, noQuorum).URL)
			_, err := c.Hold(t.Context(), "job")
			assert.EqualError(t, err, "no quorum; "+doubt)
		})
	}

	c := newTestClient(t, newFakeServer(t, hangUp).URL, newFakeServer(t, noQuorum).URL)
	_, err := c.Queues(t.Context())
	assert.EqualError(t, err, "no quorum", "a read leaves no doubt")
	_, err = newTestClient(t, stoppedServer(t), newFakeServer(t, noQuorum).URL).Hold(t.Context(), "job")
	assert.EqualError(t, err, "no quorum", "nor does a write that reached no other server")
}

// slowServer answers two probes, which outlasts a client's patience. It then treats the request and later probes as given.
func slowServer(t *testing.T, request, probe http.HandlerFunc) *fakeServer {
	var probes atomic.Int32
	outlasted := make(chan struct{})
	return newFakeServer(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != probePath && r.URL.Path != staleProbePath {
			select {
			case <-outlasted:
				request(w, r)
			case <-r.Context().Done():
			}
		} else if n := probes.Add(1); n > 2 {
			if n == 3 {
				close(outlasted)
			}
			probe(w, r)
		}
	})
}

func TestASlowServerIsLeftOnlyOnceItFallsSilent(t *testing.T) {
	badGateway := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }
	for name, test := range map[string]struct {
		request, probe http.HandlerFunc
		passedOn       int
	}{
		"finishes":               {healthy, healthy, 0},
		"freezes":                {frozen, frozen, 1},
		"freezes behind a proxy": {frozen, badGateway, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			slow, spare := slowServer(t, test.request, test.probe), newFakeServer(t, healthy)
			c := newTestClient(t, slow.URL, spare.URL)
			c.http.Transport.(*failover).patience = 2 * time.Second
			_, err := c.ApplyQueues(t.Context(), ApplyRequest{})
			require.NoError(t, err)
			assert.Len(t, slow.requests(), 1)
			assert.Len(t, spare.requests(), test.passedOn)
		})
	}
}

func TestAQuickRequestDoesNotWaitForAServerThatIsHealthy(t *testing.T) {
	// It is as if this one request's connection were dead.
	stuck := newFakeServer(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != probePath {
			frozen(w, r)
		}
	})
	spare := newFakeServer(t, healthy)
	c := newTestClient(t, stuck.URL, spare.URL)
	c.http.Transport.(*failover).patience = 200 * time.Millisecond
	_, err := c.Hold(t.Context(), "job")
	require.NoError(t, err)
	assert.Len(t, spare.requests(), 1)
}

func TestAStaleBackupStaysWithAServerThatHasNoLeader(t *testing.T) {
	t.Parallel()
	slow := slowServer(t, healthy, healthy)
	survivor := newFakeServer(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == probePath {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		slow.Config.Handler.ServeHTTP(w, r)
	})
	c := newTestClient(t, stoppedServer(t), survivor.URL, stoppedServer(t))
	c.http.Transport.(*failover).patience = 2 * time.Second
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, survivor.URL+"/v1/operator/snapshot?stale=", nil)
	require.NoError(t, err)
	response, err := c.http.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, http.StatusOK, response.StatusCode)
}
