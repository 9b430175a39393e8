package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// RequestIDHeader carries a write's ID. A write that is repeated with the same
// ID within two minutes gets the first one's answer and changes nothing.
const RequestIDHeader = "X-Usher-Request-Id"

const (
	dialTimeout = 3 * time.Second
	// defaultPatience is how long a server may be silent before the next is
	// tried. It is longer than a server waits for an election.
	defaultPatience = 10 * time.Second
	// defaultWait is how long a server holds a blocking query that names no wait.
	defaultWait = 5 * time.Minute
	// probePath needs no token, and fails on a server that has no leader or whose disk hangs.
	probePath = "/v1/agent/health"
	// staleProbePath stands in for it beside a stale read, which needs no leader.
	staleProbePath = "/v1/status/leader"
)

// slowRoutes may take minutes on a long queue, and the next server would only begin them again.
var slowRoutes = []string{"PUT /v1/queues", "DELETE /v1/queue", "PUT /v1/jobs/stop", "PUT /v1/system/gc", "GET /v1/operator/snapshot"}

// outcomeUnknown is how a server says that a write which failed may yet have taken effect.
const outcomeUnknown = "the write may or may not have been applied"

var errSilent = errors.New("the server did not answer in time")

// failover is a transport that sends each request to the server that last
// answered, and on to the others if that one fails.
type failover struct {
	servers   []*url.URL
	token     string
	next      http.RoundTripper
	patience  time.Duration
	preferred atomic.Int32
}

func newTransport(files TLSConfig) (*http.Transport, error) {
	secure, err := files.load()
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSClientConfig:     secure,
		TLSHandshakeTimeout: defaultPatience,
		MaxIdleConnsPerHost: 128,
		IdleConnTimeout:     time.Minute,
	}, err
}

func newFailover(servers []*url.URL, token string, next http.RoundTripper) *failover {
	return &failover{servers: servers, token: token, next: next, patience: defaultPatience}
}

func (f *failover) CloseIdleConnections() { (&http.Client{Transport: f.next}).CloseIdleConnections() }

func (f *failover) RoundTrip(original *http.Request) (*http.Response, error) {
	request := original.Clone(original.Context())
	write := request.Method != http.MethodGet && request.Method != http.MethodHead
	if write && request.Header.Get(RequestIDHeader) == "" {
		request.Header.Set(RequestIDHeader, rand.Text())
	}
	if f.token != "" && request.Header.Get("X-Nomad-Token") == "" {
		request.Header.Set("X-Nomad-Token", f.token)
	}
	// A stream, such as a snapshot, cannot be sent twice, but it can still pass over servers that are down.
	stream := request.Body != nil && request.Body != http.NoBody && request.GetBody == nil
	if stream {
		defer original.Body.Close()
		request.Body = io.NopCloser(original.Body)
	}

	failure := &UnreachableError{}
	var unavailable *http.Response
	var reason string
	var doubtful bool
	first, tries := int(f.preferred.Load()), len(f.servers)
	for try := 0; try < tries; try++ {
		server := (first + try) % len(f.servers)
		response, err := f.send(request, f.servers[server], try < len(f.servers)-1 && !stream)
		if err == nil && (response.StatusCode != http.StatusServiceUnavailable || stream) {
			f.preferred.Store(int32(server))
			return response, nil
		}
		if err == nil {
			// This server may only be cut off from the others.
			unavailable, reason = response, refusalOf(response).Message
			response.Body.Close()
			doubtful = doubtful || strings.Contains(reason, outcomeUnknown)
			continue
		}
		// That one server refuses the handshake says more than that the next is down.
		if tlsAdvice(failure.Err) == "" || failure.Sent {
			failure.Err = err
		}
		if failedToConnect(err) || tlsAdvice(err) != "" {
			continue
		}
		failure.Sent = write
		if stream || request.Context().Err() != nil {
			break
		}
		tries = len(f.servers) + 1 // A server that dropped a connection may well take a new one.
	}
	if unavailable != nil {
		// That the last server did nothing does not speak for those before it.
		if (doubtful || failure.Sent) && !strings.Contains(reason, outcomeUnknown) {
			reason += "; " + outcomeUnknown
		}
		unavailable.Body, unavailable.ContentLength = io.NopCloser(strings.NewReader(reason)), int64(len(reason))
		return unavailable, nil
	}
	if err := request.Context().Err(); err != nil {
		return nil, err
	}
	for _, server := range f.servers {
		failure.Addresses = append(failure.Addresses, server.String())
	}
	return nil, failure
}

// send tries one server. If impatient, it gives up on one that is frozen.
func (f *failover) send(template *http.Request, server *url.URL, impatient bool) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(template.Context())
	request := template.Clone(ctx)
	request.URL.Scheme, request.URL.Host, request.Host = server.Scheme, server.Host, ""
	if request.GetBody != nil {
		body, err := request.GetBody()
		if err != nil {
			cancel(nil)
			return nil, err
		}
		request.Body = body
	}
	if impatient && slices.Contains(slowRoutes, request.Method+" "+request.URL.Path) {
		waiting, answered := context.WithCancel(ctx)
		defer answered()
		defer time.AfterFunc(f.patience/2, func() {
			if f.fallsSilent(waiting, probeURL(server, request)) {
				cancel(errSilent)
			}
		}).Stop()
	} else if impatient {
		defer time.AfterFunc(f.patience+blockingTime(request.URL.Query()), func() { cancel(errSilent) }).Stop()
	}
	response, err := f.next.RoundTrip(request)
	if err != nil {
		cancel(nil)
		return nil, err
	}
	response.Body = &cancelOnClose{response.Body, cancel}
	return response, nil
}

func probeURL(server *url.URL, request *http.Request) string {
	if request.URL.Query().Has("stale") {
		return server.String() + staleProbePath
	}
	return server.String() + probePath
}

// fallsSilent probes a server until ctx is done, and reports whether it failed to answer.
func (f *failover) fallsSilent(ctx context.Context, address string) bool {
	for ctx.Err() == nil {
		turn, cancel := context.WithTimeout(ctx, f.patience/2)
		alive := f.probe(turn, address)
		<-turn.Done()
		if cancel(); !alive {
			return ctx.Err() == nil
		}
	}
	return false
}

func (f *failover) probe(ctx context.Context, address string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return false
	}
	response, err := f.next.RoundTrip(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)                   // Reading to the end lets the connection be used again.
	return response.StatusCode < http.StatusInternalServerError // A proxy may answer for a server that does not.
}

// blockingTime is how long a healthy server may hold a query.
func blockingTime(query url.Values) time.Duration {
	if !query.Has("index") {
		return 0
	}
	wait, _ := time.ParseDuration(query.Get("wait"))
	wait = cmp.Or(wait, defaultWait)
	return wait + wait/16 // Servers add up to this much, so that their clients do not return together.
}

func failedToConnect(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && (failure.Op == "dial" || failure.Op == "proxyconnect")
}

type cancelOnClose struct {
	io.ReadCloser
	cancel context.CancelCauseFunc
}

func (c *cancelOnClose) Close() error {
	defer c.cancel(nil)
	return c.ReadCloser.Close()
}
