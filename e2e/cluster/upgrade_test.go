//go:build e2e

package cluster

import (
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
)

// The test cannot build a release itself: its namespace has no network to fetch modules from.
var upgradeFrom = flag.String("upgrade-from", "", "the usher `binary` with which TestUpgrade starts")

const (
	upgradeTrailingLogs = 16
	upgradeSettings     = `
  server_stabilization_time = "300ms"
  job_gc_threshold          = "1s"
  snapshot_interval         = "300ms"
  snapshot_threshold        = 32
  trailing_logs             = %d
`
	thisVersion = ""
)

// TestUpgrade replaces one server at a time under load. Each version leads the other, and loads the other's snapshot.
func TestUpgrade(t *testing.T) {
	released := releasedBinary(t)
	c := onLoopback(t)
	for _, s := range c.servers {
		s.binary = released
	}
	c.launch(fmt.Sprintf(upgradeSettings, upgradeTrailingLogs), 16)
	c.submit(c.client(), c.job(loadPrefix+"-long", untilOpen))
	c.awaitStart(loadPrefix + "-long")
	u := upgrade{c, c.startLoad(100 * time.Millisecond)}
	u.work("before the upgrade")

	first := c.leader()
	second, third := c.except(first)[0], c.except(first)[1]
	u.replaceBySnapshot(second, thisVersion, third)
	u.replaceBySnapshot(first, released, second)
	// This task is the new supervisor's, and the long one keeps the old supervisor alive beside it.
	c.submit(c.client(), c.job(loadPrefix+"-across", "sleep 2"))
	c.awaitStart(loadPrefix + "-across")
	u.handOver(first)
	u.work("under an old leader with a new server's snapshot")
	u.replace(second, released)
	u.replace(second, thisVersion)
	u.replace(third, thisVersion)
	u.replace(first, thisVersion)

	u.load.addPipelines(500 * time.Millisecond)
	u.work("after the upgrade")
	c.openGate()
	records := u.load.verify()
	assert.Empty(t, auditNotes(records, c.notes()))
	assert.Empty(t, u.load.failures)
}

func releasedBinary(t *testing.T) string {
	if *upgradeFrom == "" {
		t.Skip("name a release with -upgrade-from")
	}
	path, err := filepath.Abs(*upgradeFrom)
	require.NoError(t, err)
	require.FileExists(t, path, "-upgrade-from")
	return path
}

type upgrade struct {
	*cluster
	load *load
}

// work waits until a job that is acknowledged from now on has run and been collected, and compares the servers' histories.
func (u upgrade) work(when string) {
	u.t.Helper()
	client, id := u.client(), fmt.Sprint(loadPrefix, "-witness", u.load.tokens.Add(1))
	u.submit(client, u.job(id, "true"))
	u.load.answered(id, id, nil)
	u.load.awaitProgress(20, when)
	u.await("a job to be collected "+when, func() bool {
		_, _, err := client.Nomad().Jobs().Info(id, new(nomad.QueryOptions))
		return api.IsNotFound(err)
	})

	var histories [][]string
	for _, s := range u.servers {
		var records []api.Record
		require.True(u.t, u.get(s.url+"/v1/queue/history?stale", &records), "the history of server %s", s.name)
		var lines []string
		for _, record := range records {
			lines = append(lines, fmt.Sprint(record.ID, record.Outcome, record.SubmitTime.UnixNano(), record.FinishTime.UnixNano()))
		}
		histories = append(histories, lines)
	}
	// Some have applied more than others.
	slices.SortFunc(histories, func(a, b []string) int { return len(a) - len(b) })
	require.NotEmpty(u.t, histories[0])
	for i, shorter := range histories[:2] {
		require.Equal(u.t, shorter, histories[i+1][:len(shorter)], "the servers' histories %s", when)
	}
	u.t.Logf("%d jobs have finished %s", len(histories[2]), when)
}

func (u upgrade) replace(s *server, binary string) {
	u.t.Helper()
	require.Zero(u.t, s.Stop())
	u.load.awaitProgress(5, "without server "+s.name)
	u.resume(s, binary)
}

// replaceBySnapshot keeps a follower down until another, the sender, has cut its log past it. A leader would spare that log.
func (u upgrade) replaceBySnapshot(s *server, binary string, sender *server) {
	u.t.Helper()
	require.Zero(u.t, s.Stop())
	missed := u.index(u.leader(u.except(s)...), "last_log_index")
	u.await("the log to be cut", func() bool { return u.index(sender, "last_snapshot_index") > missed+4*upgradeTrailingLogs })
	u.handOver(sender, u.except(s)...)
	u.resume(s, binary)
	require.True(u.t, slices.ContainsFunc(strings.Split(sender.Output(), "\n"), func(line string) bool {
		return strings.Contains(line, "sent a snapshot") && strings.Contains(line, "to="+s.name)
	}), "server %s sent no snapshot to %s", sender.name, s.name)
}

func (u upgrade) resume(s *server, binary string) {
	u.t.Helper()
	s.binary = binary
	u.start(s)
	u.awaitHealth()
	version := "the released version"
	if binary == thisVersion {
		version = "this version"
	}
	u.work("once server " + s.name + " runs " + version)
}

func (u upgrade) handOver(to *server, among ...*server) {
	u.t.Helper()
	u.usher("operator", "raft", "transfer-leadership", to.name)
	require.Equal(u.t, to.name, u.leader(among...).name)
}

func (u upgrade) index(s *server, stat string) int {
	index, err := strconv.Atoi(u.raftStat(s, stat))
	require.NoError(u.t, err)
	return index
}
