//go:build e2e && linux

package bench

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

// client is one kept-alive HTTP connection. It shares its cores with the server,
// so it does little: requests are encoded ahead, and it has no goroutines of its own.
type client struct {
	conn   net.Conn
	reader *bufio.Reader
	body   bytes.Buffer
}

type object = map[string]any

// encodeRequest takes a route such as "GET /v1/jobs".
func encodeRequest(t testing.TB, route string, body object) []byte {
	var text []byte
	if body != nil {
		var err error
		text, err = json.Marshal(body)
		require.NoError(t, err)
	}
	return fmt.Appendf(nil, "%s HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", route, len(text), text)
}

func dial(t testing.TB, address string) *client {
	conn, err := net.Dial("tcp", address)
	require.NoError(t, err)
	return &client{conn: conn, reader: bufio.NewReader(conn)}
}

// do returns the answer's body, which is valid until the next call.
func (c *client) do(request []byte) ([]byte, error) {
	if err := c.conn.SetDeadline(time.Now().Add(testbinary.Patience)); err != nil {
		return nil, err
	}
	if _, err := c.conn.Write(request); err != nil {
		return nil, err
	}
	response, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	c.body.Reset()
	if _, err := c.body.ReadFrom(response.Body); err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", response.Status, &c.body)
	}
	return c.body.Bytes(), nil
}

// send spreads the requests over some connections, and returns the time until all were answered.
func send(t testing.TB, address string, requests [][]byte, connections int) time.Duration {
	clients := make([]*client, connections)
	for i := range clients {
		clients[i] = dial(t, address)
		defer clients[i].conn.Close()
	}
	return share(t, len(requests), connections, func(worker, number int) error {
		_, err := clients[worker].do(requests[number])
		return err
	})
}

// fetch reads a path's JSON.
func fetch[T any](t testing.TB, address, path string) (answer T) {
	c := dial(t, address)
	defer c.conn.Close()
	body, err := c.do(encodeRequest(t, "GET "+path, nil))
	require.NoError(t, err, path)
	require.NoError(t, json.Unmarshal(body, &answer), path)
	return answer
}
