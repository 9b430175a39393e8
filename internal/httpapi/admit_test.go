package httpapi

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// connWriter sets its read deadlines on a connection.
type connWriter struct {
	http.ResponseWriter
	conn net.Conn
}

func (w connWriter) SetReadDeadline(deadline time.Time) error {
	return w.conn.SetReadDeadline(deadline)
}

func TestASnapshotMayTakeAnyTimeButMustNotStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := net.Pipe()
		defer client.Close()
		go func() {
			for range 60 {
				time.Sleep(time.Minute)
				_, _ = client.Write([]byte{0})
			}
		}()
		var read int64
		var err error
		restore := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { read, err = io.Copy(io.Discard, r.Body) })
		new(gatekeeper).admit(&route{needs: public, place: atLeaderOnce}, restore).
			ServeHTTP(connWriter{httptest.NewRecorder(), server}, httptest.NewRequest(put, "/", server))
		require.EqualValues(t, 60, read)
		require.ErrorIs(t, err, os.ErrDeadlineExceeded)
	})
}
