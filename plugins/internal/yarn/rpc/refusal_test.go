package rpc

import (
	"io"
	"net"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

const simpleRefused = "SIMPLE authentication is not enabled"

// refusing is a secured Hadoop: it reads the preamble, says why it refuses, and hangs up.
func refusing(socket net.Conn) {
	if _, err := io.ReadFull(socket, make([]byte, 7)); err == nil {
		_ = writeFrame(socket, &ResponseHeader{Status: 2, ExceptionClass: "AccessControlException", Message: simpleRefused})
	}
}

func TestARefusalIsHeardThoughTheRequestCouldNotBeWritten(t *testing.T) {
	address, _ := serve(t, refusing)
	// No socket's buffers hold this much, so the hang-up always interrupts the write.
	long := string(make([]byte, 32<<20))

	for name, attempt := range map[string]struct {
		user string
		call protocol.Call
	}{
		"in the greeting": {long, newApplication},
		"in the call":     {"user", protocol.Call{Request: &protocol.KillRequest{Diagnostics: long}}},
	} {
		t.Run(name, func(t *testing.T) {
			c := NewClient([]Manager{{Client: address}}, attempt.user)
			defer c.Close()
			_, err := c.Do(t.Context(), attempt.call)
			require.ErrorContains(t, err, simpleRefused)
			require.ErrorContains(t, err, "the cluster uses Kerberos, so set principal and keytab")
		})
	}
}
