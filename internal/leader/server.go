// Package leader is the shell around the pure core. While its node leads, it
// stamps and commits commands, runs a scheduler and an allocator for each
// queue, launches periodic jobs and collects finished ones. While it follows,
// it keeps the order of each long queue ready.
//
// Every operation but Store, Now and Follow needs the leader, and fails elsewhere with
// cluster.ErrNotLeader. A refusal wraps one of the errors of package state, or
// ErrUnavailable.
package leader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/internal/cluster"
	"github.com/usher/usher/internal/leader/pluginhost"
	"github.com/usher/usher/internal/leader/webhook"
	"github.com/usher/usher/state"
)

// ErrUnavailable is wrapped by refusals that last only until a plugin is back.
var ErrUnavailable = errors.New("unavailable")

// patience bounds how long a request waits for something that is starting up.
const patience = 15 * time.Second

// Log is the replicated log, which a cluster.Node is.
type Log interface {
	Apply(ctx context.Context, command *state.Command) (*state.Result, error)
	// Barrier returns once all that was ever appended is applied or lost for good.
	Barrier(ctx context.Context) error
	IsLeader() bool
}

// Options configures a Server.
type Options struct {
	Store   *state.Store
	Log     Log
	Plugins *pluginhost.Host
	Clock   Clock
	Logger  hclog.Logger
	// WorkDir holds a folder for each queue whose allocator names none of its own.
	WorkDir   string
	Retention Retention
	// Limits may be nil, for none.
	Limits *state.Limits
	// MaxQueues bounds the plugin processes that the leader must run. 0 is no limit.
	MaxQueues int
	// LongQueue is how many waiting jobs earn a queue a standby: on each follower, and for a new config. The default is 5,000.
	LongQueue int
	// Configured closes once the config file's queues have been dealt with.
	// Until then, a request for a queue that is missing waits. It may be nil.
	Configured <-chan struct{}
	// Vet may refuse a queue that this server could run and the cluster could
	// not. force overrules what can be put right later. It may be nil.
	Vet func(ctx context.Context, queue *state.QueueConfig, force bool) error
}

// Server is one server's part in running the queues. It is safe for concurrent use.
type Server struct {
	options   Options
	store     *state.Store
	clock     Clock
	logger    hclog.Logger
	leading   watched[*leadership]
	standbys  standbys
	receivers watched[map[string]webhook.Receiver]
	// previewing has room for one, since each dry run holds a second broker.
	previewing chan struct{}
	// applying is held from counting the queues until a change to them is committed.
	applying sync.Mutex
	// dispatchSuffix starts at random, to keep apart the IDs of one leader and the next. It then
	// counts: at thousands a second, 32 random bits would repeat within minutes.
	dispatchSuffix atomic.Uint32
}

// New returns a server that does nothing until Lead or Follow is called.
func New(options Options) *Server {
	s := &Server{options: options, store: options.Store, clock: options.Clock, logger: options.Logger, previewing: make(chan struct{}, 1)}
	s.standbys.byQueue = map[string]*standby{}
	s.dispatchSuffix.Store(rand.Uint32())
	return s
}

// Store returns the state, for reading.
func (s *Server) Store() *state.Store { return s.store }

// Now returns queue time, in milliseconds. A follower can only estimate it.
func (s *Server) Now() int64 {
	if l := s.leading.get(); l != nil {
		return l.time.now()
	}
	return max(s.clock.Wall().UnixMilli(), s.store.View().Header().AppliedAt)
}

// Commit stamps a command with the time and commits it. Its RequestId, if set,
// makes it safe to repeat.
func (s *Server) Commit(ctx context.Context, command *state.Command) (*state.Result, error) {
	l, err := s.leadership(ctx)
	if err != nil {
		return nil, err
	}
	// To name the job that is in the way, the FSM might pass over all the others.
	if view, deletion := s.store.View(), command.GetDeleteQueue(); deletion != nil && view.QueuedJobs() >= s.longFrom() {
		if err := view.CheckUnused(deletion.Queue); err != nil {
			return nil, err
		}
	}
	return l.commit(ctx, command)
}

// leadership waits out the moment between winning an election and taking over.
func (s *Server) leadership(ctx context.Context) (*leadership, error) {
	for deadline := time.Now().Add(patience); ; {
		if l := s.leading.get(); l != nil {
			return l, nil
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if !s.options.Log.IsLeader() || time.Now().After(deadline) {
			return nil, cluster.ErrNotLeader
		}
		s.leading.await(ctx, 50*time.Millisecond, func(l *leadership) bool { return l != nil })
	}
}

func (l *leadership) commit(ctx context.Context, command *state.Command) (*state.Result, error) {
	l.committing.RLock()
	defer l.committing.RUnlock()
	l.stamp(ctx, command)
	return l.options.Log.Apply(ctx, command)
}

func (l *leadership) stamp(ctx context.Context, command *state.Command) {
	caller := Caller(ctx)
	command.IssuedAt, command.IssueTime = l.time.now(), l.clock.Wall().UnixNano()
	command.TokenHash, command.Caller, command.Limits = caller.Token.GetHash(), caller.Owner, l.options.Limits
	if q := l.queues.get()[command.GetRegisterJob().GetSpec().GetQueue()]; q != nil {
		command.Limits = cmp.Or(proto.CloneOf(command.Limits), &state.Limits{})
		command.Limits.CoreMhz = q.runner.nodes.fastestCore.Load()
	}
}

// refusal keeps its kind out of the message that the user reads.
type refusal struct{ kind, cause error }

func (r refusal) Error() string   { return r.cause.Error() }
func (r refusal) Unwrap() []error { return []error{r.kind, r.cause} }

func refuse(kind error, format string, args ...any) error {
	return refusal{kind, fmt.Errorf(format, args...)}
}

func invalid(cause error) error { return refusal{state.ErrInvalid, cause} }
