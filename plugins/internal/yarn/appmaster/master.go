// Package appmaster is usher's YARN ApplicationMaster.
//
// [Master] decides and does nothing: orders, answers and the time go in, and
// calls and reports come out. [Runner] drives it in real time, and package
// virtual in simulated time. It keeps four rules:
//
//   - An ask is sent once, under its own request ID. The only later word on that
//     ID is a count of 0. So no container is ever asked for twice.
//   - A call to the ResourceManager is committed before it is made, and is
//     retried unchanged. So the next leader can fetch an answer that this one
//     never recorded, and a deposed leader falls silent.
//   - An allocation is bound to one container, in a commit, before that
//     container is started. A node starts a container once, so a task starts once.
//   - Calls to nodes and heartbeats never wait for each other.
package appmaster

import (
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

const checkpointFormat = 2

// Call is a call to make. Its outcome goes to [Master.Answer].
type Call struct {
	protocol.Call
	// Deadline, if set, is when to give up. The call must not be made after it.
	Deadline time.Time

	answer func(proto.Message, error)
}

// Output is what a master wants done.
type Output struct {
	// Reports are to be committed in order, and then [Master.Committed] called.
	Reports []*allocator.Report
	// Calls are to be made side by side.
	Calls []*Call
	// Wake, if set, is when to step again even if nothing has happened.
	Wake time.Time
}

// Master is one leader's ApplicationMaster. It is not safe for concurrent use.
type Master struct {
	config Config
	name   string
	now    time.Time
	calls  []*Call

	saved    *Checkpoint
	recalled map[string]*allocator.Status
	conversation
	credential
	blacklist
	roster
	pool
	survey survey
	outbox outbox
}

// New takes over from the leader that left the handover. recalled holds the last
// statuses from before a restore, by allocation, and becomes the master's own.
func New(now time.Time, config Config, handover *allocator.Handover, recalled map[string]*allocator.Status) (*Master, error) {
	m := &Master{
		config:    config,
		name:      "usher " + handover.GetQueue(),
		now:       now,
		saved:     &Checkpoint{},
		recalled:  recalled,
		blacklist: blacklist{told: map[string]bool{}, misfires: map[string][]string{}},
		roster:    newRoster(handover.GetClaimRetention().AsDuration()),
	}
	if err := proto.Unmarshal(handover.GetCheckpoint(), m.saved); err != nil {
		return nil, fmt.Errorf("cannot read the YARN checkpoint: %w", err)
	}
	if m.saved.Format > checkpointFormat {
		return nil, fmt.Errorf("the YARN checkpoint has format %d, from a later usher; upgrade this server", m.saved.Format)
	}
	if m.saved.Application != nil && m.saved.Epoch != handover.GetFence().GetEpoch() {
		m.resynchronize()
	}
	m.saved.Format, m.saved.Epoch = checkpointFormat, handover.GetFence().GetEpoch()
	if m.saved.ClearToken != nil {
		m.keepToken(m.saved.ClearToken)
	}

	m.takeOver(handover.GetLive())
	return m, nil
}

// Answer hands in the outcome of a call.
func (m *Master) Answer(now time.Time, call *Call, response proto.Message, err error) {
	m.now = now
	call.answer(response, err)
}

// Step returns what is to be done now. Call it after any other method.
func (m *Master) Step(now time.Time) Output {
	m.now = now
	for t := m.alarms.due(now); t != nil; t = m.alarms.due(now) {
		m.attend(t)
	}
	wake := earliest(m.converse(), m.surveyIfDue(), m.alarms.next())
	output := Output{Reports: m.reports(), Calls: m.calls, Wake: wake}
	m.calls = nil
	return output
}

// earliest returns the earliest of the times that are set.
func earliest(times ...time.Time) (first time.Time) {
	for _, t := range times {
		if first.IsZero() || !t.IsZero() && t.Before(first) {
			first = t
		}
	}
	return first
}

// backOff is the pause after a number of failures in a row.
func backOff(failures int) time.Duration {
	return min(50*time.Millisecond<<min(failures, 6), 2*time.Second)
}
