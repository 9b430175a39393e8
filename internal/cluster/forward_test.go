package cluster

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/state"
)

// serve gives every node a front door with the same handler behind Forward, and returns their URLs.
func serve(t *testing.T, nodes []*Node, handle func(*Node, http.ResponseWriter, *http.Request)) map[*Node]string {
	urls := map[*Node]string{}
	for _, n := range nodes {
		routes := n.forwarder.Forward(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(n, w, r) }))
		n.forwarder.ServePeers(routes)
		front := httptest.NewServer(routes)
		t.Cleanup(front.Close)
		urls[n] = front.URL
	}
	return urls
}

// send returns "STATUS BODY".
func send(method, url, body string, headers ...string) string {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return err.Error()
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(response.StatusCode, " ", strings.TrimSpace(string(answer)))
}

// commitFor commits a write under the request's ID.
func commitFor(n *Node, r *http.Request) (*state.Result, error) {
	body, _ := io.ReadAll(r.Body)
	return n.Apply(r.Context(), &state.Command{RequestId: r.Header.Get(api.RequestIDHeader), Action: &state.Command_ApplyNamespace{
		ApplyNamespace: &state.ApplyNamespace{Namespace: &state.Namespace{Name: "counter", Description: string(body)}},
	}})
}

func TestRequestsGoToTheLeaderAndStaleReadsStay(t *testing.T) {
	t.Parallel()
	nodes := form(t, 3, patient)
	leader, followers := leaderOf(t, nodes...)
	urls := serve(t, nodes, func(n *Node, w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.WriteHeader(http.StatusTeapot)
		fmt.Fprintf(w, "%s %s %s id:%d", n.opts.Name, r.URL.RequestURI(), body, len(r.Header.Get(api.RequestIDHeader)))
	})
	url, here, there := urls[followers[0]], followers[0].opts.Name, leader.opts.Name

	assert.Equal(t, "418 "+there+" /a%2Fb?c=d  id:0", send("GET", url+"/a%2Fb?c=d", ""))
	assert.Equal(t, "418 "+there+" /?stale=false  id:0", send("GET", url+"/?stale=false", ""))
	assert.Equal(t, "418 "+here+" /?stale  id:0", send("GET", url+"/?stale", ""))
	assert.Equal(t, "418 "+here+" /?stale=true  id:0", send("GET", url+"/?stale=true", ""))
	assert.Equal(t, "418 "+there+" /?stale body id:36", send("PUT", url+"/?stale", "body"))
	assert.Equal(t, "418 "+there+" / body id:4", send("PUT", url, "body", api.RequestIDHeader, "mine"))
	assert.Contains(t, send("PUT", url, "", api.RequestIDHeader, strings.Repeat("x", 129)), "400 X-Usher-Request-Id is longer")
}

func TestOnlyAWriteThatMayHaveBeenAppliedIsARepeat(t *testing.T) {
	t.Parallel()
	nodes := form(t, 3, patient)
	var attempts atomic.Int32
	for _, url := range serve(t, nodes, func(_ *Node, w http.ResponseWriter, r *http.Request) {
		if attempts.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, IsRepeat(r))
	}) {
		attempts.Store(0)
		assert.Equal(t, "200 true", send("PUT", url, ""))
		assert.Equal(t, "200 false", send("PUT", url, "", repeatHeader, "true"))
	}
}

func TestAWriteWhoseAnswerIsLostIsAppliedOnce(t *testing.T) {
	t.Parallel()
	nodes := form(t, 3, patient)
	leader, followers := leaderOf(t, nodes...)
	first := make(chan uint64, 1)
	urls := serve(t, nodes, func(n *Node, w http.ResponseWriter, r *http.Request) {
		result, err := commitFor(n, r)
		assert.NoError(t, err)
		if n == leader {
			first <- result.GetIndex()
			go n.Close()
			<-r.Context().Done()
			return
		}
		fmt.Fprint(w, result.GetIndex())
	})
	answer := send("PUT", urls[followers[0]], "once")
	assert.Equal(t, fmt.Sprint("200 ", <-first), answer)
}

func TestHandoversFailNoRequest(t *testing.T) {
	t.Parallel()
	nodes := form(t, 3, patient)
	urls := serve(t, nodes, func(n *Node, w http.ResponseWriter, r *http.Request) {
		if isRead(r) {
			return
		}
		if _, err := commitFor(n, r); err != nil {
			unavailable(w, err)
		}
	})
	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	var served atomic.Int64
	for _, url := range urls {
		for _, method := range []string{"GET", "PUT"} {
			clients.Go(func() {
				for ctx.Err() == nil && assert.Equal(t, "200 ", send(method, url, "")) {
					served.Add(1)
				}
			})
		}
	}
	for range 6 {
		before := served.Load()
		eventually(t, "requests are served", func() bool { return served.Load() > before+20 })
		leader, _ := leaderOf(t, nodes...)
		assert.NoError(t, leader.operator.TransferLeadership(t.Context(), ""))
	}
	stop()
	clients.Wait()
}

