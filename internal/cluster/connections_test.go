package cluster

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func limitedTo(change func(*portLimits)) func(*Options) {
	return func(o *Options) {
		o.limits = defaultPortLimits()
		change(&o.limits)
	}
}

// callAndStall opens a connection to the raft port, says something and then no more.
func callAndStall(t *testing.T, n *Node, words string) net.Conn {
	conn, err := net.Dial("tcp", n.address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	_, _ = io.WriteString(conn, words) // It may have been closed already.
	return conn
}

func requireHungUp(t *testing.T, conn net.Conn) {
	require.NoError(t, conn.SetReadDeadline(time.Now().Add(deadline)))
	_, err := io.Copy(io.Discard, conn)
	require.NotErrorIs(t, err, os.ErrDeadlineExceeded)
}

// No timeout of net/http's covers a body.
const halfAHello = "POST " + helloPath + " HTTP/1.1\r\nHost: " + peerHost + "\r\nContent-Length: 100\r\n\r\n{"

func TestAStrangerIsHungUpOnAndAMemberIsNot(t *testing.T) {
	t.Parallel()
	n := form(t, 1, limitedTo(func(l *portLimits) { l.strangerTime = 200 * time.Millisecond }))[0]
	eventually(t, "the cluster's ID is recorded", func() bool { return clusterOf(n) != "" })
	n.forwarder.ServePeers(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requireHungUp(t, callAndStall(t, n, halfAHello))
		w.WriteHeader(http.StatusTeapot)
	}))
	eventually(t, "a member's call outlasts a later stranger's", func() bool {
		response, err := n.port.client.Do(n.port.newPeerRequest(t.Context(), peer{n.id, n.address}, "/slow", nil))
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusTeapot
	})
}

func TestTheOldestStrangersMakeWay(t *testing.T) {
	t.Parallel()
	const room = 8
	n := form(t, 1, limitedTo(func(l *portLimits) { l.strangers, l.strangerTime = room, time.Hour }))[0]
	var strangers []net.Conn
	for range 5 * room {
		strangers = append(strangers, callAndStall(t, n, halfAHello))
	}
	for _, conn := range strangers[:4*room] {
		requireHungUp(t, conn)
	}
	newest := strangers[len(strangers)-1]
	_, err := fmt.Fprintf(newest, "%99s", "}")
	require.NoError(t, err)
	_, err = newest.Read(make([]byte, 1))
	require.NoError(t, err, "it is answered")
}

func TestAServerJoinsThroughAPortFullOfStrangers(t *testing.T) {
	t.Parallel()
	const room = 8
	for name, security := range map[string]func(*Options){"plain": func(*Options) {}, "TLS": secured(t)} {
		t.Run(name, func(t *testing.T) {
			leader := form(t, 1, patient, security, limitedTo(func(l *portLimits) { l.strangers, l.strangerTime = room, time.Hour }))[0]
			for range 5 * room {
				callAndStall(t, leader, "")
			}
			follower := join(t, "follower", leader, patient, security)
			eventually(t, "it joins", follower.discovery.settled)
			write(t, follower, "through")
		})
	}
}

func TestForwardedRequestsAreBoundedAndServersOwnCallsAreNot(t *testing.T) {
	t.Parallel()
	nodes := form(t, 2, patient, limitedTo(func(l *portLimits) { l.forwarded = 1 }))
	leader, followers := leaderOf(t, nodes...)
	holding, proceed := make(chan struct{}), make(chan struct{})
	release := sync.OnceFunc(func() { close(proceed) })
	defer release()
	door := serve(t, nodes, func(_ *Node, w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/held" {
			close(holding)
			<-proceed
		}
		fmt.Fprint(w, "served")
	})[followers[0]]
	go send(http.MethodPut, door+"/held", "")
	<-holding

	response, err := leader.port.client.Do(followers[0].port.newPeerRequest(t.Context(), peer{leader.id, leader.address}, "/more", nil))
	require.NoError(t, err)
	defer response.Body.Close()
	assert.ErrorContains(t, readRefusal(response), "raise its limit on open files")
	write(t, followers[0], "meanwhile")
	release()
	assert.Equal(t, "200 served", send(http.MethodPut, door+"/more", ""))
}
