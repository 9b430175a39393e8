//go:build e2e && linux

package bench

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"

	"github.com/usher/usher/internal/cluster/raftlog"
	"github.com/usher/usher/internal/testkit/testbinary"
)

const (
	floorsRow = "floors"
	// bare stands in place of a system's name for a floor.
	bare = "bare"
)

// measureFloors does each step that a queue cannot do without, with nothing around it.
func measureFloors(t testing.TB, count int) map[string]float64 {
	request := jobAPI{t: t}.registration(newJob("job", manySlots, "/bin/true"))
	ours, bolt := startBareRaft(t, openSegments), startBareRaft(t, openBolt)
	commit := func(log *raft.Raft, count, callers int) float64 {
		return rate(count, share(t, count, callers, func(_, _ int) error { return log.Apply(request, 0).Error() }))
	}

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, "{}")
	}))
	defer server.Close()
	exchange := func(count, clients int) float64 {
		return rate(count, send(t, server.Listener.Addr().String(), slices.Repeat([][]byte{request}, count), clients))
	}

	spawn := func(count, slots int, command ...string) float64 {
		return rate(count, share(t, count, slots, func(_, _ int) error { return exec.Command(command[0], command[1:]...).Run() }))
	}
	turns := min(cmp.Or(count, 20), 20)
	return map[string]float64{
		"raft-1":  commit(ours, cmp.Or(count, 2000), 1),
		"raft-64": commit(ours, cmp.Or(count, 40_000), manyClients),
		"bolt-1":  commit(bolt, cmp.Or(count, 2000), 1),
		"bolt-64": commit(bolt, cmp.Or(count, 40_000), manyClients),
		"http-1":  exchange(cmp.Or(count, 10_000), 1),
		"http-64": exchange(cmp.Or(count, 50_000), manyClients),
		"spawn":   spawn(cmp.Or(count, 2000), manySlots, "/bin/true"),
		"respawn": medianGap(t, turns, func(command []string) { spawn(turns, 1, command...) }),
	}
}

type raftStore interface {
	raft.LogStore
	raft.StableStore
	io.Closer
}

// openBolt opens the store that Nomad keeps its log in.
func openBolt(dir string) (raftStore, error) {
	return raftboltdb.New(raftboltdb.Options{
		Path:        filepath.Join(dir, "raft.db"),
		BoltOptions: &bbolt.Options{NoFreelistSync: true, FreelistType: bbolt.FreelistMapType},
	})
}

func openSegments(dir string) (raftStore, error) { return raftlog.Open(dir) }

// startBareRaft starts a lone voter that syncs its log and has no state.
func startBareRaft(t testing.TB, open func(dir string) (raftStore, error)) *raft.Raft {
	store, err := open(testbinary.TempDir(t))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	cached, err := raft.NewLogCache(512, store)
	require.NoError(t, err)

	config := raft.DefaultConfig()
	config.LocalID, config.Logger, config.BatchApplyCh = bare, hclog.NewNullLogger(), true
	config.HeartbeatTimeout, config.ElectionTimeout, config.LeaderLeaseTimeout = 50*time.Millisecond, 50*time.Millisecond, 50*time.Millisecond
	address, transport := raft.NewInmemTransport("")
	node, err := raft.NewRaft(config, noState{}, cached, store, raft.NewDiscardSnapshotStore(), transport)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, node.Shutdown().Error()) })
	require.NoError(t, node.BootstrapCluster(raft.Configuration{Servers: []raft.Server{{ID: bare, Address: address}}}).Error())
	testbinary.Wait(t, "raft to elect its one voter", func() bool { return node.Barrier(0).Error() == nil })
	return node
}

type noState struct{}

func (noState) Apply(*raft.Log) any                 { return nil }
func (noState) Snapshot() (raft.FSMSnapshot, error) { return nil, errors.ErrUnsupported }
func (noState) Restore(io.ReadCloser) error         { return errors.ErrUnsupported }
