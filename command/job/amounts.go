package job

import (
	"fmt"
	"strings"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/internal/lib/terminal"
)

const maxRequestsShown = 5

// addAmounts says what a job asks for, and what it holds now.
func addAmounts(facts *terminal.Table, e *api.Explanation) {
	var label any = "Requested"
	for i, request := range e.Requests {
		text := describeRequest(request) + " for each allocation"
		if i == maxRequestsShown {
			facts.Row(label, fmt.Sprintf("and %s, which -json lists", terminal.Count(len(e.Requests)-i, "other group")))
			break
		} else if len(e.Requests) > 1 {
			text += " of " + request.Group
		}
		facts.Row(label, text)
		label = terminal.Faint.Of("")
	}
	if r := e.Record; r != nil {
		facts.Row("Requested", console.Amounts(api.Resources{Cores: r.Cores, MemoryMB: r.MemoryMB, GPUs: r.GPUs}, r.Named)+" in all")
	}
	if held := e.Holding; held != nil {
		facts.Row("Holds", console.Amounts(held.Resources, held.Pooled)+" in "+terminal.Count(held.Allocations, "allocation"))
		if len(held.Devices) > 0 {
			facts.Row("Devices", console.Grants(held.Devices))
		}
	}
}

// describeRequest leaves MHz as they were asked for: how many cores they are depends on the node.
func describeRequest(r api.Request) string {
	var parts []string
	if r.CPU > 0 {
		parts = append(parts, terminal.Number(r.CPU)+" MHz")
	}
	parts = append(parts, console.Amounts(api.Resources{Cores: float64(r.Cores), MemoryMB: r.MemoryMB}, nil))
	for _, d := range r.Devices {
		text := console.Named(d.Name, d.Count)
		if len(d.Constraints) > 0 {
			text += " (" + strings.Join(d.Constraints, ", ") + ")"
		}
		parts = append(parts, text)
	}
	if len(r.Pooled) > 0 {
		parts = append(parts, console.Amounts(api.Resources{}, r.Pooled))
	}
	return strings.Join(parts, ", ")
}
