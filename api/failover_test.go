package api

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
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
