// Package yarnreplay is "usher yarnsim replay": it shows, heartbeat by heartbeat,
// how clients of YARN come to be granted more containers than they want.
package yarnreplay

import (
	"io"
	"slices"

	"github.com/usher/usher/internal/lib/terminal"
	"github.com/usher/usher/plugins/yarnsim"
)

// Clients tells the reader what each column stands for.
const Clients = `every-heartbeat  states how many it still lacks in every heartbeat
blocking-launch  does the same, and subtracts a container only after the last launch
hadoop           states the count when it has changed, and launches in the background
usher            asks once, with the code that runs in production`

// Scenario is a case to replay.
type Scenario = yarnsim.Scenario

// Comparison is how every client fared in each of some scenarios.
type Comparison struct {
	scenarios []Scenario
	results   [][]yarnsim.Result
}

// Compare replays the scenarios or, given none, the built-in traces.
func Compare(scenarios ...Scenario) (*Comparison, error) {
	if len(scenarios) == 0 {
		scenarios = yarnsim.Traces()
	}
	c := &Comparison{scenarios: scenarios}
	for _, scenario := range scenarios {
		results, err := yarnsim.Replay(scenario)
		if err != nil {
			return nil, err
		}
		c.results = append(c.results, results)
	}
	return c, nil
}

// JSON returns what to encode.
func (c *Comparison) JSON() any { return slices.Concat(c.results...) }

// Print prints a table for each scenario, and then the key.
func (c *Comparison) Print(w io.Writer) error {
	for i, scenario := range c.scenarios {
		terminal.Printf(w, "Scenario %s: %s\n\n", scenario.Name, scenario.String())
		if err := tableOf(c.results[i]).Print(w); err != nil {
			return err
		}
		terminal.Printf(w, "\n")
	}
	terminal.Printf(w, "Each cell is asked/granted, with - where no count was sent, and (+N) for the excess.\n\n"+Clients+"\n")
	return nil
}
