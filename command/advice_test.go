package command_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/internal/cluster"
	"github.com/usher/usher/internal/testkit/testbinary"
)

// The client and the advice know such a write by the server's words.
func TestAWriteInDoubtIsNotSimplyToBeTriedAgain(t *testing.T) {
	failing := func(err error) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	inDoubt, cutOff := failing(cluster.ErrOutcomeUnknown), failing(cluster.ErrNoQuorum)
	assert.Contains(t, testbinary.Run(t, "run", "-address", inDoubt+","+cutOff, "true").Stderr, "Check whether it took effect before you repeat it.")
	assert.Contains(t, testbinary.Run(t, "run", "-address", cutOff, "true").Stderr, "Try again shortly.")
}
