//go:build e2e && linux

package bench

import (
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/tabwriter"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// row is a line of the report.
type row struct {
	name, title, unit string
	// targets are how many times better than each peer usher is to be.
	targets map[string]float64
}

var rows = []row{
	{"submit", "Submit to a full cluster, 64 clients", "jobs/s", map[string]float64{"nomad": 15}},
	{"bulk", "The same in bulk", "jobs/s", map[string]float64{"nomad": 50}},
	{"single", "The same, one client", "jobs/s", map[string]float64{"nomad": 3}},
	{"run", "Run /bin/true through 10 slots", "jobs/s", map[string]float64{"nomad": 30, "slurm": 3}},
	{"array", "The same, as the tasks of one job", "tasks/s", map[string]float64{"hyperqueue": 3, "xargs": 0.8}},
	{"idle", "A slot's idle time between two jobs", "ms", map[string]float64{"nomad": 100}},
	{"memory", "Resident memory per waiting job, at rest", "KB", map[string]float64{"nomad": 25}},
	{"flooded", "The same, straight after the flood", "KB", nil},
	{"equal", "At rest, usher with as few jobs as Nomad", "KB", map[string]float64{"nomad": 25}},
	{"raft-1", "Raft commits on usher's log, one caller", "/s", nil},
	{"raft-64", "Raft commits on usher's log, 64 callers", "/s", nil},
	{"bolt-1", "Raft commits on bolt, as in Nomad, one caller", "/s", nil},
	{"bolt-64", "Raft commits on bolt, 64 callers", "/s", nil},
	{"http-1", "HTTP round trips, one client", "/s", nil},
	{"http-64", "HTTP round trips, 64 clients", "/s", nil},
	{"spawn", "Spawn /bin/true, 10 at a time", "/s", nil},
	{"respawn", "Idle time between two jobs in a loop", "ms", nil},
}

type cell struct{ row, system string }

type results struct {
	plan
	versions []string
	samples  map[cell][]float64
}

func (r *results) print(out io.Writer) {
	fmt.Fprintf(out, "\n%s\n%s\nMedians of %d rounds, with the lowest and the highest.\n\n", hardware(), strings.Join(r.versions, "; "), r.rounds)
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	for _, columns := range [][]string{r.systems, {bare}} {
		heading := "Work\t\t" + strings.Join(columns, "\t") + "\n"
		for _, row := range rows {
			if len(columns) == 0 || r.samples[cell{row.name, columns[0]}] == nil {
				continue
			}
			fmt.Fprintf(table, "%s%s\t%s", heading, row.title, row.unit)
			heading = ""
			for _, system := range columns {
				fmt.Fprintf(table, "\t%s", r.describe(row, system))
			}
			fmt.Fprintln(table)
		}
		if heading == "" {
			fmt.Fprintln(table)
		}
	}
	for _, row := range rows {
		for _, peer := range systemNames[1:] {
			if verdict := r.compare(row, peer); verdict != "" {
				fmt.Fprintf(table, "%s\t%s\n", row.title, verdict)
			}
		}
	}
	table.Flush()
	if r.samples[cell{"bulk", "slurm"}] != nil {
		fmt.Fprintln(out, "\nSlurm's bulk is a job array: one record, whose jobs differ only by their index.")
	}
}

// describe gives the number of jobs too, since the systems' differ.
func (r *results) describe(row row, system string) string {
	samples := r.samples[cell{row.name, system}]
	if samples == nil {
		return ""
	}
	text := fmt.Sprintf("%s (%s to %s)", figure(median(samples)), figure(slices.Min(samples)), figure(slices.Max(samples)))
	if at := slices.IndexFunc(workloads, func(w workload) bool { return w.name == row.name }); at >= 0 {
		text += fmt.Sprintf(", %d jobs", workloads[at].jobsFor(system, r.jobs))
	}
	return text
}

// nomadKB is the scale benchmark's baseline, or 0.
func (r *results) nomadKB() float64 {
	if samples := r.samples[cell{"memory", "nomad"}]; samples != nil {
		return median(samples)
	}
	return 0
}

// compare is empty unless both usher and the peer were measured.
func (r *results) compare(row row, peer string) string {
	ours, theirs := r.samples[cell{row.name, "usher"}], r.samples[cell{row.name, peer}]
	if row.name == "equal" && peer == "nomad" {
		theirs = r.samples[cell{"memory", peer}]
	}
	if ours == nil || theirs == nil {
		return ""
	}
	// A peer with no quicker way for many jobs is judged by its best way for one.
	if singly := r.samples[cell{"submit", peer}]; row.name == "bulk" && singly != nil && median(singly) > median(theirs) {
		theirs = singly
	}
	lead, form := median(ours)/median(theirs), "%s times"
	if !strings.HasSuffix(row.unit, "/s") {
		lead, form = 1/lead, "1/%s"
	}
	verdict := fmt.Sprintf("against %s\t"+form, peer, figure(lead))
	if lead < 1 && form == "1/%s" {
		verdict = fmt.Sprintf("against %s\t%s times as much", peer, figure(1/lead))
	}
	switch target, ok := row.targets[peer]; {
	case !ok:
		return verdict + "\t\t"
	case lead >= target:
		return fmt.Sprintf("%s\ttarget "+form+"\tmet", verdict, fmt.Sprint(target))
	default:
		return fmt.Sprintf("%s\ttarget "+form+"\tMISSED", verdict, fmt.Sprint(target))
	}
}

// figure gives at least three digits.
func figure(value float64) string {
	decimals := 0
	if value != 0 {
		decimals = max(2-int(math.Floor(math.Log10(math.Abs(value)))), 0)
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}

func hardware() string {
	processor := runtime.GOARCH
	cpuinfo, _ := os.ReadFile("/proc/cpuinfo")
	if match := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(cpuinfo); match != nil {
		processor = string(match[1])
	}
	var system unix.Sysinfo_t
	var kernel unix.Utsname
	var disk unix.Statfs_t
	_, _, _ = unix.Sysinfo(&system), unix.Uname(&kernel), unix.Statfs(os.TempDir(), &disk)
	text := fmt.Sprintf("%d cores of %s, %.0f GB, Linux %s, data in %s", runtime.NumCPU(), processor,
		float64(system.Totalram)*float64(system.Unit)/(1<<30), unix.ByteSliceToString(kernel.Release[:]), os.TempDir())
	if disk.Type == unix.TMPFS_MAGIC {
		text += ", WHICH IS MEMORY: point TMPDIR at a disk, or syncs cost nothing"
	}
	return text
}

func TestVerdicts(t *testing.T) {
	r := results{samples: map[cell][]float64{
		{"run", "usher"}: {900, 100, 300}, {"run", "nomad"}: {10}, {"run", "slurm"}: {101},
		{"idle", "usher"}: {10, 30}, {"idle", "nomad"}: {1000},
	}}
	run, idle := rows[3], rows[5]
	require.Equal(t, "against nomad\t30.0 times\ttarget 30 times\tmet", r.compare(run, "nomad"))
	require.Equal(t, "against slurm\t2.97 times\ttarget 3 times\tMISSED", r.compare(run, "slurm"))
	require.Equal(t, "against nomad\t1/50.0\ttarget 1/100\tMISSED", r.compare(idle, "nomad"))
	require.Empty(t, r.compare(idle, "slurm"))

	r.samples = map[cell][]float64{{"bulk", "usher"}: {6000}, {"bulk", "nomad"}: {100}, {"submit", "nomad"}: {200}}
	require.Equal(t, "against nomad\t30.0 times\ttarget 50 times\tMISSED", r.compare(rows[1], "nomad"))
	require.Zero(t, r.nomadKB())

	r.samples = map[cell][]float64{{"memory", "usher"}: {2}, {"equal", "usher"}: {5}, {"memory", "nomad"}: {50}}
	memory, equal := rows[6], rows[8]
	require.Equal(t, "against nomad\t1/25.0\ttarget 1/25\tmet", r.compare(memory, "nomad"))
	require.Equal(t, "against nomad\t1/10.0\ttarget 1/25\tMISSED", r.compare(equal, "nomad"))
	require.Equal(t, "50.0 (50.0 to 50.0), 6000 jobs", r.describe(memory, "nomad"))
	require.Empty(t, r.describe(equal, "nomad"))
	require.EqualValues(t, 50, r.nomadKB())
}
