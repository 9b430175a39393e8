package yarnsim

import (
	"strconv"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/yarn/appmaster"
	"github.com/usher/usher/plugins/internal/yarn/protocol"
	"github.com/usher/usher/plugins/internal/yarn/sim"
	"github.com/usher/usher/plugins/internal/yarn/virtual"
)

// client is one way to ask for containers. start sets it going, and returns a
// function that says whether it has all that it wanted.
type client struct {
	name  string
	start func(*virtual.World, Scenario) (settled func() bool, err error)
}

var clients = []client{
	{"every-heartbeat", restater{}.start},
	{"blocking-launch", restater{blocking: true}.start},
	{"hadoop", restater{onlyChanges: true}.start},
	{"usher", startUsher},
}

// restater keeps one count of the containers that it lacks, and states that
// count to the ResourceManager again and again.
type restater struct {
	blocking, onlyChanges bool
}

func (r restater) start(world *virtual.World, s Scenario) (func() bool, error) {
	token, err := enrol(world)
	if err != nil {
		return nil, err
	}
	lacking, stated, received := s.Wanted, 0, 0
	var responseID int32
	var launcherFree time.Time

	subtract := func() {
		if !r.blocking || !launcherFree.After(world.Now) {
			lacking--
			launcherFree = world.Now.Add(s.Launch)
			return
		}
		world.After(launcherFree.Sub(world.Now), func() { lacking-- })
		launcherFree = launcherFree.Add(s.Launch)
	}
	var heartbeat func()
	heartbeat = func() {
		request := &protocol.AllocateRequest{ResponseId: responseID}
		if !r.onlyChanges || lacking != stated {
			request.Asks = []*protocol.Ask{protocol.NewAsk(1, &protocol.Resource{MemoryMb: 1024, Vcores: 1}, int32(lacking))}
			stated = lacking
		}
		world.Call(protocol.Call{Request: request, Token: token}, time.Time{}, func(answer proto.Message, _ error) {
			response, _ := answer.(*protocol.AllocateResponse)
			responseID = response.GetResponseId()
			for range response.GetGranted() {
				if received++; received <= s.Wanted {
					subtract()
				}
			}
			world.After(s.Heartbeat, heartbeat)
		})
	}
	heartbeat()
	return func() bool { return lacking == 0 && stated == 0 }, nil
}

// enrol submits an application, registers as its master, and returns the token.
func enrol(world *virtual.World) (*protocol.Token, error) {
	created, err := world.Deliver(protocol.Call{Request: &protocol.NewApplicationRequest{}})
	if err != nil {
		return nil, err
	}
	id := created.(*protocol.NewApplicationResponse).Application
	if _, err := world.Deliver(protocol.Call{Request: protocol.NewSubmission(id, "replay", sim.Queue)}); err != nil {
		return nil, err
	}
	report, err := world.Deliver(protocol.Call{Request: &protocol.ReportRequest{Application: id}})
	if err != nil {
		return nil, err
	}
	token := report.(*protocol.ReportResponse).Report.Token
	_, err = world.Deliver(protocol.Call{Request: &protocol.RegisterRequest{}, Token: token})
	return token, err
}

// startUsher runs the production ApplicationMaster, held to the others' pace.
func startUsher(world *virtual.World, s Scenario) (func() bool, error) {
	handover := &allocator.Handover{}
	for i := range s.Wanted {
		handover.Live = append(handover.Live, &allocator.LiveAllocation{Allocation: &allocator.Allocation{Id: strconv.Itoa(i)}})
	}
	started := &startCounter{}
	_, err := world.Elect(appmaster.Config{
		Queue: sim.Queue, Heartbeat: s.Heartbeat, Brisk: s.Heartbeat, MHzPerVcore: 1000, MinimumMB: 1024, StepMB: 1024,
		Prepare: func(allocation *allocator.Allocation) appmaster.Launch {
			return appmaster.Launch{Context: sim.Pretend(allocation.Id, maxHeartbeats*s.Heartbeat, 0)}
		},
	}, handover, nil, started)
	return func() bool { return started.n == s.Wanted }, err
}

// startCounter is a log that commits at once, and counts the tasks that run.
type startCounter struct{ n int }

func (*startCounter) Latency() time.Duration { return 0 }

func (c *startCounter) Commit(report *allocator.Report) {
	for _, status := range report.Statuses {
		if status.State == allocator.State_STATE_RUNNING {
			c.n++
		}
	}
}
