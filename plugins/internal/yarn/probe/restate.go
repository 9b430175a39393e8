package main

import (
	"fmt"
	"sync"
	"time"

	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

// restate asks as Hadoop's own client does at its best: it subtracts each grant
// at once, launches in the background, restates the count only when that has
// changed, and hands the surplus back. It prints the time until it had them all.
func (p *probe) restate(wanted int) {
	p.submit()
	p.register()
	var launches sync.WaitGroup
	var surplus []*protocol.ContainerID
	var took time.Duration
	began := time.Now()
	for lacking, stated := wanted, 0; lacking > 0 || stated > 0; p.sleep(time.Second) {
		var asks []*protocol.Ask
		if lacking != stated {
			asks, stated = append(asks, ask(1, 128, lacking)), lacking
		}
		response := p.heartbeat(surplus, asks...)
		surplus = nil
		for _, container := range response.Granted {
			if lacking == 0 {
				surplus = append(surplus, container.Id)
				continue
			}
			lacking--
			took = time.Since(began)
			call := p.startCall(container, 0, 0)
			launches.Go(func() { must(p.do(call)) })
		}
	}
	launches.Wait()
	p.kill()
	fmt.Println(took)
}
