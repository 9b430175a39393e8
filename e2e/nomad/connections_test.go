//go:build e2e

package nomad

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/usher/usher/e2e/nomadagent"
	"github.com/usher/usher/internal/testkit/testbinary"
	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/allocator/conformance"
	plugin "github.com/usher/usher/plugins/nomad"
)

// stalled is a reader of logs that takes nothing until all have been sent something.
type stalled struct {
	bytes.Buffer
	once sync.Once
	all  *sync.WaitGroup
}

func (s *stalled) Write(p []byte) (int, error) {
	s.once.Do(func() {
		s.all.Done()
		s.all.Wait()
	})
	return s.Buffer.Write(p)
}

func TestConnections(t *testing.T) {
	t.Parallel()
	agent := nomadagent.Start(t, "")
	target, err := url.Parse(agent.Address)
	require.NoError(t, err)

	t.Run("BusyQueueAndManyReadersKeepToATenthOfTheLimit", func(t *testing.T) {
		var mu sync.Mutex
		var open, most int
		proxy := httputil.NewSingleHostReverseProxy(target)
		proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
		counter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			mu.Lock()
			open++
			most = max(most, open)
			mu.Unlock()
			defer func() {
				mu.Lock()
				open--
				mu.Unlock()
			}()
			proxy.ServeHTTP(w, request)
		}))
		t.Cleanup(counter.Close)
		r := &rig{notes: newNotes(t), t: t, agent: agent}
		r.Rig = conformance.NewRig(t, conformance.Engine{New: plugin.New, Config: `address = "` + counter.URL + `"`})
		r.Lead()

		const size, readers = 200_000, 120
		chatty := r.run(r.task("head -c 200000 /dev/zero"))
		r.Await(chatty.Id, succeeded)
		var busy []*allocator.Allocation
		for range 12 {
			busy = append(busy, r.Place(r.task("true")))
		}
		r.Start(busy...)
		var all sync.WaitGroup
		var group errgroup.Group
		all.Add(readers)
		for range readers {
			group.Go(func() error {
				out := &stalled{all: &all}
				defer out.once.Do(all.Done)
				if err := r.Logs(&allocator.LogsRequest{AllocationId: chatty.Id, Task: "main", Follow: true}, out); err != nil || out.Len() == size {
					return err
				}
				return io.ErrShortWrite
			})
		}
		require.NoError(t, group.Wait())
		for _, allocation := range busy {
			r.Await(allocation.Id, succeeded)
		}
		mu.Lock()
		defer mu.Unlock()
		require.LessOrEqual(t, most, 10)
	})

	t.Run("FollowerRidesOutACrowdedAndRestartedAgent", func(t *testing.T) {
		r := newRig(t, agent, "")
		allocation := r.run(r.task("echo before; " + until("go") + "echo after"))
		var began atomic.Bool
		var out strings.Builder
		var follower errgroup.Group
		follower.Go(func() error {
			return r.Logs(&allocator.LogsRequest{AllocationId: allocation.Id, Task: "main", Follow: true}, writerFunc(func(p []byte) (int, error) {
				began.Store(true)
				return out.Write(p)
			}))
		})
		testbinary.Wait(t, "the first line", began.Load)

		// The restart drops usher's connections, and others then take all that Nomad allows.
		agent.Kill()
		agent.Launch()
		var crowd []net.Conn
		testbinary.Wait(t, "the agent to be crowded", func() bool {
			for len(crowd) < 110 {
				connection, err := net.Dial("tcp", target.Host)
				if err != nil {
					return false
				}
				crowd = append(crowd, connection)
			}
			return strings.Contains(agent.Output(), "Too many concurrent connections")
		})
		var late errgroup.Group
		refusals := strings.Count(agent.Output(), "Too many concurrent connections")
		for range 3 {
			late.Go(func() error {
				return r.Logs(&allocator.LogsRequest{AllocationId: allocation.Id, Task: "main", Follow: true}, io.Discard)
			})
		}
		testbinary.Wait(t, "usher to be turned away", func() bool {
			return strings.Count(agent.Output(), "Too many concurrent connections") > max(refusals, 10)
		})
		for _, connection := range crowd {
			connection.Close()
		}
		r.write(t, "go")
		require.NoError(t, follower.Wait())
		require.NoError(t, late.Wait())
		require.Equal(t, "before\nafter\n", out.String())
	})
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
