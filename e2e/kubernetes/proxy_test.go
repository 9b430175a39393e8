//go:build e2e && linux

package kubernetes

import (
	"bytes"
	"context"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/usher/usher/e2e/kubernetes/controlplane"
)

// proxy stands between usher and the API server.
type proxy struct {
	upstream *httputil.ReverseProxy
	// throttling has writes answered with 429.
	throttling atomic.Bool
	// muted has requests for logs fail.
	muted atomic.Bool
	// expiries counts the watches that the API server has ended with a 410.
	expiries atomic.Int32

	mu sync.Mutex
	// cutWatch ends the latest watch of pods. While frozen is open, a new one waits, and then asks for a version long gone.
	cutWatch context.CancelFunc
	frozen   chan struct{}
	heldPod  chan func()
}

// startProxy points the site's kubeconfig at it.
func (s *site) startProxy() *proxy {
	target, _ := url.Parse(plane.Address)
	transport, err := rest.TransportFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAFile: plane.CA}})
	require.NoError(s.t, err)
	quiet := log.New(io.Discard, "", 0)
	p := &proxy{upstream: &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: transport, ErrorLog: quiet,
		// usher is left not knowing whether its request arrived.
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}}
	server := httptest.NewUnstartedServer(p)
	server.EnableHTTP2, server.Config.ErrorLog = true, quiet
	server.StartTLS()
	s.t.Cleanup(server.Close)
	s.write("proxy.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	s.write("kubeconfig", controlplane.Kubeconfig(server.URL, filepath.Join(s.notes, "proxy.pem"), s.token))
	return p
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	pods := strings.HasSuffix(r.URL.Path, "/pods")
	switch {
	case p.throttling.Load() && r.Method != http.MethodGet:
		w.Header().Set("Retry-After", "1")
		http.Error(w, "Too many requests, please try again later.", http.StatusTooManyRequests)
	case p.muted.Load() && strings.HasSuffix(r.URL.Path, "/log"):
		http.Error(w, "the kubelet does not answer", http.StatusInternalServerError)
	case pods && r.URL.Query().Has("watch"):
		p.serveWatch(w, r)
	case pods && r.Method == http.MethodPost && p.hold(r):
		<-r.Context().Done()
	default:
		p.upstream.ServeHTTP(w, r)
	}
}

// holdNextPod takes the next request to create a pod, and yields a function that sends it on.
func (p *proxy) holdNextPod() <-chan func() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.heldPod = make(chan func(), 1)
	return p.heldPod
}

func (p *proxy) hold(r *http.Request) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.heldPod == nil {
		return false
	}
	body, _ := io.ReadAll(r.Body)
	late := r.Clone(context.Background())
	late.Body = io.NopCloser(bytes.NewReader(body))
	p.heldPod <- func() { p.upstream.ServeHTTP(httptest.NewRecorder(), late) }
	p.heldPod = nil
	return true
}

// freezeWatch keeps all news of pods from usher until thaw, after which its watch has expired.
func (p *proxy) freezeWatch() (thaw func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.frozen = make(chan struct{})
	p.cutWatch()
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		close(p.frozen)
		p.frozen = nil
	}
}

func (p *proxy) serveWatch(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	p.mu.Lock()
	frozen := p.frozen
	p.cutWatch = cancel
	p.mu.Unlock()
	if frozen == nil {
		p.upstream.ServeHTTP(w, r.WithContext(ctx))
		return
	}
	select {
	case <-frozen:
	case <-ctx.Done():
		return
	}
	query := r.URL.Query()
	query.Set("resourceVersion", "1")
	r.URL.RawQuery = query.Encode()
	p.upstream.ServeHTTP(expirySpy{w, &p.expiries}, r)
}

type expirySpy struct {
	http.ResponseWriter
	expiries *atomic.Int32
}

func (s expirySpy) Write(data []byte) (int, error) {
	if bytes.Contains(data, []byte("too old resource version")) {
		s.expiries.Add(1)
	}
	return s.ResponseWriter.Write(data)
}

func (s expirySpy) Unwrap() http.ResponseWriter { return s.ResponseWriter }
