//go:build e2e

package nomad

import (
	"fmt"
	"testing"

	"github.com/usher/usher/e2e/nomadagent"
	"github.com/usher/usher/plugins/allocator/conformance"
	plugin "github.com/usher/usher/plugins/nomad"
)

func engine(agent *nomadagent.Agent, more string) conformance.Engine {
	return conformance.Engine{New: plugin.New, Config: fmt.Sprintf("address = %q\n%s", agent.Address, more), Preempts: true, HoldsGangs: true}
}

func TestConformance(t *testing.T) {
	agent := nomadagent.Start(t, withCards(t, newNotes(t)))
	conformance.Run(t, func(t *testing.T) conformance.Engine {
		t.Parallel()
		return engine(agent, "")
	})
}
