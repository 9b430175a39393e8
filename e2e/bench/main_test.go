//go:build e2e && linux

// Package bench measures usher beside Nomad, Slurm, HyperQueue and xargs, one after another on this machine:
//
//	go test -tags e2e ./e2e/bench -run '^$' -bench Peers -benchtime 1x -rows run,idle -systems usher,nomad -rounds 5
//
// Each round of each workload gets a new server, and checks that the work was done.
package bench

import (
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

var (
	rowsFlag    = flag.String("rows", "", "the `workloads` to run, of submit, bulk, single, run, array, idle, memory, equal and floors; by default all")
	systemsFlag = flag.String("systems", "", "the `systems` to run, of usher, nomad, slurm, hyperqueue and xargs; by default all that can run here")
	roundsFlag  = flag.Int("rounds", 3, "how often to measure each")
	jobsFlag    = flag.Int("jobs", 0, "the jobs in a round; by default each workload has a number for each system")
	nomadFlag   = flag.String("nomad-config", "", "`HCL` to lay over Nomad's settings")
	nomadGCFlag = flag.String("nomad-gogc", "400", "Nomad's `GOGC` for all but the memory workload; Go's default is 100")
	slurmFlag   = flag.String("slurm-config", "", "`settings` to lay over Slurm's, with spaces between them")
	pythonFlag  = flag.String("python", "python3", "the `interpreter` that has the package hyperqueue")
	nomadKBFlag = flag.String("nomad-kb-file", "", "a `file` to write Nomad's KB for each waiting job to, or 0 if that is not measured")
)

func TestMain(m *testing.M) { testbinary.Main(m) }

// plan is what one run measures.
type plan struct {
	rows, systems []string
	rounds, jobs  int
}

func workloadNames() []string {
	names := []string{floorsRow}
	for _, w := range workloads {
		names = append(names, w.name)
	}
	return names
}

func BenchmarkPeers(b *testing.B) {
	p := plan{rows: choose(b, *rowsFlag, workloadNames()), rounds: *roundsFlag, jobs: *jobsFlag}
	require.Positive(b, p.rounds, "-rounds")
	for _, name := range choose(b, *systemsFlag, systemNames) {
		if err := systems[name].usable(); err != nil {
			require.Empty(b, *systemsFlag, "%s cannot run here: %v", name, err)
			fmt.Printf("Leaving out %s: %v\n", name, err)
			continue
		}
		p.systems = append(p.systems, name)
	}
	for b.Loop() {
		r := p.measure(b, os.Stdout)
		r.print(os.Stdout)
		if *nomadKBFlag != "" {
			require.NoError(b, os.WriteFile(*nomadKBFlag, fmt.Appendln(nil, r.nomadKB()), 0o644))
		}
	}
}

func choose(t testing.TB, list string, known []string) []string {
	if list == "" {
		return known
	}
	chosen := strings.Split(list, ",")
	for _, name := range chosen {
		require.Contains(t, known, name)
	}
	return chosen
}

// measure lets the systems take turns, so that all meet the machine in much the same state.
func (p plan) measure(t testing.TB, progress io.Writer) *results {
	r := &results{plan: p, samples: map[cell][]float64{}}
	for _, name := range p.systems {
		r.versions = append(r.versions, systems[name].version(t))
	}
	note := func(round int, name string, figures map[string]float64, remark string) {
		for _, row := range rows {
			if value, ok := figures[row.name]; ok {
				r.samples[cell{row.name, name}] = append(r.samples[cell{row.name, name}], value)
				fmt.Fprintf(progress, "round %d  %-8s %-10s %8s %-8s %s\n", round, row.name, name, figure(value), row.unit, remark)
			}
		}
	}
	for round := 1; round <= p.rounds; round++ {
		if slices.Contains(p.rows, floorsRow) {
			within(t, func(t testing.TB) { note(round, bare, measureFloors(t, p.jobs), "") })
		}
		for _, w := range workloads {
			if !slices.Contains(p.rows, w.name) {
				continue
			}
			for _, name := range p.systems {
				if w.jobs[name] == 0 {
					continue
				}
				within(t, func(t testing.TB) {
					s, jobs := systems[name].start(t, w.name), w.jobsFor(name, p.jobs)
					before := usageOf(s.pids())
					figures := w.measure(t, s, jobs)
					remark := fmt.Sprint(jobs, " jobs")
					if s.pids() != nil {
						remark += "; CPU for each, checks included: " + usageOf(s.pids()).since(before, jobs)
					}
					note(round, name, figures, remark)
				})
			}
		}
	}
	return r
}

func TestEveryRowIsMeasured(t *testing.T) {
	p := plan{rows: workloadNames(), systems: []string{"usher"}, rounds: 1, jobs: 12}
	r := p.measure(t, io.Discard)
	var table strings.Builder
	r.print(&table)
	for _, row := range rows {
		require.Len(t, slices.Concat(r.samples[cell{row.name, "usher"}], r.samples[cell{row.name, bare}]), 1, row.name)
		require.Contains(t, table.String(), row.title)
	}
}
