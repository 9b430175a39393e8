package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary/freeport"
)

// fakeServer records what it is sent, but for probes.
type fakeServer struct {
	*httptest.Server
	mu   sync.Mutex
	seen []seenRequest
}

type seenRequest struct{ id, token, uri, body string }

func newFakeServer(t *testing.T, answer http.HandlerFunc) *fakeServer {
	s := new(fakeServer)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		if r.URL.Path != probePath {
			s.seen = append(s.seen, seenRequest{r.Header.Get(RequestIDHeader), r.Header.Get("X-Nomad-Token"), r.RequestURI, string(body)})
		}
		s.mu.Unlock()
		answer(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *fakeServer) requests() []seenRequest {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.seen
}

func healthy(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("X-Nomad-Index", "7")
	fmt.Fprint(w, "{}")
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func frozen(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func noQuorum(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Retry-After", "1")
	http.Error(w, "no quorum", http.StatusServiceUnavailable)
}

func stoppedServer(t *testing.T) string { return fmt.Sprint("http://127.0.0.1:", freeport.Claim(t)) }

func newTestClient(t *testing.T, addresses ...string) *Client {
	c, err := NewClient(Config{Address: strings.Join(addresses, ",")})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

func TestAddresses(t *testing.T) {
	for text, want := range map[string]string{
		"one":                          "[http://one:4747]",
		"one:1, https://two/;[::1] 3":  "[http://one:1 https://two http://[::1]:4747 http://3:4747]",
		"HTTP://127.0.0.1:80,\r\n":     "[http://127.0.0.1:80]",
		",":                            "holds no server's address",
		"ftp://one":                    `"ftp://one" is not a server's address`,
		"one:99999":                    "is not a server's address",
		"one:port":                     "is not a server's address",
		"http://one/v1":                "is not a server's address",
		"one:1,http://user:secret@two": "is not a server's address",
	} {
		servers, err := parseAddresses(text, "http")
		if err != nil {
			assert.Contains(t, err.Error(), want, text)
		} else {
			assert.Equal(t, want, fmt.Sprint(servers), text)
		}
	}
}

func TestEnvironmentIsUshersAlone(t *testing.T) {
	usher, other := newFakeServer(t, healthy), newFakeServer(t, healthy)
	for name, value := range map[string]string{
		"USHER_ADDR": usher.URL, "USHER_TOKEN": "ours", "USHER_NAMESPACE": "lab",
		"NOMAD_ADDR": other.URL, "NOMAD_TOKEN": "theirs", "NOMAD_NAMESPACE": "prod", "NOMAD_REGION": "eu",
	} {
		t.Setenv(name, value)
	}
	c, err := NewClient(DefaultConfig())
	require.NoError(t, err)
	_, _, err = c.Nomad().Jobs().Info("a/b", nil)
	require.NoError(t, err)
	_, err = c.Explain(t.Context(), "a/b")
	require.NoError(t, err)

	assert.Empty(t, other.requests())
	assert.Equal(t, []seenRequest{
		{token: "ours", uri: "/v1/job/a%2Fb?namespace=lab"}, {token: "ours", uri: "/v1/job/a%2Fb/explain?namespace=lab"},
	}, usher.requests())

	t.Setenv("USHER_ADDR", "")
	c, err = NewClient(DefaultConfig())
	require.NoError(t, err)
	assert.Equal(t, DefaultAddress, c.Address())
}

func TestAWriteKeepsItsIDFromServerToServer(t *testing.T) {
	for name, fault := range map[string]http.HandlerFunc{"hangs up": hangUp, "is frozen": frozen, "has no quorum": noQuorum} {
		t.Run(name, func(t *testing.T) {
			bad, good := newFakeServer(t, fault), newFakeServer(t, healthy)
			c := newTestClient(t, stoppedServer(t), bad.URL, good.URL)
			if name == "is frozen" {
				c.http.Transport.(*failover).patience = 200 * time.Millisecond
			}
			register := func() {
				_, _, err := c.Nomad().Jobs().Register(&nomad.Job{ID: new("job")}, nil)
				require.NoError(t, err)
			}
			register()
			require.Eventually(t, func() bool { return len(bad.requests()) == 1 }, time.Minute, time.Millisecond)
			assert.NotEmpty(t, bad.requests()[0].id)
			assert.Contains(t, bad.requests()[0].body, `"ID":"job"`)
			assert.Equal(t, bad.requests(), good.requests())

			c.http.Transport.(*failover).patience = time.Minute
			register()
			assert.Len(t, bad.requests(), 1, "the server that answered is tried first")
			assert.NotEqual(t, good.requests()[0].id, good.requests()[1].id)
		})
	}
}

func TestARefusalIsNotRepeated(t *testing.T) {
	full := newFakeServer(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3")
		http.Error(w, "too many", http.StatusTooManyRequests)
	})
	spare := newFakeServer(t, healthy)
	_, err := newTestClient(t, full.URL, spare.URL).Hold(t.Context(), "job")
	assert.Equal(t, &Error{StatusCode: http.StatusTooManyRequests, Message: "too many", RetryAfter: 3 * time.Second}, err)
	assert.Empty(t, spare.requests())
}

func TestAStreamIsSentOnce(t *testing.T) {
	restore := func(addresses ...string) error {
		_, err := newTestClient(t, addresses...).Nomad().Operator().SnapshotRestore(io.LimitReader(strings.NewReader("snapshot"), 100), nil)
		return err
	}
	good := newFakeServer(t, healthy)
	require.NoError(t, restore(stoppedServer(t), good.URL))
	assert.Equal(t, "snapshot", good.requests()[0].body)

	assert.ErrorContains(t, restore(newFakeServer(t, hangUp).URL, good.URL), "may or may not have been applied")
	assert.Len(t, good.requests(), 1)
}

func TestErrorsSayWhatToDo(t *testing.T) {
	one, two := stoppedServer(t), stoppedServer(t)
	_, err := newTestClient(t, one, two).Queues(t.Context())
	assert.ErrorContains(t, err, fmt.Sprintf("no usher server answers at %s, %s", one, two))
	assert.ErrorContains(t, err, "usher agent -dev")

	_, _, err = newTestClient(t, one).Nomad().Jobs().List(nil)
	assert.IsType(t, &UnreachableError{}, Cause(err))

	_, err = newTestClient(t, newFakeServer(t, noQuorum).URL, one).Queues(t.Context())
	assert.EqualError(t, err, "no quorum", "a server's own word is worth more than a refused connection")

	_, _, err = newTestClient(t, newFakeServer(t, http.NotFound).URL).Nomad().Jobs().Info("job", nil)
	assert.True(t, IsNotFound(err))
	assert.False(t, IsNotFound(errors.New("not found")))

	page := newFakeServer(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") })
	_, err = newTestClient(t, page.URL).Queues(t.Context())
	assert.ErrorContains(t, err, "check that it is an usher server")
}

func TestCancellingEndsTheSearch(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	slow := newFakeServer(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	spare := newFakeServer(t, healthy)
	_, err := newTestClient(t, slow.URL, spare.URL).Wait(ctx, "job")
	assert.ErrorIs(t, err, context.Canceled)
	assert.Empty(t, spare.requests())
}

func TestAnotherKindOfServerAndABrokenTokenAreNamed(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "<!DOCTYPE html><p>Nothing here", http.StatusNotFound)
	}))
	defer other.Close()
	client, err := NewClient(Config{Address: other.URL})
	require.NoError(t, err)
	defer client.Close()
	_, ours := client.Queues(t.Context())
	_, _, nomads := client.Nomad().Jobs().List(nil)
	for _, err := range []error{ours, Cause(nomads)} {
		assert.ErrorContains(t, err, "a web page with status 404 Not Found, so it is not from an usher server")
	}

	_, err = NewClient(Config{Token: "Created token.\nusher_secret"})
	assert.ErrorContains(t, err, "set USHER_TOKEN to the secret alone")
}
