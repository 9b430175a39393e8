//go:build e2e

package scale

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/rpc"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/testkit/testbinary"
)

const configTemplate = `
plugin_dir = %q
server {
  bootstrap_expect      = %d
  retry_join            = [%s]
  history_max_jobs      = %d
  dead_server_threshold = "1h"
  %s
}
limits {
  %s
}
queue "default" {
  tenant_by = "meta.team"
  allocator "simulated" { nodes = %d }
  weight "age" { weight = 10 }
  weight "usage" { weight = 10 }
  weight "size" { weight = 10 }
}
`

// patience bounds the longest step, on a machine that is very busy.
const patience = 30 * time.Minute

type server struct {
	*testbinary.Agent
	t      testing.TB
	socket string
}

// startServers returns a cluster whose queue is at work.
func (r *run) startServers(n int) (servers []*server) {
	shared := testbinary.TempDir(r.t)
	self, err := os.Executable()
	require.NoError(r.t, err)
	require.NoError(r.t, os.Symlink(self, filepath.Join(shared, enginePlugin)))
	var join []string
	for range n {
		s := &server{Agent: testbinary.NewAgent(r.t), t: r.t, socket: filepath.Join(shared, engineSocket)}
		if servers = append(servers, s); n > 1 {
			join = append(join, strconv.Quote(s.RaftAddress()))
		}
	}
	for _, s := range servers {
		s.Configure(fmt.Sprintf(configTemplate, shared, n, strings.Join(join, ", "), r.history, r.server, r.limits, r.nodes))
		s.Start()
	}
	servers[0].turn(Turnover{})
	leaderOf(servers)
	return servers
}

// await is testbinary.Wait with more patience, and at a pace that suits timing.
func (s *server) await(what string, done func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		require.True(s.t, s.Running() && time.Now().Before(deadline), "server %s exited or took too long: %s", s.Name, what)
	}
}

// leaderOf waits until all the servers have caught up and agree on their leader.
func leaderOf(servers []*server) (leader *server) {
	for _, s := range servers {
		s.await("catching up", func() bool { _, err := s.try(http.MethodGet, "/v1/agent/health", nil); return err == nil })
	}
	servers[0].await("a leader", func() bool {
		at := slices.IndexFunc(servers, func(s *server) bool { return s.RaftAddress() == servers[0].Leader() })
		if at >= 0 {
			leader = servers[at]
		}
		return at >= 0 && !slices.ContainsFunc(servers, func(s *server) bool { return s.Leader() != leader.RaftAddress() })
	})
	return leader
}

// control calls the engine of the cluster's leader, and waits for there to be one.
func (s *server) control(method string, argument any) {
	s.t.Helper()
	s.await("the engine", func() bool {
		client, err := rpc.Dial("unix", s.socket)
		if err != nil {
			return false
		}
		defer client.Close()
		select {
		case call := <-client.Go("Controls."+method, argument, new(struct{}), nil).Done:
			_, refused := errors.AsType[rpc.ServerError](call.Error)
			require.False(s.t, refused, call.Error)
			return call.Error == nil // A killed server's engine may take a call just before it exits.
		case <-time.After(patience):
			s.t.Fatalf("the engine did not finish %s %+v", method, argument)
			return false
		}
	})
}

func (s *server) turn(turnover Turnover) time.Duration {
	return timed(func() { s.control("Turn", turnover) })
}

func (s *server) must(method, path string, body io.Reader) []byte {
	s.t.Helper()
	answer, err := s.try(method, path, body)
	require.NoError(s.t, err)
	return answer
}

func (s *server) queue() (queue api.Queue) {
	require.NoError(s.t, json.Unmarshal(s.must(http.MethodGet, "/v1/queue", nil), &queue))
	return queue
}

func (s *server) raftStat(name string) float64 {
	var self nomad.AgentSelf
	require.NoError(s.t, json.Unmarshal(s.must(http.MethodGet, "/v1/agent/self", nil), &self))
	value, err := strconv.ParseFloat(self.Stats["raft"][name], 64)
	require.NoError(s.t, err)
	return value
}

// metrics returns the server's Prometheus series.
func (s *server) metrics() map[string]float64 {
	series := map[string]float64{}
	for line := range strings.Lines(string(s.must(http.MethodGet, "/v1/metrics?format=prometheus", nil))) {
		if at := strings.LastIndexByte(line, ' '); line[0] != '#' {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[at:]), 64)
			require.NoError(s.t, err)
			series[line[:at]] = value
		}
	}
	return series
}

func (s *server) metric(name string) float64 {
	value, ok := s.metrics()[name]
	require.True(s.t, ok, "no metric %s", name)
	return value
}

func (s *server) residentMB() float64 { return s.metric("process_resident_memory_bytes") / 1e6 }

func (s *server) cpuSeconds() float64 { return s.metric("process_cpu_seconds_total") }

func (s *server) diskMB() (size float64) {
	seen := map[uint64]bool{} // A snapshot links to the archive's files.
	// Files come and go meanwhile.
	_ = filepath.WalkDir(s.DataDir, func(_ string, entry fs.DirEntry, _ error) error {
		if info, err := entry.Info(); err == nil && !seen[info.Sys().(*syscall.Stat_t).Ino] {
			seen[info.Sys().(*syscall.Stat_t).Ino] = true
			size += float64(info.Size()) / 1e6
		}
		return nil
	})
	return size
}

// backUp returns the path of a snapshot of the server's state.
func (s *server) backUp() string {
	path := filepath.Join(s.Dir, "backup")
	require.NoError(s.t, os.WriteFile(path, s.must(http.MethodGet, "/v1/operator/snapshot", nil), 0o600))
	return path
}
