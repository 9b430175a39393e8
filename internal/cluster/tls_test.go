package cluster

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/lib/pki"
	"github.com/usher/usher/internal/lib/pki/pkitest"
)

func secured(t *testing.T) func(*Options) {
	keyring, err := pki.Load(pkitest.New(t).Of("server"))
	require.NoError(t, err)
	return func(o *Options) { o.TLS = keyring }
}

func TestASecuredClusterForwardsAndFailsOver(t *testing.T) {
	t.Parallel()
	leader, followers := leaderOf(t, form(t, 3, secured(t))...)
	write(t, followers[0], "before")
	require.NoError(t, leader.Close())
	write(t, followers[1], "after")
	back := reopen(t, leader)
	eventually(t, "the old leader to catch up", func() bool { return has(back, "before")() && has(back, "after")() })

	// A call that is right in all but its TLS.
	body, err := putNamespace("plain").MarshalVT()
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(back.port.newPeerRequest(context.Background(), peer{back.id, back.address}, commandPath, body))
	require.NoError(t, err)
	defer response.Body.Close()
	assert.ErrorContains(t, readRefusal(response), "speaks only TLS")
}

func TestAPlainClusterRestartsWithTLS(t *testing.T) {
	t.Parallel()
	nodes, secure := form(t, 3), secured(t)
	write(t, nodes[0], "plain")
	for _, n := range nodes {
		require.NoError(t, n.Close())
	}
	for i, n := range nodes {
		opts := n.opts
		secure(&opts)
		nodes[i] = open(t, opts)
	}
	leader, followers := leaderOf(t, nodes...)
	write(t, followers[0], "secured")
	assert.True(t, has(leader, "plain")())
}

func TestAServerWithOtherTLSIsToldWhyItCannotJoin(t *testing.T) {
	t.Parallel()
	plain := func(*Options) {}
	for _, c := range []struct {
		member, newcomer func(*Options)
		cause            string
	}{
		{secured(t), plain, "it speaks only TLS"},
		{plain, secured(t), "server gave HTTP response to HTTPS client"},
		{secured(t), secured(t), "signed by unknown authority"},
	} {
		var (
			mu  sync.Mutex
			log strings.Builder
		)
		member, opts := form(t, 1, c.member)[0], testOptions(t, "newcomer")
		c.newcomer(&opts)
		opts.RetryJoin, opts.Logger = []string{member.address}, hclog.New(&hclog.LoggerOptions{Output: &log, Mutex: &mu})
		newcomer := open(t, opts)
		eventually(t, c.cause, func() bool {
			mu.Lock()
			defer mu.Unlock()
			return strings.Contains(log.String(), c.cause)
		})
		require.NoError(t, newcomer.Close())
		assert.Contains(t, log.String(), "every server needs tls { rpc = true }")
		assert.Len(t, member.Members(), 1)
	}
}
