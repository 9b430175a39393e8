// Package rpc carries YARN's calls over Hadoop RPC, with SASL for tokens and Kerberos.
package rpc

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

const (
	dialTimeout    = 5 * time.Second
	managerTimeout = 30 * time.Second
	nodeTimeout    = 60 * time.Second

	// These bound the open sockets, and keep a slow node from taking them all.
	maxNodeCalls    = 512
	maxCallsPerNode = 4
)

// Manager is the two addresses of one ResourceManager.
type Manager struct {
	Client    string
	Scheduler string
}

// Client is a [protocol.Transport] to a real cluster. It makes each call once:
// what may be retried, and how, is for the ApplicationMaster to say.
type Client struct {
	// Security may be set before the first call.
	Security Security

	user              string
	client, scheduler link

	nodeCalls chan struct{}
	perNode   sync.Map // By address, a channel like nodeCalls.
}

// NewClient returns a client that calls whichever of the managers is active.
func NewClient(managers []Manager, user string) *Client {
	c := &Client{user: user, nodeCalls: make(chan struct{}, maxNodeCalls)}
	for _, manager := range managers {
		c.client.addresses = append(c.client.addresses, manager.Client)
		c.scheduler.addresses = append(c.scheduler.addresses, manager.Scheduler)
	}
	return c
}

// Do makes a call and waits for its answer.
func (c *Client) Do(ctx context.Context, call protocol.Call) (proto.Message, error) {
	switch service, _, _ := call.Method(); service {
	case protocol.ClientService:
		return c.callManager(ctx, &c.client, call)
	case protocol.SchedulerService:
		return c.callManager(ctx, &c.scheduler, call)
	default:
		return c.callNode(ctx, call)
	}
}

// Close drops the connections to the ResourceManager.
func (c *Client) Close() {
	for _, l := range []*link{&c.client, &c.scheduler} {
		l.mu.Lock()
		l.drop()
		l.mu.Unlock()
	}
}

func (c *Client) dial(ctx context.Context, address string, call protocol.Call) (*conn, error) {
	service, _, _ := call.Method()
	return dial(ctx, address, service, c.user, c.Security.mechanism(address, call))
}

// callNode connects anew for each call, as Hadoop's own client does.
func (c *Client) callNode(ctx context.Context, call protocol.Call) (proto.Message, error) {
	notSent := func(err error) error {
		return fmt.Errorf("%w to the NodeManager at %s: %w", protocol.ErrNotSent, call.Node, err)
	}
	own, _ := c.perNode.LoadOrStore(call.Node, make(chan struct{}, maxCallsPerNode))
	for _, slots := range []chan struct{}{own.(chan struct{}), c.nodeCalls} {
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
		case <-ctx.Done():
			return nil, notSent(ctx.Err())
		}
	}

	ctx, cancel := context.WithTimeout(ctx, nodeTimeout)
	defer cancel()
	connection, err := c.dial(ctx, call.Node, call)
	if err != nil {
		return nil, notSent(err)
	}
	defer connection.close()
	return connection.call(ctx, call)
}

// link is the connection to one service of the active ResourceManager.
type link struct {
	mu        sync.Mutex
	addresses []string // The one in use comes first.
	conn      *conn
	token     *protocol.Token
}

func (l *link) drop() {
	if l.conn != nil {
		l.conn.close()
		l.conn = nil
	}
}

func (l *link) moveOn() {
	l.addresses = slices.Concat(l.addresses[1:], l.addresses[:1])
}

func (c *Client) callManager(ctx context.Context, l *link, call protocol.Call) (proto.Message, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !proto.Equal(l.token, call.Token) {
		l.drop()
		l.token = call.Token
	}
	if l.conn == nil {
		if err := c.connect(ctx, l, call); err != nil {
			return nil, err
		}
	}

	ctx, cancel := context.WithTimeout(ctx, managerTimeout)
	defer cancel()
	response, err := l.conn.call(ctx, call)
	if err != nil {
		err = fmt.Errorf("the ResourceManager at %s: %w", l.addresses[0], c.Security.advise(err, c.user))
		l.drop()
		if !fromActive(err) {
			l.moveOn()
		}
		return nil, err
	}
	return response, nil
}

// connect tries each address in turn. A standby usually does not even listen.
func (c *Client) connect(ctx context.Context, l *link, call protocol.Call) error {
	var failures []string
	for range l.addresses {
		ctx, cancel := context.WithTimeout(ctx, managerTimeout)
		connection, err := c.dial(ctx, l.addresses[0], call)
		cancel()
		if err == nil {
			l.conn = connection
			return nil
		}
		if fromActive(err) {
			return fmt.Errorf("the ResourceManager at %s: %w", l.addresses[0], c.Security.advise(err, c.user))
		}
		cause := err
		for errors.Unwrap(cause) != nil {
			cause = errors.Unwrap(cause)
		}
		failures = append(failures, fmt.Sprintf("%s (%v)", l.addresses[0], cause))
		l.moveOn()
	}
	return fmt.Errorf("%w to the ResourceManager at %s", protocol.ErrNotSent, strings.Join(failures, " or "))
}

// fromActive reports whether err is an answer from the active ResourceManager.
func fromActive(err error) bool {
	_, answered := errors.AsType[*protocol.Exception](err)
	return answered && !protocol.Is(err, protocol.Standby)
}
