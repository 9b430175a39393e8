package local

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/allocator/conformance"
)

// preempting turns every stop into a preemption.
type preempting struct {
	allocator.Allocator
	grace *durationpb.Duration
}

func (p preempting) Run(ctx context.Context, session allocator.Session) error {
	for _, live := range session.Handover.Live {
		if live.Stop {
			live.Grace = p.grace
		}
	}
	given, orders := session.Orders, make(chan *allocator.Order, 16)
	session.Orders = orders
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case order := <-given:
				for _, id := range order.GetStop() {
					order.Grace = map[string]*durationpb.Duration{id: p.grace}
				}
				orders <- order
			}
		}
	}()
	return p.Allocator.Run(ctx, session)
}

func TestAPreemptedTaskGetsItsWholeGrace(t *testing.T) {
	const grace = 700 * time.Millisecond
	for name, acrossFailover := range map[string]bool{"order": false, "handover": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			engine := conformance.Engine{Config: `max_kill_timeout = "1ms"`, New: func() allocator.Allocator { return preempting{New(), durationpb.New(grace)} }}
			r := &rig{Rig: conformance.NewRig(t, engine), t: t, notes: t.TempDir()}
			require.Empty(t, r.Lead())
			task := r.shell("main", `trap 'echo saved > "$1/checkpoint"' TERM; echo > "$1/up"; while :; do sleep 0.02; done`)
			task.KillSignal = "SIGTERM"
			id := r.run(task).Id
			r.note("up")
			began := time.Now()
			if acrossFailover {
				r.Crash()
			}
			if r.Stop(id); acrossFailover {
				require.Empty(t, r.Lead())
			}
			ended := r.Await(id, stopped).Tasks[0]
			require.Equal(t, "saved", r.note("checkpoint"))
			require.Equal(t, "was ended by SIGKILL", ended.Message)
			require.Greater(t, ended.FinishedAt.AsTime().Sub(began), grace-10*time.Millisecond)
		})
	}
}

func TestARepeatedStartMovesTheTimeLimit(t *testing.T) {
	r := leadingRig(t, "")
	allocation := r.Place(r.shell("main", `echo x >> "$1/starts"; exec sleep 600`))
	allocation.TimeLimit = durationpb.New(time.Hour)
	r.Start(allocation)
	r.Await(allocation.Id, running)
	shorter := proto.CloneOf(allocation)
	shorter.TimeLimit = durationpb.New(200 * time.Millisecond)
	r.Start(shorter)
	require.Contains(t, r.Await(allocation.Id, timedOut).Message, "time limit of 200ms")
	require.Equal(t, "x", r.note("starts"))
}
