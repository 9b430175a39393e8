//go:build e2e

package nomad

import (
	"fmt"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/e2e/nomadagent"
	"github.com/usher/usher/internal/testkit/testbinary"
)

// BenchmarkDrain times 200 short jobs through ten slots, from the first
// submission until Nomad has seen the last one end: on Nomad alone, and through
// usher. Each gets a new agent.
func BenchmarkDrain(b *testing.B) {
	const jobs, slots = 200, 10
	drain := func(front func(*nomadagent.Agent) *nomad.Client) time.Duration {
		agent, notes := nomadagent.Start(b, ""), newNotes(b)
		defer agent.Kill()
		client := front(agent)
		began := time.Now()
		for i := range jobs {
			register(b, client, notes.job(fmt.Sprint("job-", i), "a", nomadagent.CPU/slots, "true"))
		}
		notes.await(b, "starts", jobs)
		testbinary.Wait(b, "the last job to end", func() bool { return len(jobsIn(b, agent, false)) == 0 })
		return time.Since(began)
	}
	var alone, through time.Duration
	for b.Loop() {
		alone += drain(func(agent *nomadagent.Agent) *nomad.Client { return agent.Client })
		var usher *server
		through += drain(func(agent *nomadagent.Agent) *nomad.Client {
			usher = startServer(b, agent)
			return usher.client
		})
		usher.Kill()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(alone.Seconds()/float64(b.N), "alone-s")
	b.ReportMetric(through.Seconds()/float64(b.N), "usher-s")
	b.ReportMetric(through.Seconds()/alone.Seconds(), "usher/alone")
}
