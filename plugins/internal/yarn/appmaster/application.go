package appmaster

import (
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

const (
	// A lost reply is no outage.
	failuresBeforeOutage = 3
	// Nor are the first few seconds of waiting for an application to be accepted.
	pollsBeforeOutage = 8
	// resubmitPause keeps refused applications from filling YARN's history.
	resubmitPause = 15 * time.Second
	// lockoutPatience is how long a live application may refuse its token
	// before it is given up for a new one.
	lockoutPatience = time.Minute
)

// conversation is where the talk with the ResourceManager stands.
type conversation struct {
	// talking is whether a call is out. There is at most one.
	talking   bool
	failures  int
	notBefore time.Time

	submitted bool
	// stillborn counts the applications in a row that ended before we got their token.
	stillborn int
	// suspect is whether the application may have ended.
	suspect   bool
	lockedOut time.Time
	// tooOld is whether the cluster was found to ignore request IDs.
	tooOld bool

	// registered is cleared in order to register again.
	registered    bool
	registrations int
	responseID    int32
	heartbeats    int
	lastHeartbeat time.Time
	gap           time.Duration
}

// converse makes the next call to the ResourceManager, or says when it is due.
func (m *Master) converse() time.Time {
	switch {
	case m.talking:
	case m.now.Before(m.notBefore):
		return m.notBefore
	case m.tooOld:
		if m.saved.Application != nil {
			m.kill(tooOldMessage, m.forgetApplication)
		}
	case m.saved.Application == nil:
		m.newApplication()
	case m.saved.Attempt == nil && !m.submitted:
		m.submit()
	case m.token == nil || m.suspect:
		m.inspect()
	case m.saved.Request != nil:
		m.heartbeat()
	case !m.registered:
		m.register()
	default:
		return m.heartbeatIfDue()
	}
	return time.Time{}
}

// callManager commits, and then calls the ResourceManager.
func callManager[R proto.Message](m *Master, request proto.Message, answered func(R), failed func(error)) {
	m.talking = true
	call := &Call{Call: protocol.Call{Request: request}}
	if service, _, _ := call.Method(); service == protocol.SchedulerService {
		call.Token = m.token
	}
	m.afterCommit(func() {
		sent := m.now
		call.answer = func(response proto.Message, err error) {
			m.talking = false
			if err != nil {
				failed(err)
				return
			}
			if _, ok := request.(*protocol.AllocateRequest); ok {
				m.outbox.sample(metricHeartbeat, m.now.Sub(sent))
			}
			answered(response.(R))
		}
		m.calls = append(m.calls, call)
	})
}

// stumble notes a failure after which the same call is to be made again.
func (m *Master) stumble(err error) {
	m.failures++
	m.notBefore = m.now.Add(backOff(m.failures))
	if m.failures >= failuresBeforeOutage && !m.tooOld {
		m.setOutage(err.Error())
	}
}

func (m *Master) newApplication() {
	callManager(m, &protocol.NewApplicationRequest{}, func(r *protocol.NewApplicationResponse) {
		m.saved.Application, m.submitted = r.Application, false
	}, m.stumble)
}

// submit may be repeated: YARN ignores an ID that it knows.
func (m *Master) submit() {
	callManager(m, protocol.NewSubmission(m.saved.Application, m.name, m.config.Queue), func(*protocol.SubmitResponse) {
		m.submitted, m.failures = true, 0
	}, func(err error) {
		m.stumble(fmt.Errorf("cannot submit an application to YARN queue %q: %w", m.config.Queue, err))
	})
}

// inspect reads the application's report, to get its token or the key to it, or to learn its fate.
func (m *Master) inspect() {
	callManager(m, &protocol.ReportRequest{Application: m.saved.Application}, func(r *protocol.ReportResponse) {
		report := r.GetReport()
		switch {
		case report.GetState() >= protocol.ApplicationReport_STATE_FINISHED:
			m.applicationEnded(report.Diagnostics, report.FinishTime)
		case report.GetToken() != nil:
			m.saved.Attempt, m.suspect = report.Attempt, false
			m.keepToken(report.Token)
		case m.token == nil && m.unseal(report):
		case report.GetState() == protocol.ApplicationReport_STATE_RUNNING:
			m.lockOut()
		case m.token != nil:
			m.suspect = false
		default:
			m.awaitAcceptance(report.GetDiagnostics())
		}
	}, func(err error) {
		if protocol.Is(err, protocol.ApplicationNotFound) {
			m.applicationEnded("The ResourceManager has forgotten it, as one without recovery does when it restarts.", 0)
			return
		}
		m.stumble(err)
	})
}

func (m *Master) awaitAcceptance(diagnostics string) {
	m.failures++
	m.notBefore = m.now.Add(backOff(m.failures))
	if m.failures >= pollsBeforeOutage && m.outage == "" {
		m.setOutage(fmt.Sprintf("waiting for YARN queue %q to accept %s. %s", m.config.Queue, m.saved.Application.Name(), diagnostics))
	}
}

// lockOut deals with an application that runs and will not let us in. It may be
// about to end, or its token may come from a snapshot that is too old.
func (m *Master) lockOut() {
	if m.lockedOut.IsZero() {
		m.lockedOut = m.now
	}
	if m.now.Sub(m.lockedOut) >= lockoutPatience {
		m.kill("usher no longer holds a valid token for this application.", func() { m.lockedOut = m.now })
		return
	}
	m.suspect = false
	m.stumble(fmt.Errorf("usher holds no token that the ResourceManager takes for %s", m.saved.Application.Name()))
}

func (m *Master) kill(reason string, then func()) {
	request := &protocol.KillRequest{Application: m.saved.Application, Diagnostics: reason}
	callManager(m, request, func(*protocol.KillResponse) { then() }, m.stumble)
}

// applicationEnded gives up the application's containers, which YARN has killed.
// It has dropped the results of those that ended while usher had no leader.
func (m *Master) applicationEnded(diagnostics string, finishTime int64) {
	name := m.saved.Application.Name()
	// The first that never ran may only have expired while there was no leader.
	if m.saved.Attempt != nil {
		m.stillborn = 0
	} else if m.stillborn++; m.stillborn > 1 {
		m.setOutage(fmt.Sprintf("YARN queue %q refused usher's application: %s", m.config.Queue, oneLine(diagnostics)))
		m.notBefore = m.now.Add(resubmitPause)
	}
	for _, t := range m.boundTasks() {
		t.diagnostics = oneLine(diagnostics)
		if finishTime > 0 {
			t.endedAt = time.UnixMilli(finishTime)
		}
		m.recoverOr(t, "YARN ended "+name+" and its containers")
	}
	m.forgetApplication()
}

func (m *Master) forgetApplication() {
	m.saved = &Checkpoint{Format: m.saved.Format, Epoch: m.saved.Epoch}
	m.outbox.checkpoint = true
	m.suspect, m.registered, m.lockedOut = false, false, time.Time{}
	m.survey, m.credential = survey{}, credential{}
	clear(m.nodeTokens)
}

// register is also how a master gets the tokens of nodes and containers that
// an earlier leader was given, which keeps them out of the checkpoint.
func (m *Master) register() {
	callManager(m, &protocol.RegisterRequest{Host: keyHost + m.key, RpcPort: -1}, func(r *protocol.RegisterResponse) {
		m.registered, m.responseID, m.lastHeartbeat = true, 0, time.Time{}
		m.registrations++
		m.keyHeld = false
		clear(m.told)
		m.maximum, m.countsCPU = sizeOf(r.Maximum), slices.Contains(r.Counted, protocol.RegisterResponse_COUNTED_CPU)
		m.keepNodeTokens(r.NodeTokens)
		m.survey = survey{hurryUntil: m.now.Add(recoveryTime)}

		// Nothing tells whether the ResourceManager has restarted and forgotten the
		// open asks. Cancelling them first makes it safe to ask again either way.
		for _, ask := range m.saved.Asks {
			ask.Doubtful = true
		}
		for _, container := range r.Containers {
			if t := m.bound[container.GetId().GetId()]; t != nil && t.container.token == nil {
				t.container.token = container.Token
			}
		}
		for _, t := range m.boundTasks() {
			t.absence = absence{}
			m.attend(t)
		}
		m.attendWaiting()
	}, func(err error) {
		m.suspect = protocol.Is(err, protocol.InvalidToken, protocol.AttemptNotFound, protocol.OutOfStep)
		m.stumble(err)
	})
}
