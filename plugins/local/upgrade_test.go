package local

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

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

func TestASupervisorFromBeforeAnUpgradeKeepsItsTasksAndGetsNoMore(t *testing.T) {
	r := newRig(t, "")
	short, err := os.MkdirTemp("/tmp", "usher")
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(short) })
	r.Handover.DefaultWorkDir = short
	found, err := findHome(config{}, r.Handover)
	require.NoError(t, err)
	lock, err := found.dir.Lock(1)
	require.NoError(t, err)
	socket, err := net.Listen("unix", filepath.Join(found.dir.Control(), workdir.SocketName(1)))
	require.NoError(t, err)
	old, server := predecessor{Listener: socket, t: t}, grpc.NewServer()
	allocator.Register(server, old)
	go func() { _ = server.Serve(old) }()
	defer server.Stop()

	toStop, toLose, handedOver := r.Place(command("false")), r.Place(command("false")), r.Place(command("true"))
	for _, allocation := range []*allocator.Allocation{toStop, toLose} {
		_, err := found.dir.Journal().Claim(allocation.Id)
		require.NoError(t, err)
	}
	require.Empty(t, r.Lead())
	r.Await(toStop.Id, running)
	r.Await(handedOver.Id, succeeded)
	own := r.run(r.shell("main", after("go")))
	r.Await(own.Id, running)
	require.NoFileExists(t, socket.Addr().String(), "a server that is not yet upgraded must not hand it our tasks")
	r.Stop(toStop.Id)
	r.Await(toStop.Id, stopped)

	server.Stop()
	require.NoError(t, lock.Close())
	require.ErrorContains(t, r.Failure(), "lost the supervisor from before the upgrade")
	eventually(t, "its claims to be ended", func() bool { return absent(r.home("running", toLose.Id)) })
	r.Lead()
	r.Await(toLose.Id, lost)
	r.touch("go")
	r.Await(own.Id, succeeded)
	_, err = found.dir.Lock(1)
	require.ErrorIs(t, err, workdir.ErrLocked, "a server that is not yet upgraded must start no supervisor")
}
