//go:build e2e

package scale

import (
	"errors"
	"math"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"
)

// formCluster returns three servers that hold the backup, and how they failed over while they were empty.
func (r *run) formCluster(backup string) (servers []*server, empty failovers) {
	servers = r.startServers(3)
	for range r.rounds {
		r.failOver(servers, Turnover{}, &empty)
	}

	file, err := os.Open(backup)
	require.NoError(r.t, err)
	leader := leaderOf(servers)
	restoring := timed(func() {
		leader.must(http.MethodPut, "/v1/operator/snapshot", file)
		leader.turn(Turnover{1, 1})
		awaitApplied(servers)
	})
	r.add(figure{name: "Three servers: restoring the backup", unit: seconds, value: restoring.Seconds()})
	return servers, empty
}

func (r *run) strainCluster(servers []*server, empty failovers, fillTime time.Duration) {
	var full failovers
	for range min(r.rounds, 3) {
		r.awaitStandbys(servers)
		r.failOver(servers, Turnover{1, 1}, &full)
	}
	r.atMost(1.5, figure{name: "Leader killed: first write", unit: milliseconds, value: inMilliseconds(median(full.writes)), baseline: inMilliseconds(median(empty.writes)), against: "empty"})
	// The kernel frees a process's memory before it closes its sockets, and until then a dead leader looks like a busy one.
	r.add(figure{name: "Of which, for the process to go", unit: milliseconds, value: inMilliseconds(median(full.exits)), baseline: inMilliseconds(median(empty.exits)), against: "empty"})
	r.atMost(10, figure{
		name: "Leader killed: first placement, worst", unit: milliseconds,
		value: inMilliseconds(slices.Max(full.placements)), baseline: inMilliseconds(median(empty.placements)), against: "empty",
	})
	r.atMost(1.0/3, figure{name: "Its restart until caught up, worst", unit: seconds, value: slices.Max(full.restarts).Seconds(), baseline: fillTime.Seconds(), against: "to submit"})
	r.add(figure{name: "From then until ready to lead", unit: seconds, value: r.awaitStandbys(servers).Seconds()})

	r.reconfigure(servers)
	r.dispatchBurst(servers)
	for _, s := range servers {
		s.Kill()
	}
}

func (r *run) awaitStandbys(servers []*server) time.Duration {
	leader := leaderOf(servers)
	return timed(func() { leader.await("its followers' standbys", func() bool { return r.readyToLead(servers, leader) }) })
}

// failovers holds the times from a leader's kill, and from starting it again.
type failovers struct{ exits, writes, placements, restarts []time.Duration }

func (r *run) failOver(servers []*server, turnover Turnover, took *failovers) {
	leader := leaderOf(servers)
	other := servers[(slices.Index(servers, leader)+1)%len(servers)]
	r.submit(other, 1, 1)
	// The old leader's engine must not be the one to answer.
	require.NoError(r.t, os.Remove(leader.socket))
	killed := time.Now()
	leader.Kill()
	took.exits = append(took.exits, time.Since(killed))
	r.submit(other, 1, 1)
	took.writes = append(took.writes, time.Since(killed))
	other.turn(turnover)
	took.placements = append(took.placements, time.Since(killed))

	took.restarts = append(took.restarts, timed(func() {
		leader.Start()
		awaitApplied(servers)
	}))
}

// awaitApplied waits until every server's state holds a write that is made now.
func awaitApplied(servers []*server) {
	leaderOf(servers).must(http.MethodPut, "/v1/namespace", strings.NewReader(`{"Name": "marker"}`))
	for _, s := range servers {
		s.await("the last write", func() bool { _, err := s.try(http.MethodGet, "/v1/namespace/marker?stale", nil); return err == nil })
	}
	servers[0].must(http.MethodDelete, "/v1/namespace/marker", nil)
	for _, s := range servers {
		s.await("the last write", func() bool { _, err := s.try(http.MethodGet, "/v1/namespace/marker?stale", nil); return err != nil })
	}
}

// dispatchBurst goes on, past its size, until every server has taken a snapshot under it.
func (r *run) dispatchBurst(servers []*server) {
	leader := leaderOf(servers)
	leader.must(http.MethodPut, "/v1/jobs", r.job("sweep", 0, `"ParameterizedJob": {}, `))
	term, index, waiting := leader.raftStat("term"), leader.raftStat("last_log_index"), leader.queue().Queued

	logged := map[*server]int{}
	for _, s := range servers {
		logged[s] = len(s.Output())
	}

	var snapshotted atomic.Bool
	var accepted, shed atomic.Int64
	var lastLook atomic.Int64
	more := func(call int) bool {
		if last, now := lastLook.Load(), time.Now().Unix(); call >= r.burst && now > last && lastLook.CompareAndSwap(last, now) {
			oldest := math.Inf(1)
			for _, s := range servers {
				oldest = min(oldest, s.raftStat("last_snapshot_index"))
			}
			snapshotted.Store(oldest > index)
		}
		return !snapshotted.Load()
	}
	took := timed(func() {
		r.together(burstClients, more, func(int) error {
			_, err := leader.try(http.MethodPut, "/v1/job/sweep/dispatch", strings.NewReader("{}"))
			if errors.Is(err, errShed) {
				shed.Add(1)
				return nil
			} else if err == nil {
				accepted.Add(1)
			}
			return err
		})
	})
	// These say why, if there was an election.
	for _, s := range servers {
		for line := range strings.Lines(s.Output()[logged[s]:]) {
			if strings.Contains(line, "[WARN]") || strings.Contains(line, "[ERROR]") {
				r.say("%s: %s", s.Name, strings.TrimSpace(line))
			}
		}
	}
	r.add(figure{name: "Burst: dispatches queued", unit: count, value: float64(accepted.Load())})
	r.add(figure{name: "Burst: dispatches refused with 429", unit: count, value: float64(shed.Load())})
	r.add(figure{name: "Burst: rate", unit: perSecond, value: rate(int(accepted.Load()), took)})
	r.upTo(0, figure{name: "Burst: elections, with a snapshot on each server", unit: count, value: leaderOf(servers).raftStat("term") - term})
	require.EqualValues(r.t, accepted.Load(), leader.queue().Queued-waiting, "jobs acknowledged and jobs queued")
}
