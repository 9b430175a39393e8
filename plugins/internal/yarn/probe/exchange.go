package main

import (
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

// exchange touches each behaviour that the ApplicationMaster relies on, and
// prints the answers, leaving out what depends on timing or on the choice of node.
func (p *probe) exchange() {
	p.openingMoves()
	p.sequenceNumbers()
	p.races()
	p.nodes()

	again := p.register()
	tokened := 0
	for _, container := range again.Containers {
		if container.Token != nil {
			tokened++
		}
	}
	fmt.Printf("register again: %d containers, %d with tokens; node tokens: %t\n", len(again.Containers), tokened, len(again.NodeTokens) > 0)
	fmt.Println("next response:", p.heartbeat(nil).ResponseId)

	p.kill()
	_, err := p.send(&protocol.AllocateRequest{ResponseId: p.responseID})
	fmt.Println("heartbeat after the end is refused:", protocol.Is(err, protocol.InvalidToken, protocol.AttemptNotFound))
	_, err = p.do(protocol.Call{Request: &protocol.ReportRequest{Application: &protocol.ApplicationID{Id: 1, ClusterTimestamp: 1}}})
	fmt.Println("unknown application:", class(err))
}

func (p *probe) openingMoves() {
	p.submit()
	fmt.Println("submitted:", p.report().State)
	_, err := p.send(&protocol.AllocateRequest{})
	fmt.Println("heartbeat before registering:", class(err))

	registered := p.register()
	fmt.Printf("register: up to %d MB and %d vcores, counting %v\n", registered.Maximum.MemoryMb, registered.Maximum.Vcores, registered.Counted)
	p.until("it to run", func() bool { return p.report().State == protocol.ApplicationReport_STATE_RUNNING })
	fmt.Println("token still shown:", p.report().Token != nil)
	first := p.heartbeat(nil)
	fmt.Printf("first heartbeat: response %d, %d nodes, headroom %d MB\n", first.ResponseId, first.NodeCount, first.Headroom.GetMemoryMb())
}

func (p *probe) sequenceNumbers() {
	p.heartbeat(nil, ask(1, 200, 3))
	p.awaitHeld(3)
	last := p.heartbeat(nil)
	for _, container := range p.granted {
		fmt.Printf("granted: request %d, %d MB, node token: %t\n", container.RequestId, container.Size.MemoryMb, p.nodeTokens[container.Node.Address()] != nil)
	}
	fmt.Println("headroom:", last.Headroom.MemoryMb, "MB")

	repeated := must(p.send(&protocol.AllocateRequest{ResponseId: p.responseID - 1, Asks: []*protocol.Ask{ask(2, 128, 5)}}))
	fmt.Println("a repeated ID gets the same response:", proto.Equal(last, repeated))
	_, err := p.send(&protocol.AllocateRequest{ResponseId: p.responseID + 5})
	fmt.Println("a wrong ID:", class(err))
	_, err = p.send(&protocol.AllocateRequest{
		ResponseId: p.responseID, Asks: []*protocol.Ask{ask(3, 128, 1), ask(4, 1<<20, 1)}, Releases: []*protocol.ContainerID{p.granted[0].Id},
	})
	fmt.Println("an oversized ask:", class(err))
	p.sleep(time.Second)
	fmt.Println("held after those:", p.held())
}

func (p *probe) races() {
	p.heartbeat(nil, ask(5, 128, 1))
	p.awaitHeld(4)
	p.heartbeat(nil, ask(5, 128, 1))
	p.awaitHeld(5)
	p.heartbeat(nil)
	fmt.Println("1 wanted and restated before the pull, granted:", len(p.granted)-3)

	p.heartbeat(nil, ask(6, 128, 1))
	p.awaitHeld(6)
	fmt.Println("a cancellation after the grant brings:", len(p.heartbeat(nil, ask(6, 1, 0)).Granted))

	// Each node has one of these, so the third cannot be placed until they are released.
	p.heartbeat(nil, ask(7, 2500, 3))
	p.awaitHeld(8)
	p.heartbeat(nil, ask(7, 1, 0))
	p.heartbeat([]*protocol.ContainerID{p.granted[6].Id, p.granted[7].Id})
	p.sleep(time.Second)
	fmt.Println("held after cancelling the rest and making room:", p.held())
}

func (p *probe) nodes() {
	failing, endless, unstarted := p.granted[0], p.granted[1], p.granted[2]
	status := func(c *protocol.Container) protocol.Call {
		return p.nodeCall(c, &protocol.StatusRequest{Ids: []*protocol.ContainerID{c.Id}})
	}
	stop := func(c *protocol.Container) protocol.Call {
		return p.nodeCall(c, &protocol.StopRequest{Ids: []*protocol.ContainerID{c.Id}})
	}
	fmt.Println("start:", p.refusal(p.startCall(failing, 0, 7)), p.refusal(p.startCall(endless, time.Minute, 0)))
	fmt.Println("start again:", p.refusal(p.startCall(endless, time.Minute, 0)))
	fmt.Println("exit:", p.awaitExit(failing))
	fmt.Println("start after the exit:", p.refusal(p.startCall(failing, 0, 7)))
	fmt.Println("status of a running one:", p.refusal(status(endless)))
	fmt.Println("status of an unstarted one:", p.refusal(status(unstarted)))
	fmt.Println("stop of an unstarted one:", p.refusal(stop(unstarted)))
	fmt.Println("stop:", p.refusal(stop(endless)), p.awaitExit(endless))
	p.heartbeat([]*protocol.ContainerID{unstarted.Id})
	fmt.Println("release:", p.awaitExit(unstarted))
}

// held counts our containers at the ResourceManager, pulled or not.
func (p *probe) held() int {
	return len(client[*protocol.ContainersResponse](p, &protocol.ContainersRequest{Attempt: p.attempt}).Containers)
}

func (p *probe) awaitHeld(n int) {
	p.until(fmt.Sprint(n, " containers"), func() bool { return p.held() >= n })
}

func (p *probe) awaitExit(c *protocol.Container) (exit int32) {
	p.until("an exit", func() (ended bool) {
		p.heartbeat(nil)
		exit, ended = p.exits[c.Id.Id]
		return ended
	})
	return exit
}

func (p *probe) refusal(call protocol.Call) string {
	err := protocol.Refusal(must(p.do(call)))
	for _, phrase := range []string{protocol.AlreadyStarted, protocol.NotHandled} {
		if protocol.Says(err, phrase) {
			return phrase
		}
	}
	return class(err)
}

func class(err error) string {
	if exception, ok := errors.AsType[*protocol.Exception](err); ok {
		return exception.Class
	} else if err != nil {
		return err.Error()
	}
	return "ok"
}
