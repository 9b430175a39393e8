package yarnsim

import (
	"context"
	"fmt"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/internal/ctxtime"
	"github.com/usher/usher/plugins/internal/yarn/protocol"
	"github.com/usher/usher/plugins/internal/yarn/sim"
)

// link carries calls to the simulated cluster, in real time.
type link struct {
	mu       sync.Mutex
	journal  *sim.Journal
	network  *sim.Network
	onLaunch func(*protocol.LaunchContext)
}

func (l *link) Do(ctx context.Context, call protocol.Call) (response proto.Message, err error) {
	l.mu.Lock()
	fate := l.network.Fate(call)
	l.mu.Unlock()

	if !ctxtime.Sleep(ctx, fate.There) {
		return nil, fmt.Errorf("%w: %w", protocol.ErrNotSent, ctx.Err())
	}
	if !fate.RequestLost {
		response, err = l.deliver(call)
	}
	if !ctxtime.Sleep(ctx, fate.Back) {
		return nil, ctx.Err()
	}
	if fate.ReplyLost {
		return nil, sim.ErrLost
	}
	return response, err
}

func (l *link) deliver(call protocol.Call) (proto.Message, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	response, err := l.journal.Handle(time.Now(), call)
	if request, ok := call.Request.(*protocol.StartRequest); ok && l.onLaunch != nil && err == nil && protocol.Refusal(response) == nil {
		l.onLaunch(request.Starts[0].Context)
	}
	return response, err
}
