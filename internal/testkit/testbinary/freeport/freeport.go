// Package freeport gives tests ports. It stands apart from testbinary so that
// packages which the binary imports can use it too.
package freeport

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"testing"
)

// Claim returns a port that is reserved until the test ends.
func Claim(t testing.TB) int {
	t.Helper()
	port, reservation, err := Reserve()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { reservation.Close() })
	return port
}

// Reserve returns a loopback TCP port that stays free until the reservation is
// closed, also while its server starts or restarts. It lies below the range that
// the kernel hands out, and a UDP socket of the same number keeps other tests off it.
func Reserve() (port int, reservation io.Closer, err error) {
	for range 1000 {
		port = 20000 + rand.IntN(12000)
		address := fmt.Sprintf("127.0.0.1:%d", port)
		if reservation, err = net.ListenPacket("udp", address); err != nil {
			continue
		}
		var listener net.Listener
		if listener, err = net.Listen("tcp", address); err == nil {
			listener.Close()
			return port, reservation, nil
		}
		reservation.Close()
	}
	return 0, nil, fmt.Errorf("found no free port: %w", err)
}
