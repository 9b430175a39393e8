package virtual

import (
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/yarn/appmaster"
)

// Leader drives one [appmaster.Master], as [appmaster.Runner] does in real time.
type Leader struct {
	world  *World
	master *appmaster.Master
	log    Log
	wake   time.Time
	dead   bool
}

// Log stands for raft.
type Log interface {
	// Latency is how long the next commit takes.
	Latency() time.Duration
	Commit(*allocator.Report)
}

// Elect starts a leader. See [appmaster.New] for its arguments.
func (w *World) Elect(config appmaster.Config, handover *allocator.Handover, recalled map[string]*allocator.Status, log Log) (*Leader, error) {
	master, err := appmaster.New(w.Now, config, handover, recalled)
	if err != nil {
		return nil, err
	}
	l := &Leader{world: w, master: master, log: log}
	w.After(0, func() { l.Tell(func(*appmaster.Master) {}) })
	return l, nil
}

// Kill ends the leader. The calls that it has sent still arrive.
func (l *Leader) Kill() { l.dead = true }

// Tell hands the master an event, and carries out what it then wants.
func (l *Leader) Tell(event func(*appmaster.Master)) {
	if l.dead {
		return
	}
	w := l.world
	event(l.master)
	output := l.master.Step(w.Now)
	for _, call := range output.Calls {
		w.Call(call.Call, call.Deadline, func(response proto.Message, err error) {
			l.Tell(func(m *appmaster.Master) { m.Answer(w.Now, call, response, err) })
		})
	}
	if len(output.Reports) > 0 {
		l.commit(output.Reports)
	}
	if wake := output.Wake; !wake.IsZero() && (l.wake.IsZero() || wake.Before(l.wake)) {
		l.wake = wake
		w.After(wake.Sub(w.Now), func() {
			if l.wake.Equal(wake) {
				l.wake = time.Time{}
				l.Tell(func(*appmaster.Master) {})
			}
		})
	}
}

func (l *Leader) commit(reports []*allocator.Report) {
	l.world.After(l.log.Latency(), func() {
		if l.dead {
			return
		}
		l.log.Commit(reports[0])
		if len(reports) > 1 {
			l.commit(reports[1:])
			return
		}
		l.Tell(func(m *appmaster.Master) { m.Committed(l.world.Now) })
	})
}
