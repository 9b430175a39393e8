package account

import (
	"io"
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

func connect(t *testing.T, listen, host string) (client *net.TCPConn, server net.Conn) {
	listener, err := net.Listen("tcp", listen)
	if err != nil {
		t.Skipf("this machine cannot listen on %s", listen)
	}
	t.Cleanup(func() { _ = listener.Close() })
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	dialled, err := net.Dial("tcp", net.JoinHostPort(host, port))
	require.NoError(t, err)
	server, err = listener.Accept()
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = dialled.Close(), server.Close() })
	return dialled.(*net.TCPConn), server
}

func TestPeerIsTheAccountThatDialled(t *testing.T) {
	for _, host := range []string{"127.0.0.1", "::1"} {
		t.Run(host, func(t *testing.T) {
			client, server := connect(t, net.JoinHostPort(host, "0"), host)
			require.NoError(t, CheckListener(client))
			require.NoError(t, client.CloseWrite())
			found, err := Peer(server)
			require.NoError(t, err)
			require.Same(t, Self(), found)
		})
	}
}

// The kernel reports UID 0 for what is left of a closed socket.
func TestACallerThatHasGoneIsNobody(t *testing.T) {
	for name, linger := range map[string]int{"closed": -1, "reset": 0} {
		t.Run(name, func(t *testing.T) {
			client, server := connect(t, "127.0.0.1:0", "127.0.0.1")
			require.NoError(t, client.SetLinger(linger))
			require.NoError(t, client.Close())
			_, _ = io.Copy(io.Discard, server)
			_, err := Peer(server)
			require.Error(t, err)
			require.Error(t, CheckCaller(server))
		})
	}
}
