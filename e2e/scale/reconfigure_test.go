//go:build e2e

package scale

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
)

// longQueue is how many waiting jobs earn a queue its standbys.
const longQueue = 5000

// readyToLead reports whether every follower has ranked the queue, if it is long enough for that.
func (r *run) readyToLead(servers []*server, leader *server) bool {
	return r.jobs < 2*longQueue || !slices.ContainsFunc(servers, func(s *server) bool {
		return s != leader && s.metrics()[`usher_queue_standby{queue="default"}`] != 1
	})
}

// reconfigure applies one change after another, each on top of the last.
func (r *run) reconfigure(servers []*server) {
	queue := fmt.Sprintf(configTemplate[strings.Index(configTemplate, `queue "default"`):], r.nodes)
	for _, change := range []struct{ name, from, to string }{
		{"New weights", `"age" { weight = 10 }`, `"age" { weight = 20 }`},
		{"New tenant tree", `tenant_by`, "tenant \"all\" {\ntenant \"team-0\" {}\ntenant \"team-1\" {}\n}\ntenant_by"},
		{"New tenant_by", `"meta.team"`, `"namespace"`},
	} {
		queue = strings.Replace(queue, change.from, change.to, 1)
		r.applyAtWork(servers, change.name, queue)
		// Its re-asking is paced, and must not count against the next.
		r.awaitQuiet(leaderOf(servers))
	}
}

// applyAtWork submits and places one job after another, from before a config is sent until the servers have digested it.
func (r *run) applyAtWork(servers []*server, name, queue string) {
	leader := leaderOf(servers)
	body, err := json.Marshal(api.ApplyRequest{HCL: queue})
	require.NoError(r.t, err)
	var applying, write, placement time.Duration
	applied, began := make(chan struct{}), time.Now()
	go func() {
		defer close(applied)
		applying = timed(func() { _, err = leader.try(http.MethodPut, "/v1/queues", bytes.NewReader(body)) })
	}()
	// This much is watched of asking about every job again, which follows any change.
	reasking := time.Duration(r.jobs) * 20 * time.Microsecond
	digested := func() bool {
		select {
		case <-applied:
			return time.Since(began) > applying+reasking && r.readyToLead(servers, leader)
		default:
			return false
		}
	}
	leader.await("the new config", func() bool {
		write, placement = max(write, r.submit(leader, 1, 1)), max(placement, leader.turn(Turnover{1, 1}))
		return digested()
	})
	require.NoError(r.t, err)
	r.add(figure{name: name + ": until in force", unit: seconds, value: applying.Seconds()})
	r.upTo(185, figure{name: name + ": slowest placement", unit: milliseconds, value: inMilliseconds(placement)})
	r.upTo(185, figure{name: name + ": slowest write", unit: milliseconds, value: inMilliseconds(write)})
}
