package local

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/local/internal/workdir"
)

// predecessor stands in for a supervisor of the first generation, whose tasks run until they are stopped.
type predecessor struct {
	allocator.Allocator
	net.Listener
	t *testing.T
}

func (p predecessor) Accept() (net.Conn, error) {
	conn, err := p.Listener.Accept()
	if err == nil {
		_, _ = conn.Write([]byte{1})
	}
	return conn, err
}

func (p predecessor) Run(ctx context.Context, session allocator.Session) error {
	tell := func(id string, state allocator.State) {
		_ = session.Report(ctx, &allocator.Report{Statuses: []*allocator.Status{{AllocationId: id, State: state}}})
	}
	for _, live := range session.Handover.Live {
		if live.Status.GetState() != running {
			p.t.Errorf("the predecessor was handed %s to start", live.Allocation.Id)
		}
		tell(live.Allocation.Id, running)
	}
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case order := <-session.Orders:
			if len(order.Start) > 0 {
				p.t.Errorf("the predecessor was told to start %s", order.Start[0].Id)
			}
			for _, id := range order.Stop {
				tell(id, stopped)
			}
		}
	}
}

// upgrade is a rig whose folder a predecessor has locked.
type upgrade struct {
	*rig
	dir  workdir.Dir
	lock *os.File
}

func newUpgrade(t *testing.T) upgrade {
	r := newRig(t, "")
	short, err := os.MkdirTemp("/tmp", "usher")
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(short) })
	r.Handover.DefaultWorkDir = short
	found, err := findHome(config{}, r.Handover)
	require.NoError(t, err)
	lock, err := found.dir.Lock(1)
	require.NoError(t, err)
	t.Cleanup(func() { lock.Close() })
	return upgrade{r, found.dir, lock}
}

func (u upgrade) socket() string { return filepath.Join(u.dir.Control(), workdir.SocketName(1)) }

func (u upgrade) serve() *grpc.Server {
	socket, err := net.Listen("unix", u.socket())
	require.NoError(u.t, err)
	old, server := predecessor{Listener: socket, t: u.t}, grpc.NewServer()
	allocator.Register(server, old)
	go func() { _ = server.Serve(old) }()
	u.t.Cleanup(server.Stop)
	return server
}

// oldOneCouldStart does what a supervisor of the first generation does before it kills the task of every claim.
func (u upgrade) oldOneCouldStart() bool {
	entries, err := os.ReadDir(u.home("running"))
	require.NoError(u.t, err)
	for _, entry := range entries {
		claim, err := os.OpenFile(u.home("running", entry.Name()), os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return false
		}
		claim.Close()
	}
	return true
}

func TestASupervisorFromBeforeAnUpgradeKeepsItsTasksAndGetsNoMore(t *testing.T) {
	r := newUpgrade(t)
	server := r.serve()
	toStop, toLose, handedOver := r.Place(command("false")), r.Place(command("false")), r.Place(command("true"))
	for _, allocation := range []*allocator.Allocation{toStop, toLose} {
		_, err := r.dir.Journal().Claim(allocation.Id)
		require.NoError(t, err)
	}
	require.Empty(t, r.Lead())
	r.Await(toStop.Id, running)
	r.Await(handedOver.Id, succeeded)
	own := r.run(r.shell("main", after("go")))
	r.Await(own.Id, running)
	require.NoFileExists(t, r.socket(), "a server that is not yet upgraded must not hand it our tasks")
	r.Stop(toStop.Id)
	r.Await(toStop.Id, stopped)

	server.Stop()
	require.NoError(t, r.lock.Close())
	require.ErrorContains(t, r.Failure(), "lost the supervisor from before the upgrade")
	eventually(t, "its claims to be ended", func() bool { return absent(r.home("running", toLose.Id)) })
	r.Lead()
	r.Await(toLose.Id, lost)
	r.touch("go")
	r.Await(own.Id, succeeded)
	_, err := r.dir.Lock(1)
	require.ErrorIs(t, err, workdir.ErrLocked, "a server that is not yet upgraded must start no supervisor")
}

func TestNoOldSupervisorStartsBesideANewOnesTasks(t *testing.T) {
	r := newUpgrade(t)
	r.serve()
	require.Empty(t, r.Lead())
	own := r.run(r.shell("main", noteSupervisor+after("go")))
	supervisor := r.pid("supervisor")
	require.False(t, r.oldOneCouldStart(), "an old leader may be first to the lock when the predecessor exits")

	r.touch("go")
	r.Await(own.Id, succeeded)
	r.Crash()
	awaitGone(t, supervisor)
	require.True(t, r.oldOneCouldStart())
	require.FileExists(t, r.socket())
}

func TestNothingStartsUntilThePredecessorCanBeHidden(t *testing.T) {
	r := newUpgrade(t)
	allocation := r.Place(command("true"))
	early := New()
	_, err := early.Configure(t.Context(), block(""))
	require.NoError(t, err)
	handover := proto.CloneOf(r.Handover)
	handover.Live = []*allocator.LiveAllocation{{Allocation: allocation}}
	require.ErrorContains(t, early.Run(t.Context(), allocator.Session{
		Handover: handover, Report: func(context.Context, *allocator.Report) error { return errors.New("it took the handover") },
	}), "is starting or exiting")
	r.serve()
	require.Empty(t, r.Lead())
	r.Await(allocation.Id, succeeded)
}

func TestAClaimThatThePredecessorMadeAfterTheHandoverIsNotLost(t *testing.T) {
	r := newUpgrade(t)
	r.serve()
	require.Empty(t, r.Lead())
	late := r.Place(command("true"))
	_, err := r.dir.Journal().Claim(late.Id)
	require.NoError(t, err)
	r.Start(late)
	require.ErrorContains(t, r.Failure(), "has just claimed")
	require.Empty(t, r.Lead())
	r.Await(late.Id, running)
	r.Stop(late.Id)
	r.Await(late.Id, stopped)
}
