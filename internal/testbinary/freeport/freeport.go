// Package freeport gives tests ports. It stands apart from testbinary so that
// packages which the binary imports can use it too.
package freeport

import (
	"fmt"
	"math/rand/v2"
	"net"
	"testing"
)

// Claim returns a loopback TCP port that stays free for this test, also
// while its server restarts. It lies below the range that the kernel hands out,
// and a UDP socket of the same number keeps other tests off it.
func Claim(t testing.TB) int {
	t.Helper()
	for range 1000 {
		port := 20000 + rand.IntN(12000)
		address := fmt.Sprintf("127.0.0.1:%d", port)
		claim, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		t.Cleanup(func() { claim.Close() })
		if listener, err := net.Listen("tcp", address); err == nil {
			listener.Close()
			return port
		}
	}
	t.Fatal("found no free port")
	return 0
}
