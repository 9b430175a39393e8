package sim

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

type application struct {
	ID          int32
	State       protocol.ApplicationReport_State
	Diagnostics string
	LastHeard   time.Time
	TrackingURL string `json:",omitempty"`
	EndedAt     int64  `json:",omitempty"`

	// The rest is forgotten in a restart.
	Registered bool
	Host       string `json:",omitempty"`
	// Last is the last response, which a repeated request gets again.
	Last *protocol.AllocateResponse
	// Asks are sorted by request ID, and served in that order.
	Asks []*ask
	// Considered is whether the scheduler has looked at it, and so has a headroom for it.
	Considered bool
	Unpulled   []int64
	Finished   []*protocol.ContainerStatus
	// Tokened holds the nodes whose token has been sent.
	Tokened map[int]bool
	// Unwanted holds releases of containers that a node may yet report.
	Unwanted     map[int64]bool
	UpdatedNodes []int
	Blacklist    []string `json:",omitempty"`
}

func (a *application) ended() bool { return a.State >= protocol.ApplicationReport_STATE_FINISHED }

// reset leaves what the ResourceManager's store holds.
func (a *application) reset(now time.Time) {
	*a = application{ID: a.ID, State: a.State, Diagnostics: a.Diagnostics, LastHeard: now, TrackingURL: a.TrackingURL, EndedAt: a.EndedAt}
	if !a.ended() {
		a.State, a.Tokened, a.Unwanted = protocol.ApplicationReport_STATE_ACCEPTED, map[int]bool{}, map[int64]bool{}
	}
}

func (c *Cluster) application(id int32) *application {
	if i := slices.IndexFunc(c.Applications, func(a *application) bool { return a.ID == id }); i >= 0 {
		return c.Applications[i]
	}
	return nil
}

func (c *Cluster) find(id *protocol.ApplicationID) (*application, error) {
	if a := c.application(id.GetId()); a != nil && id.GetClusterTimestamp() == c.Born {
		return a, nil
	}
	return nil, exception(protocol.ApplicationNotFound, "Application with id '%s' doesn't exist in RM.", id.Name())
}

func (c *Cluster) attemptID(application int32) *protocol.AttemptID {
	return &protocol.AttemptID{Application: &protocol.ApplicationID{Id: application, ClusterTimestamp: c.Born}, Attempt: 1}
}

func (c *Cluster) handleClient(request proto.Message) (proto.Message, error) {
	switch request := request.(type) {
	case *protocol.NewApplicationRequest:
		c.LastID++
		return &protocol.NewApplicationResponse{Application: c.attemptID(c.LastID).Application}, nil

	case *protocol.SubmitRequest:
		return &protocol.SubmitResponse{}, c.submit(request.Submission)

	case *protocol.ReportRequest:
		a, err := c.find(request.Application)
		if err != nil {
			return nil, err
		}
		report := &protocol.ApplicationReport{State: a.State, Diagnostics: a.Diagnostics, Attempt: c.attemptID(a.ID), Host: a.Host, TrackingUrl: a.TrackingURL}
		if a.State == protocol.ApplicationReport_STATE_ACCEPTED {
			report.Token = c.masterToken(a)
		} else if a.ended() {
			report.FinishTime = a.EndedAt
		}
		return &protocol.ReportResponse{Report: report}, nil

	case *protocol.KillRequest:
		a, err := c.find(request.Application)
		if err == nil && !a.ended() {
			c.end(a, protocol.ApplicationReport_STATE_KILLED, request.Diagnostics)
		}
		return &protocol.KillResponse{}, err

	case *protocol.NodesRequest:
		response := &protocol.NodesResponse{}
		for i := range c.Nodes {
			if c.Nodes[i].Known {
				response.Nodes = append(response.Nodes, c.nodeReport(i))
			}
		}
		return response, nil

	case *protocol.ContainersRequest:
		a, err := c.find(request.Attempt.GetApplication())
		if err != nil {
			return nil, err
		}
		response := &protocol.ContainersResponse{}
		for _, container := range c.heldBy(a) {
			response.Containers = append(response.Containers, &protocol.ContainerReport{Id: c.containerID(container)})
		}
		return response, nil
	}
	panic(fmt.Sprintf("%T is not a client's request", request))
}

func (c *Cluster) submit(submission *protocol.SubmitRequest_Submission) error {
	id := submission.GetApplication()
	if _, err := c.find(id); err == nil || id.GetClusterTimestamp() != c.Born {
		return nil // The report tells what became of it.
	}
	a := &application{ID: id.GetId()}
	c.Applications = append(c.Applications, a)
	if submission.Queue != Queue {
		c.end(a, protocol.ApplicationReport_STATE_FAILED, fmt.Sprintf("Application %s submitted to unknown queue: %s", id.Name(), submission.Queue))
		return nil
	}
	a.reset(c.Now)
	c.plan(c.Config.Expiry, checkLiveness, int64(a.ID))
	return nil
}

func (c *Cluster) checkLiveness(a *application) {
	switch left := a.LastHeard.Add(c.Config.Expiry).Sub(c.Now); {
	case a.ended():
	case c.Down:
		c.plan(c.Config.Expiry, checkLiveness, int64(a.ID))
	case left > 0:
		c.plan(left, checkLiveness, int64(a.ID))
	default:
		c.end(a, protocol.ApplicationReport_STATE_FAILED, "The ApplicationMaster timed out.")
	}
}

// end kills an application's containers, of which it will hear no more.
func (c *Cluster) end(a *application, state protocol.ApplicationReport_State, diagnostics string) {
	c.Records = map[int64]int32{}
	for _, container := range c.allContainers() {
		if container.Application == a.ID {
			if container.exitedByItself() {
				c.Records[container.ID] = container.Exit
			}
			container.Faulted = container.Faulted || container.Held || container.Process == Exited
			c.free(container)
			c.forget(container)
		}
	}
	a.State, a.Diagnostics, a.EndedAt = state, diagnostics, c.Now.UnixMilli()
	a.reset(c.Now)
}

func (c *Cluster) masterToken(a *application) *protocol.Token {
	return newToken(c.Born, int64(a.ID), c.Key)
}

// A simulated token is three numbers. Nobody forges them, so they are not signed.
// The password is there for a test to look for in logs.
func newToken(a, b, c int64) *protocol.Token {
	return &protocol.Token{
		Identifier: binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(nil, a), b), c),
		Password:   []byte("simulated-token-password"),
	}
}

func readToken(token *protocol.Token) (numbers [3]int64) {
	rest := token.GetIdentifier()
	for i := range numbers {
		var n int
		numbers[i], n = binary.Varint(rest)
		rest = rest[max(n, 0):]
	}
	return numbers
}
