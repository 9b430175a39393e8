//go:build e2e

package cluster

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/api"
)

// load is clients that submit jobs until it is stopped.
type load struct {
	cluster *cluster
	ctx     context.Context
	cancel  context.CancelFunc
	clients sync.WaitGroup
	tokens  atomic.Int64

	mu sync.Mutex
	// acknowledged maps tokens to the IDs of their jobs.
	acknowledged map[string]string
	failures     []error
}

const (
	loadPrefix = "work"
	loadParent = loadPrefix + "-parent"
)

// startLoad has a client on each server, each with the others to fall back on.
// Half of its jobs are dispatched, since a dispatch that is applied twice runs twice.
func (c *cluster) startLoad(interval time.Duration) *load {
	parent := c.job(loadParent, "sleep 0.3")
	parent.Meta, parent.ParameterizedJob = nil, &nomad.ParameterizedJobConfig{MetaRequired: []string{"token"}}
	c.submit(c.client(), parent)

	l := &load{cluster: c, acknowledged: map[string]string{}}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	c.t.Cleanup(l.stop)
	for _, s := range c.servers {
		client := c.client(append([]*server{s}, c.except(s)...)...)
		l.every(interval, func() { l.submit(client) })
	}
	return l
}

func (l *load) every(interval time.Duration, act func()) {
	l.clients.Go(func() {
		for l.ctx.Err() == nil {
			act()
			time.Sleep(interval)
		}
	})
}

func (l *load) submit(client *api.Client) {
	number := l.tokens.Add(1)
	token := fmt.Sprint(loadPrefix, number)
	id := token
	var err error
	if number%2 == 0 {
		_, _, err = client.Nomad().Jobs().Register(l.cluster.job(token, "true"), nil)
	} else {
		var child *nomad.JobDispatchResponse
		if child, _, err = client.Nomad().Jobs().Dispatch(loadParent, map[string]string{"token": token}, nil, "", nil); err == nil {
			id = child.DispatchedJobID
		}
	}
	l.answered(token, id, err)
}

func (l *load) answered(token, id string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil {
		l.failures = append(l.failures, err)
	} else {
		l.acknowledged[token] = id
	}
}

func (l *load) progress() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.acknowledged)
}

// awaitProgress waits until so many more jobs have been acknowledged.
func (l *load) awaitProgress(jobs int, when string) {
	l.cluster.t.Helper()
	before := l.progress()
	l.cluster.await("writes to go on "+when, func() bool { return l.progress() >= before+jobs })
}

func (l *load) stop() {
	l.cancel()
	l.clients.Wait()
}

// verify stops the clients, lets the jobs end, and checks the promises about them.
func (l *load) verify() []api.Record {
	c := l.cluster
	c.t.Helper()
	l.stop()
	jobs := c.awaitRecords(loadPrefix)
	assert.NotEmpty(c.t, l.acknowledged)
	assert.Empty(c.t, audit(l.acknowledged, jobs, c.starts()))
	c.awaitEqualStores()
	c.t.Logf("%d jobs were acknowledged, %d submissions failed, and %d jobs ran", len(l.acknowledged), len(l.failures), len(jobs))
	return jobs
}
