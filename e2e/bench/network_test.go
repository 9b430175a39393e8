//go:build e2e && linux

package bench

import (
	"errors"
	"os"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// network is a network namespace, which lasts while it is open or has a process.
type network struct{ inside, outside *os.File }

const ownNetwork = "/proc/thread-self/ns/net"

func newNetwork(t testing.TB) *network {
	runtime.LockOSThread()
	outside, err := os.Open(ownNetwork)
	require.NoError(t, err)
	require.NoError(t, unix.Unshare(unix.CLONE_NEWNET), "making a network namespace")
	inside, err := os.Open(ownNetwork)
	require.NoError(t, errors.Join(err, join(outside)))
	runtime.UnlockOSThread()
	t.Cleanup(func() { require.NoError(t, errors.Join(inside.Close(), outside.Close())) })
	return &network{inside, outside}
}

// enter moves this thread in while do runs, so that a command starts there at no cost of its own.
// A thread that cannot come back stays locked, and so ends with its goroutine.
func (n *network) enter(do func() error) error {
	runtime.LockOSThread()
	if err := join(n.inside); err != nil {
		return err
	}
	outcome := do()
	if err := join(n.outside); err != nil {
		return err
	}
	runtime.UnlockOSThread()
	return outcome
}

func join(namespace *os.File) error { return unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET) }
