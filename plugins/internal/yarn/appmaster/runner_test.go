package appmaster

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/yarn/protocol"
	"github.com/usher/usher/plugins/internal/yarn/sim"
)

// sluggish is a cluster whose nodes take 30 seconds over a launch.
type sluggish struct {
	mu         sync.Mutex
	cluster    *sim.Cluster
	heartbeats []time.Time
}

func (s *sluggish) Do(_ context.Context, call protocol.Call) (proto.Message, error) {
	if _, ok := call.Request.(*protocol.StartRequest); ok {
		time.Sleep(30 * time.Second)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, ok := call.Request.(*protocol.AllocateRequest); ok {
		s.heartbeats = append(s.heartbeats, time.Now())
	}
	return s.cluster.Handle(time.Now(), call)
}

func TestTheRunnerHeartbeatsThroughASlowLaunch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := &sluggish{cluster: sim.New(time.Now(), sim.Config{Hardware: sim.Hardware{Nodes: 1, NodeMB: 1024, NodeVcores: 1, MinimumMB: 1024}})}
		config := Config{
			Queue: sim.Queue, Heartbeat: time.Second, Brisk: 100 * time.Millisecond, MHzPerVcore: 1000, MinimumMB: 1024, StepMB: 1024,
			Prepare: func(*allocator.Allocation) Launch { return Launch{Context: sim.Pretend("task", time.Second, 0)} },
		}
		orders := make(chan *allocator.Order, 1)
		orders <- &allocator.Order{Start: []*allocator.Allocation{{Id: "slow"}}}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		session := allocator.Session{Handover: &allocator.Handover{}, Orders: orders, Report: func(_ context.Context, report *allocator.Report) error {
			for _, status := range report.Statuses {
				if status.State == allocator.State_STATE_SUCCEEDED {
					cancel()
				}
			}
			return nil
		}}

		require.ErrorIs(t, new(Runner).Run(ctx, config, t.TempDir(), cluster, session), context.Canceled)
		require.Greater(t, len(cluster.heartbeats), 30)
		for i, at := range cluster.heartbeats[1:] {
			require.LessOrEqual(t, at.Sub(cluster.heartbeats[i]), time.Second)
		}
	})
}
