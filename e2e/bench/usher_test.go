//go:build e2e && linux

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/usher/usher/e2e/nomadagent"
	"github.com/usher/usher/internal/testkit/testbinary"
)

// usherConfig tunes nothing: it ranks by all three weights, on a node like Nomad's.
const usherConfig = `queue "default" {
  tenant_by = "meta.team"
  allocator "local" {
    cpu    = %d
    memory = %d
  }
  weight "age" {
    weight  = 10
    max_age = "24h"
  }
  weight "usage" { weight = 10 }
  weight "size" {
    weight   = 10
    max_size = 64000
  }
}
`

type usher struct{ jobAPI }

func usherVersion(t testing.TB) string { return firstLine(testbinary.Run(t, "version").Stdout) }

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

func startUsher(t testing.TB, _ string) runner {
	agent := testbinary.StartAgent(t, fmt.Sprintf(usherConfig, nomadagent.CPU, nomadagent.Memory))
	agent.WaitFor("allocator ready")
	return usher{jobAPI{t, strings.TrimPrefix(agent.Address(), "http://"), agent.PID()}}
}

func (u usher) settle() { fetch[any](u.t, u.address, "/v1/queue/jobs?per_page=1") }

func (u usher) submitInBulk(jobs int) time.Duration {
	const batch, clients = 5000, 2 // With two, one batch is decoded while the other commits.
	u.registerParent(manySlots, "/bin/true")
	var requests [][]byte
	for first := 0; first < jobs; first += batch {
		children := make([]object, min(batch, jobs-first))
		for i := range children {
			children[i] = child(first + i)
		}
		requests = append(requests, encodeRequest(u.t, "PUT /v1/job/"+parentID+"/dispatch/batch", object{"Jobs": children}))
	}
	return send(u.t, u.address, requests, clients)
}