func TestABlockingQueryMovesWithTheLeadership(t *testing.T) {
	t.Parallel()
	nodes := form(t, 3, patient)
	leader, followers := leaderOf(t, nodes...)
	waiting := make(chan struct{}, 2)
	urls := serve(t, nodes, func(n *Node, w http.ResponseWriter, r *http.Request) {
		if n == leader {
			waiting <- struct{}{}
			<-r.Context().Done()
		}
		fmt.Fprint(w, n.opts.Name)
	})
	answers := make(chan string)
	for _, n := range []*Node{leader, followers[0]} {
		go func() { answers <- send("GET", urls[n], "") }()
		<-waiting
	}
	require.NoError(t, leader.operator.TransferLeadership(t.Context(), followers[1].opts.Name))
	assert.Equal(t, "200 "+followers[1].opts.Name, <-answers)
	assert.Equal(t, "200 "+followers[1].opts.Name, <-answers)
}

func TestAStreamFlowsThroughAFollowerAndBreaksVisibly(t *testing.T) {
	t.Parallel()
	nodes := form(t, 3, patient)
	leader, followers := leaderOf(t, nodes...)
	urls := serve(t, nodes, func(_ *Node, w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, "first")
		assert.NoError(t, http.NewResponseController(w).Flush())
		<-r.Context().Done()
	})
	response, err := http.Get(urls[followers[0]])
	require.NoError(t, err)
	defer response.Body.Close()
	lines := bufio.NewReader(response.Body)
	line, err := lines.ReadString('\n')
	require.NoError(t, err)
	assert.Equal(t, "first\n", line)

	require.NoError(t, leader.operator.TransferLeadership(t.Context(), ""))
	_, err = lines.ReadString('\n')
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

func TestWithoutAQuorumOnlyStaleReadsWork(t *testing.T) {
	t.Parallel()
	nodes := form(t, 3)
	leader, followers := leaderOf(t, nodes...)
	url := serve(t, nodes, func(*Node, http.ResponseWriter, *http.Request) {})[leader]
	for _, n := range followers {
		require.NoError(t, n.Close())
	}
	assert.Error(t, leader.VerifyRead(t.Context()), "no read rests on the lease")
	assert.Contains(t, send("PUT", url, ""), "503 no quorum: the cluster has no leader; server "+leader.opts.Name+" is in touch with 1 of the 3 voters")
	assert.Contains(t, send("GET", url, ""), "503 no quorum")
	assert.Equal(t, "200 ", send("GET", url+"?stale", ""))
	assert.ErrorIs(t, leader.operator.Health(t.Context()), ErrNoQuorum)
	eventually(t, "Apply says so too", func() bool {
		_, err := leader.Apply(t.Context(), putNamespace("x"))
		return kindOf(err) == "no-quorum"
	})
}

func TestAskAll(t *testing.T) {
	t.Parallel()
	nodes := form(t, 3, patient)
	for _, n := range nodes {
		n.forwarder.ServePeers(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, n.opts.Name, r.URL.Path, FromPeer(r)) }))
	}
	require.NoError(t, nodes[2].Close())
	replies := nodes[1].forwarder.AskAll(httptest.NewRequest(http.MethodGet, "/path", nil))
	require.Len(t, replies, 3)
	assert.Equal(t, "s0/pathtrue", string(replies[0].Body))
	assert.Equal(t, "s1/pathtrue", string(replies[1].Body))
	assert.Error(t, replies[2].Err)
}

func TestADeadLeaderIsReplacedWithoutATimeout(t *testing.T) {
	t.Parallel()
	leader, followers := leaderOf(t, form(t, 5, func(o *Options) { o.HeartbeatTimeout = time.Hour })...)
	write(t, leader, "before")
	require.NoError(t, leader.Close())
	leaderOf(t, followers...)
	write(t, followers[0], "after")
}

func TestRestartsDoNotSlowTheNextFailover(t *testing.T) {
	t.Parallel()
	nodes := form(t, 3, func(o *Options) { o.HeartbeatTimeout = time.Hour })
	for round := range 5 {
		leader, followers := leaderOf(t, nodes...)
		require.NoError(t, leader.Close())
		write(t, followers[0], fmt.Sprint("n", round))
		back := reopen(t, leader)
		nodes = append(followers, back)
		eventually(t, "it catches up", has(back, fmt.Sprint("n", round)))
	}
}
