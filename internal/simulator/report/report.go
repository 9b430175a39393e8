// Package report sets replays of one workload side by side: as text, JSON, CSV
// and a page of charts.
package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/usher/usher/internal/lib/terminal"
	"github.com/usher/usher/internal/simulator/metrics"
	"github.com/usher/usher/internal/simulator/replay"
	"github.com/usher/usher/internal/simulator/trace"
	"github.com/usher/usher/state"
)

// Comparison is a workload's replays.
type Comparison struct {
	// Trace names the log.
	Trace    string
	Workload *replay.Workload
	Baseline Run
	// Configs must not be empty.
	Configs []Run
}

// Run is one replay.
type Run struct {
	Name string `json:"name"`
	metrics.Summary
	// Levels goes by its own queue's tree.
	Levels       []metrics.Level    `json:"levels,omitempty"`
	Expectations metrics.Accuracy   `json:"expected_run_times"`
	Warnings     []string           `json:"warnings,omitempty"`
	Queue        *state.QueueConfig `json:"-"`
	Outcomes     []replay.Outcome   `json:"-"`
}

// NewRun measures a replay.
func NewRun(name string, workload *replay.Workload, queue *state.QueueConfig, result *replay.Result) Run {
	return Run{
		name, metrics.Summarize(workload, result.Outcomes, 0), metrics.Levels(workload, queue, result.Outcomes),
		metrics.AccuracyOf(result.Outcomes), result.Warnings, queue, result.Outcomes,
	}
}

// runs returns the baseline and then the configs.
func (c *Comparison) runs() []Run { return append([]Run{c.Baseline}, c.Configs...) }

// JSON returns what to encode. Its top level has the figures of the first config.
func (c *Comparison) JSON() any {
	return struct {
		metrics.Stats
		Format   trace.Format   `json:"format"`
		Cluster  replay.Cluster `json:"cluster"`
		LeftOut  map[string]int `json:"left_out"`
		Warnings []string       `json:"warnings,omitempty"`
		Configs  []Run          `json:"configs"`
		Baseline Run            `json:"baseline"`
	}{c.Configs[0].Stats, c.Workload.Format, c.Workload.Cluster, c.Workload.LeftOut, c.Workload.Warnings, c.Configs, c.Baseline}
}

// Describe says in a sentence or two what a replay is of.
func Describe(w *replay.Workload) string {
	present := map[int32]bool{}
	for i := range w.Jobs {
		present[w.Jobs[i].Tenant] = true
	}
	text := fmt.Sprintf("%s of %s, submitted over %s, on %s.", terminal.Count(len(w.Jobs), "job"), terminal.Count(len(present), "tenant"),
		Seconds(float64(w.Jobs[len(w.Jobs)-1].Submit-w.Jobs[0].Submit)/1000), describeCluster(w.Cluster))
	if len(w.LeftOut) > 0 {
		text += fmt.Sprintf(" Rows left out (%s).", trace.Reasons(w.LeftOut))
	}
	return text
}

func describeCluster(c replay.Cluster) string {
	text := terminal.Count(c.CPUMHz/trace.ProcessorMHz, "processor")
	if c.Nodes > 1 || c.MemoryMB > 0 || c.CPUMHz%trace.ProcessorMHz != 0 {
		text = fmt.Sprintf("%s of %s MHz", terminal.Count(c.Nodes, "node"), terminal.Number(c.CPUMHz))
	}
	switch memory, gpus := terminal.Number(c.MemoryMB)+" MB", terminal.Count(c.GPUs, "GPU"); {
	case c.MemoryMB > 0 && c.GPUs > 0:
		return text + ", " + memory + " and " + gpus
	case c.MemoryMB > 0:
		return text + " and " + memory
	case c.GPUs > 0:
		return text + " and " + gpus
	}
	return text
}

// usedHeads names the columns of usedCells.
func (c *Comparison) usedHeads() (heads []string) {
	for _, r := range metrics.Bounded(c.Workload.Cluster) {
		heads = append(heads, strings.ToUpper(r.String()[:1])+r.String()[1:]+" used")
	}
	if len(heads) == 1 {
		return []string{"Utilization"}
	}
	return heads
}

// usedCells returns the utilization of each resource that the cluster bounds.
func (c *Comparison) usedCells(s metrics.Stats) (cells []string) {
	for _, r := range metrics.Bounded(c.Workload.Cluster) {
		cells = append(cells, percent(s.Used(r)))
	}
	return cells
}

// Seconds words a wait.
func Seconds(s float64) string {
	const longest = 9e9 // About as much as a time.Duration holds.
	return terminal.Duration(time.Duration(min(s, longest) * float64(time.Second)))
}

func slowdown(s float64) string { return fmt.Sprintf("%.2f", s) }

func percent(part float64) string { return fmt.Sprintf("%.1f%%", 100*part) }
