//go:build e2e

package cluster

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// raftsOwnTimings notices a dead leader just as hashicorp/raft does by default.
const raftsOwnTimings = `
  heartbeat_timeout = "1s"
  fast_failover     = false
`

// BenchmarkFailover measures from a signal to the leader until another server acknowledges a job.
func BenchmarkFailover(b *testing.B) {
	defaults, baseline := onLoopback(b).launch("", 4), onLoopback(b).launch(raftsOwnTimings, 4)
	var killed, killedBaseline, frozen, frozenBaseline []time.Duration
	for b.Loop() {
		killed = append(killed, defaults.timeFailover(syscall.SIGKILL))
		killedBaseline = append(killedBaseline, baseline.timeFailover(syscall.SIGKILL))
		frozen = append(frozen, defaults.timeFailover(syscall.SIGSTOP))
		frozenBaseline = append(frozenBaseline, baseline.timeFailover(syscall.SIGSTOP))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(killed), "killed-ms")
	b.ReportMetric(float64(slices.Max(killed).Milliseconds()), "killed-worst-ms")
	b.ReportMetric(median(killedBaseline), "baseline-ms")
	b.ReportMetric(median(killed)/median(killedBaseline), "killed/baseline")
	b.ReportMetric(median(frozen), "frozen-ms")
	b.ReportMetric(median(frozenBaseline), "frozen-baseline-ms")
	b.ReportMetric(median(frozen)/median(frozenBaseline), "frozen/baseline")
}

func (c *cluster) timeFailover(signal syscall.Signal) time.Duration {
	c.awaitHealth()
	leader := c.leader()
	client := c.client(c.except(leader)...)
	c.submit(client, c.job(fmt.Sprint("before", time.Now().UnixNano()), "true"))
	started := time.Now()
	leader.Signal(signal)
	if signal == syscall.SIGKILL {
		leader.Wait() // Or it might yet be the one to answer.
	} else {
		time.Sleep(20 * time.Millisecond)
	}
	c.submit(client, c.job(fmt.Sprint("after", started.UnixNano()), "true"))
	took := time.Since(started)
	leader.Kill()
	c.start(leader)
	return took
}

func median(times []time.Duration) float64 {
	slices.Sort(times)
	return float64(times[len(times)/2]+times[(len(times)-1)/2]) / 2 / float64(time.Millisecond)
}

// BenchmarkFullLoad has clients submit as fast as they can for -benchtime,
// while tasks run, and fails if the default timing lets an election happen.
func BenchmarkFullLoad(b *testing.B) {
	const clients, jobs = 48, 50_000
	c := onLoopback(b).launch(`job_gc_threshold = "10s"`, 4)
	term := func() int {
		term, err := strconv.Atoi(c.raftStat(c.leader(), "term"))
		require.NoError(b, err)
		return term
	}
	first := term()
	ctx, stop := context.WithCancel(b.Context())
	var submitters sync.WaitGroup
	var submitted, failed atomic.Int64
	for i := range clients {
		client := c.client(c.servers[i%len(c.servers)])
		submitters.Go(func() {
			// Later rounds update the same jobs, so that memory does not depend on the length of the run.
			for ctx.Err() == nil {
				number := submitted.Add(1)
				if _, _, err := client.Nomad().Jobs().Register(c.job(fmt.Sprint("job", number%jobs), fmt.Sprint("# ", number)), nil); err != nil {
					failed.Add(1)
				}
			}
		})
	}
	for b.Loop() {
		time.Sleep(time.Second)
	}
	stop()
	submitters.Wait()
	elections := term() - first
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(submitted.Load())/b.Elapsed().Seconds(), "submits/s")
	b.ReportMetric(float64(len(c.starts())), "jobs-started")
	b.ReportMetric(float64(elections), "elections")
	assert.Zero(b, elections)
	assert.Zero(b, failed.Load(), "failed submissions")
}
