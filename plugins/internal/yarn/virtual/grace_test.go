package virtual

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/yarn/protocol"
	"github.com/usher/usher/plugins/internal/yarn/sim"
)

func TestAPreemptedTaskHasItsGrace(t *testing.T) {
	const grace, stopped = 40 * time.Second, allocator.State_STATE_STOPPED
	dropSignals := func(u *usher, period time.Duration) {
		until := u.Now.Add(period)
		u.Fate = func(call protocol.Call) sim.Fate {
			_, isSignal := call.Request.(*protocol.SignalRequest)
			lost := isSignal && u.Now.Before(until)
			return sim.Fate{RequestLost: lost, ReplyLost: lost}
		}
	}
	for name, c := range map[string]struct {
		victim        job
		before, after func(*usher)
		want          allocator.State
		// ends is the time from the order to the outcome, and killed that from the signal to a stop.
		ends, killed time.Duration
		unsignalled  bool
	}{
		"one with no handler goes at once":          {want: stopped},
		"a handler's exit code of 0 is no success":  {victim: job{shutdown: 10 * time.Second}, want: stopped, ends: 10 * time.Second},
		"one that lingers is killed when it's over": {victim: job{shutdown: time.Hour}, want: stopped, ends: grace, killed: grace},
		"a time limit still holds": {
			victim: job{shutdown: time.Hour, limit: 20 * time.Second}, want: stopped, ends: 20 * time.Second, killed: 20 * time.Second,
		},
		"the next leader neither signals again nor starts over": {
			victim: job{shutdown: time.Hour}, want: stopped, ends: grace, killed: grace,
			after: func(u *usher) {
				u.Run(10 * time.Second)
				u.failOver(5 * time.Second)
			},
		},
		"the next leader gives all of it if the last never heard the order": {
			victim: job{shutdown: time.Hour}, want: stopped, ends: time.Minute + grace, killed: grace,
			before: func(u *usher) { u.leader.Kill() }, after: func(u *usher) { u.failOver(time.Minute) },
		},
		"a handler that ends between leaders is no success either": {
			victim: job{shutdown: 10 * time.Second}, want: stopped, ends: time.Minute,
			after: func(u *usher) { u.failOver(time.Minute) },
		},
		"one that ended before the signal keeps its result": {
			victim: job{duration: 10 * time.Second}, want: succeeded, ends: time.Minute,
			before: func(u *usher) { u.leader.Kill() }, after: func(u *usher) { u.failOver(time.Minute) },
		},
		"it counts from when the node takes the signal": {
			victim: job{shutdown: time.Hour}, want: stopped, ends: 20*time.Second + grace, killed: grace,
			before: func(u *usher) { dropSignals(u, 20*time.Second) },
		},
		"a node that never takes it does not keep the room": {
			victim: job{shutdown: time.Hour}, want: stopped, ends: grace, unsignalled: true,
			before: func(u *usher) { dropSignals(u, time.Hour) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			u, victim := lead(twoNodes), &c.victim
			if victim.id, victim.grace = "victim", grace; victim.duration == 0 {
				victim.duration = 24 * time.Hour
			}
			var signals, stops []time.Time
			deliver := u.Deliver
			u.Deliver = func(call protocol.Call) (proto.Message, error) {
				switch call.Request.(type) {
				case *protocol.SignalRequest:
					signals = append(signals, u.Now)
				case *protocol.StopRequest:
					stops = append(stops, u.Now)
				}
				return deliver(call)
			}
			u.start(victim)
			u.await(t, victim, running)
			u.Run(10 * time.Millisecond)
			if c.before != nil {
				c.before(u)
			}
			if u.stop(victim); c.after != nil {
				c.after(u)
			}

			u.await(t, victim, c.want)
			require.InDelta(t, c.ends, u.Now.Sub(victim.stoppedAt), float64(3*time.Second))
			if c.killed > 0 {
				require.Len(t, signals, 1)
				require.InDelta(t, c.killed, stops[0].Sub(signals[0]), float64(50*time.Millisecond))
			} else {
				require.Equal(t, c.unsignalled, len(stops) > 0)
			}
		})
	}
}
