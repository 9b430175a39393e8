package yarnsim

import (
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/internal/yarn/protocol"
	"github.com/usher/usher/plugins/internal/yarn/sim"
	"github.com/usher/usher/plugins/internal/yarn/virtual"
)

// The limits of a replay. With slow launches, the grants grow as the square of what is wanted.
const (
	maxWanted     = 1000
	maxGranted    = 100_000
	maxHeartbeats = 100_000
)

// Scenario is an application that wants containers, and the speeds around it.
type Scenario struct {
	Name   string
	Wanted int
	// Heartbeat is the time between heartbeats, and Launch how long a container takes to start.
	Heartbeat, Launch time.Duration
	// Grant is how long the scheduler takes over each container.
	Grant time.Duration

	// script replaces Grant with the most grants before each heartbeat, or with
	// inCall during it. Its last number goes on for ever.
	script []int
	inCall bool
}

// Traces returns four schedules on which three containers are wanted.
func Traces() []Scenario {
	trace := func(name string, inCall bool, script ...int) Scenario {
		return Scenario{Name: name, Wanted: 3, Heartbeat: time.Second, Launch: 1500 * time.Millisecond, script: script, inCall: inCall}
	}
	return []Scenario{trace("A", false, 0, 3, 0), trace("B", true, 1, 1, 1, 0), trace("C", false, 0, 1, 1, 1, 1), trace("D", false, 0, 2, 2, 1)}
}

// String describes the scenario in a sentence.
func (s Scenario) String() string {
	pace := fmt.Sprintf("one container every %s", s.Grant)
	if s.inCall {
		pace = fmt.Sprintf("up to %v during successive heartbeats", s.script)
	} else if s.script != nil {
		pace = fmt.Sprintf("up to %v before successive heartbeats", s.script)
	}
	return fmt.Sprintf("%d wanted, a heartbeat every %s, launches of %s. YARN grants %s.", s.Wanted, s.Heartbeat, s.Launch, pace)
}

// Result is how one client fared in one scenario.
type Result struct {
	Scenario string
	Client   string
	Wanted   int
	// Granted is counted by the simulated ResourceManager.
	Granted int
	Excess  int
	// Heartbeats end with the last in which something was asked or granted.
	Heartbeats []Heartbeat
}

// Heartbeat is one exchange with the ResourceManager.
type Heartbeat struct {
	// Asked is the count that the client stated, or nil if it stated none.
	Asked *int
	// Granted is how many containers it got, and Excess how many of those it did not want.
	Granted, Excess int
}

// Replay runs a scenario in simulated time under each of four clients:
//
//   - "every-heartbeat" states what it still lacks in every heartbeat.
//   - "blocking-launch" does the same, but subtracts a container only once the one before it has been launched.
//   - "hadoop" states its count only when that has changed, and launches in the background.
//   - "usher" is the YARN allocator's own ApplicationMaster.
func Replay(s Scenario) ([]Result, error) {
	switch {
	case s.Wanted < 1 || s.Wanted > maxWanted:
		return nil, fmt.Errorf("the containers wanted must number from 1 to %d", maxWanted)
	case s.Heartbeat < time.Millisecond || s.Heartbeat > time.Minute:
		return nil, errors.New("the time between heartbeats must be from 1ms to 1m")
	case min(s.Grant, s.Launch) < 0 || max(s.Grant, s.Launch) > 5*time.Minute:
		return nil, errors.New("the grant and launch times must be from 0s to 5m")
	}
	var results []Result
	for _, c := range clients {
		result, err := s.replay(c)
		if err != nil {
			return nil, fmt.Errorf("client %s: %w", c.name, err)
		}
		results = append(results, result)
	}
	return results, nil
}

func (s Scenario) replay(c client) (Result, error) {
	world := virtual.NewWorld(sim.Config{
		// The cluster never runs out, so that only the client limits the grants.
		Hardware:      sim.Hardware{Nodes: 100, NodeMB: maxGranted * 1024, NodeVcores: 1, MinimumMB: 1024},
		GrantInterval: s.Grant, GrantsPerPass: 1, Scripted: s.script != nil, Expiry: 1000 * time.Hour,
	})
	world.Fate = func(call protocol.Call) (fate sim.Fate) {
		if _, ok := call.Request.(*protocol.StartRequest); ok {
			fate.Back = s.Launch
		}
		return fate
	}
	r := &recorder{scenario: s, cluster: world.Cluster, deliver: world.Deliver, result: Result{Scenario: s.Name, Client: c.name, Wanted: s.Wanted}}
	world.Deliver = r.record
	world.Cluster.OnGrant = func(*sim.Container) { r.result.Granted++ }

	settled, err := c.start(world, s)
	if err != nil {
		return Result{}, err
	}
	// Two quiet heartbeats show that nothing was on its way.
	over := func() bool { return settled() && r.quiet >= 2 && (world.Cluster.Wanted() == 0 || r.scriptIsSpent()) }
	if world.RunUntil(maxHeartbeats*s.Heartbeat, func() bool { return over() || r.result.Granted > maxGranted }); !over() {
		return Result{}, fmt.Errorf("it was not done after %d heartbeats or %d grants; want fewer containers, or bring the times closer together", maxHeartbeats, maxGranted)
	}
	r.result.Excess = max(r.result.Granted-s.Wanted, 0)
	r.result.Heartbeats = r.result.Heartbeats[:len(r.result.Heartbeats)-r.quiet]
	return r.result, nil
}

// recorder sits in front of the ResourceManager. It paces the scheduler by the
// script, and notes each heartbeat.
type recorder struct {
	scenario Scenario
	cluster  *sim.Cluster
	deliver  func(protocol.Call) (proto.Message, error)

	result   Result
	received int
	// quiet counts the heartbeats since one that asked for anything new or was granted anything.
	quiet     int
	lastAsked int
}

func (r *recorder) scriptIsSpent() bool {
	script := r.scenario.script
	return script != nil && len(r.result.Heartbeats) >= len(script) && script[len(script)-1] == 0
}

func (r *recorder) record(call protocol.Call) (proto.Message, error) {
	request, ok := call.Request.(*protocol.AllocateRequest)
	if !ok {
		return r.deliver(call)
	}
	if script := r.scenario.script; script != nil {
		if n := script[min(len(r.result.Heartbeats), len(script)-1)]; r.scenario.inCall {
			r.cluster.GrantInNextCall(n)
		} else {
			r.cluster.Grant(n)
		}
	}
	response, err := r.deliver(call)
	if err != nil {
		return nil, err
	}

	beat := Heartbeat{Granted: len(response.(*protocol.AllocateResponse).Granted)}
	r.received += beat.Granted
	beat.Excess = min(beat.Granted, max(r.received-r.scenario.Wanted, 0))
	if r.quiet++; beat.Granted > 0 {
		r.quiet = 0
	}
	if len(request.Asks) > 0 {
		beat.Asked = new(int)
		for _, ask := range request.Asks {
			*beat.Asked += int(ask.Count)
		}
		if *beat.Asked != r.lastAsked {
			r.quiet, r.lastAsked = 0, *beat.Asked
		}
	}
	r.result.Heartbeats = append(r.result.Heartbeats, beat)
	return response, nil
}
