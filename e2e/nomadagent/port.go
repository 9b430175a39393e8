//go:build e2e

package nomadagent

import (
	"math/rand/v2"
	"net"
	"strconv"
	"testing"
)

// freeGossipPort finds a port that is free for both TCP and UDP, which
// testbinary.FreePort's are not. It lies below those and below the kernel's
// range, so that nothing takes it while the agent restarts.
func freeGossipPort(t testing.TB) int {
	for range 100 {
		port := 10000 + rand.IntN(10000)
		address := net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
		if stream, err := net.Listen("tcp", address); err == nil {
			stream.Close()
			if packets, err := net.ListenPacket("udp", address); err == nil {
				packets.Close()
				return port
			}
		}
	}
	t.Fatal("no free port for Nomad's gossip")
	return 0
}
