// Command probe talks to a ResourceManager as no allocator would, for the
// end-to-end tests, which cannot import the packages beside it.
//
//	probe exchange                    a scripted exchange with the simulated cluster
//	probe exchange CLIENT SCHEDULER   the same with a real one, at these addresses
//	probe restate CLIENT SCHEDULER N  get N containers by restating the count
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/internal/yarn/protocol"
	"github.com/usher/usher/plugins/internal/yarn/rpc"
	"github.com/usher/usher/plugins/internal/yarn/sim"
)

func main() {
	log.SetFlags(0)
	switch args := os.Args[1:]; {
	case len(args) == 1 && args[0] == "exchange":
		simulated().exchange()
	case len(args) == 3 && args[0] == "exchange":
		hadoop(args[1], args[2]).exchange()
	case len(args) == 4 && args[0] == "restate":
		hadoop(args[1], args[2]).restate(must(strconv.Atoi(args[3])))
	default:
		log.Fatal("usage: probe exchange [CLIENT SCHEDULER] | probe restate CLIENT SCHEDULER N")
	}
}

// probe is a bare ApplicationMaster.
type probe struct {
	do    func(protocol.Call) (proto.Message, error)
	sleep func(time.Duration)
	task  func(time.Duration, int) *protocol.LaunchContext

	attempt    *protocol.AttemptID
	token      *protocol.Token
	nodeTokens map[string]*protocol.Token
	responseID int32
	granted    []*protocol.Container
	exits      map[int64]int32
}

func hadoop(client, scheduler string) *probe {
	transport := rpc.NewClient([]rpc.Manager{{Client: client, Scheduler: scheduler}}, "probe")
	return &probe{
		do:    func(call protocol.Call) (proto.Message, error) { return transport.Do(context.Background(), call) },
		sleep: time.Sleep,
		task: func(duration time.Duration, exit int) *protocol.LaunchContext {
			return &protocol.LaunchContext{Command: []string{fmt.Sprintf("sleep %g; exit %d", duration.Seconds(), exit)}}
		},
	}
}

// simulated has the hardware of the end-to-end tests' cluster.
func simulated() *probe {
	now := time.Now()
	cluster := sim.New(now, sim.Config{
		Hardware:      sim.Hardware{Nodes: 2, NodeMB: 4096, NodeVcores: 4, MinimumMB: 128},
		GrantInterval: 100 * time.Millisecond, GrantsPerPass: 1,
	})
	return &probe{
		do:    func(call protocol.Call) (proto.Message, error) { return cluster.Handle(now, call) },
		sleep: func(d time.Duration) { now = now.Add(d) },
		task:  func(d time.Duration, exit int) *protocol.LaunchContext { return sim.Pretend("task", d, exit) },
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func client[R proto.Message](p *probe, request proto.Message) R {
	return must(p.do(protocol.Call{Request: request})).(R)
}

func (p *probe) until(what string, done func() bool) {
	for range 1200 {
		if done() {
			return
		}
		p.sleep(50 * time.Millisecond)
	}
	log.Fatal("gave up waiting for " + what)
}

func (p *probe) report() *protocol.ApplicationReport {
	return client[*protocol.ReportResponse](p, &protocol.ReportRequest{Application: p.attempt.Application}).Report
}

func (p *probe) submit() {
	id := client[*protocol.NewApplicationResponse](p, &protocol.NewApplicationRequest{}).Application
	client[*protocol.SubmitResponse](p, protocol.NewSubmission(id, "probe", "default"))
	p.attempt = &protocol.AttemptID{Application: id, Attempt: 1}
	p.nodeTokens, p.exits = map[string]*protocol.Token{}, map[int64]int32{}
	p.until("the token", func() bool {
		p.token = p.report().Token
		return p.token != nil
	})
}

func (p *probe) kill() {
	client[*protocol.KillResponse](p, &protocol.KillRequest{Application: p.attempt.Application})
	p.until("the end", func() bool { return p.report().State == protocol.ApplicationReport_STATE_KILLED })
}

func (p *probe) register() *protocol.RegisterResponse {
	p.responseID = 0
	return must(p.do(protocol.Call{Request: &protocol.RegisterRequest{RpcPort: -1}, Token: p.token})).(*protocol.RegisterResponse)
}

func (p *probe) send(request *protocol.AllocateRequest) (*protocol.AllocateResponse, error) {
	answer, err := p.do(protocol.Call{Request: request, Token: p.token})
	response, _ := answer.(*protocol.AllocateResponse)
	return response, err
}

// heartbeat sends the next request in sequence, and keeps what comes back.
func (p *probe) heartbeat(releases []*protocol.ContainerID, asks ...*protocol.Ask) *protocol.AllocateResponse {
	response := must(p.send(&protocol.AllocateRequest{ResponseId: p.responseID, Asks: asks, Releases: releases}))
	p.responseID, p.granted = response.ResponseId, append(p.granted, response.Granted...)
	for _, token := range response.NodeTokens {
		p.nodeTokens[token.Node.Address()] = token.Token
	}
	for _, status := range response.Completed {
		p.exits[status.Id.Id] = status.Exit()
	}
	if response.Token != nil {
		p.token = response.Token
	}
	return response
}

func (p *probe) nodeCall(c *protocol.Container, request proto.Message) protocol.Call {
	return protocol.Call{Request: request, Node: c.Node.Address(), Token: p.nodeTokens[c.Node.Address()]}
}

func (p *probe) startCall(c *protocol.Container, duration time.Duration, exit int) protocol.Call {
	return p.nodeCall(c, &protocol.StartRequest{Starts: []*protocol.StartRequest_Start{{Context: p.task(duration, exit), Token: c.Token}}})
}

func ask(id, memoryMB int64, count int) *protocol.Ask {
	return protocol.NewAsk(id, &protocol.Resource{MemoryMb: memoryMB, Vcores: 1}, int32(count))
}
