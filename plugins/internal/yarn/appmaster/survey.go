package appmaster

import (
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

const (
	surveyInterval = time.Minute
	// Surveys come sooner while nodes may be returning to a restarted
	// ResourceManager, which takes recoveryTime, or a container is missing.
	hurriedSurveyInterval = 3 * time.Second
	recoveryTime          = 30 * time.Second

	// A missing container is lost once its node has been back for rejoinGrace, or
	// away for nodePatience, which is YARN's own default for a silent node.
	rejoinGrace  = 5 * time.Second
	nodePatience = 10 * time.Minute
)

// survey compares the ResourceManager's nodes and containers with ours.
// Heartbeats tell only of changes, and a restart loses some of those: a
// container may end unreported, or survive its release.
type survey struct {
	// out identifies the survey that is under way, if any.
	out        *int
	due        time.Time
	hurryUntil time.Time

	// A listing is older than the heartbeats around it, so its findings are
	// acted on only once heartbeat number verdict has had its say.
	lost    []*task
	strays  map[int64]bool
	verdict int
}

// absence is how long a task's container has been missing from the listings.
type absence struct {
	since, nodeBack time.Time
}

// surveyIfDue starts a survey, or says when one is due.
func (m *Master) surveyIfDue() time.Time {
	s := &m.survey
	if !m.registered || s.out != nil || s.verdict > 0 {
		return time.Time{}
	}
	if m.now.Before(s.due) {
		return s.due
	}

	heartbeats := m.heartbeats
	s.out, s.due = &heartbeats, m.now.Add(surveyInterval)
	if m.now.Before(s.hurryUntil) {
		s.sooner(m.now.Add(hurriedSurveyInterval))
	}
	if !m.keyHeld {
		m.checkKey()
	}
	states := []protocol.NodeReport_State{protocol.NodeReport_STATE_RUNNING, protocol.NodeReport_STATE_DECOMMISSIONING}
	callForSurvey(m, &protocol.NodesRequest{States: states}, func(nodes *protocol.NodesResponse) {
		m.observeNodes(nodes.Nodes)
		callForSurvey(m, &protocol.ContainersRequest{Attempt: m.saved.Attempt}, func(listing *protocol.ContainersResponse) {
			s.out = nil
			m.compare(heartbeats, nodes.Nodes, listing.Containers)
		})
	})
	return time.Time{}
}

func (s *survey) sooner(due time.Time) {
	if due.Before(s.due) {
		s.due = due
	}
}

// callForSurvey needs no commit, since it only reads.
func callForSurvey[R proto.Message](m *Master, request proto.Message, then func(R)) {
	out := m.survey.out
	m.calls = append(m.calls, &Call{Call: protocol.Call{Request: request}, answer: func(response proto.Message, err error) {
		switch {
		case m.survey.out != out: // A registration has made it stale.
		case err != nil:
			m.survey.out = nil
			m.survey.sooner(m.now.Add(time.Second))
			if !m.nodesKnown {
				m.setOutage("cannot list YARN's nodes: " + err.Error())
			}
		default:
			then(response.(R))
		}
	}})
}

// compare looks at a listing that was asked for after so many heartbeats.
func (m *Master) compare(heartbeats int, nodes []*protocol.NodeReport, containers []*protocol.ContainerReport) {
	s := &m.survey
	listed := make(map[int64]bool, len(containers))
	s.strays = map[int64]bool{}
	for _, container := range containers {
		id := container.GetId().GetId()
		listed[id] = true
		if t := m.bound[id]; t == nil || t.released {
			s.strays[id] = true
		}
	}
	up := make(map[string]bool, len(nodes))
	for _, node := range nodes {
		up[node.Id.Address()] = true
	}

	for _, t := range m.boundTasks() {
		switch c := t.container; {
		case c.heartbeat > heartbeats:
		case !listed[c.id.Id]:
			m.miss(t, up[c.node])
		case c.token == nil && t.state == allocator.State_STATE_PENDING:
			// Only a container that was recovered from its node has no token.
			m.started(t)
			m.attend(t)
		default:
			t.absence = absence{}
		}
	}
	if len(s.lost)+len(s.strays) > 0 {
		s.verdict = m.heartbeats + 2 // The next may have been answered already.
	}
}

func (m *Master) miss(t *task, nodeIsUp bool) {
	a := &t.absence
	if a.since.IsZero() {
		a.since = m.now
	} else {
		m.survey.sooner(m.now.Add(hurriedSurveyInterval))
	}
	if !nodeIsUp {
		a.nodeBack = time.Time{}
	} else if a.nodeBack.IsZero() {
		a.nodeBack = m.now
	}
	if nodeIsUp && m.now.Sub(a.nodeBack) >= rejoinGrace || m.now.Sub(a.since) >= nodePatience {
		m.survey.lost = append(m.survey.lost, t)
	}
}

func (m *Master) actOnSurvey() {
	s := &m.survey
	if s.verdict == 0 || m.heartbeats < s.verdict {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(s.strays)) {
		if t := m.bound[id]; t == nil || t.released {
			m.release(id)
		}
	}
	for _, t := range s.lost {
		if m.bound[t.container.id.Id] == t {
			m.giveBack(t)
			m.recoverOr(t, "The ResourceManager no longer knows of the container on "+t.container.node)
		}
	}
	s.lost, s.strays, s.verdict = nil, nil, 0
}
