package account

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"syscall"
)

// ErrRemote means that the other end of a connection is not on this machine.
var ErrRemote = errors.New("it is on another machine")

var (
	errNoSocket = errors.New("the kernel knows no such socket")
	errClosed   = errors.New("it has closed its connection")
)

// Peer returns the account that opened a TCP connection which this process accepted.
func Peer(conn net.Conn) (*Account, error) {
	uid, err := peerUID(conn)
	if err != nil {
		return nil, err
	}
	if uid == Self().UID {
		return Self(), nil
	}
	found, err := Lookup(decimal(uid))
	if err == nil && found.UID != uid { // Another account has that number for its name.
		return nil, fmt.Errorf("account %d: %w", uid, ErrUnknown)
	}
	return found, err
}

// CheckCaller refuses a connection that another account of this machine has opened, root aside.
func CheckCaller(conn net.Conn) error { return trust(peerUID(conn)) }

// CheckListener refuses a connection to a port on which another account of this machine listens, root aside.
func CheckListener(conn net.Conn) error {
	local, remote := ends(conn)
	if !remote.Addr().IsLoopback() && remote.Addr() != local.Addr() {
		return nil
	}
	return trust(socketOwner(remote, netip.AddrPort{}))
}

func trust(uid uint32, err error) error {
	switch {
	case errors.Is(err, ErrRemote):
		return nil
	case err == nil && uid != 0 && uid != uint32(os.Geteuid()):
		return fmt.Errorf("it belongs to account %d, and this server to %d", uid, os.Geteuid())
	}
	return err
}

func peerUID(conn net.Conn) (uint32, error) {
	local, remote := ends(conn)
	uid, err := socketOwner(remote, local)
	// Once our end is gone, someone else's connection may have the same addresses.
	if !connected(conn) {
		return 0, errClosed
	}
	if errors.Is(err, errNoSocket) && !remote.Addr().IsLoopback() {
		return 0, ErrRemote
	}
	return uid, err
}

func ends(conn net.Conn) (local, remote netip.AddrPort) {
	plain := func(address net.Addr) netip.AddrPort {
		end, _ := address.(*net.TCPAddr)
		return netip.AddrPortFrom(end.AddrPort().Addr().Unmap(), end.AddrPort().Port())
	}
	return plain(conn.LocalAddr()), plain(conn.RemoteAddr())
}

func connected(conn net.Conn) bool {
	socket, ok := Socket(conn).(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return false
	}
	return raw.Control(func(fd uintptr) { _, err = syscall.Getpeername(int(fd)) }) == nil && err == nil
}

// Socket returns the connection beneath TLS and any other wrapper that has a NetConn method.
func Socket(conn net.Conn) net.Conn {
	for {
		layer, ok := conn.(interface{ NetConn() net.Conn })
		if !ok {
			return conn
		}
		conn = layer.NetConn()
	}
}
