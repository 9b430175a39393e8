//go:build e2e

package scale

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"
)

// unit is the format of a figure.
type unit string

const (
	perSecond    unit = "%.0f/s"
	seconds      unit = "%.1f s"
	milliseconds unit = "%.2f ms"
	kilobytes    unit = "%.2f KB"
	megabytes    unit = "%.0f MB"
	percent      unit = "%.2f%%"
	count        unit = "%.0f"
)

type figure struct {
	name            string
	unit            unit
	value, baseline float64
	// against names the baseline, if there is one, and target is empty for a figure that has none.
	against, target string
	met             bool
}

type figures []figure

func (r *run) add(f figure) {
	r.figures = append(r.figures, f)
	r.say("%s: "+string(f.unit), f.name, f.value)
}

func (r *run) atMost(times float64, f figure) {
	f.target, f.met = fmt.Sprintf("at most %.3g times", times), f.value <= times*f.baseline
	r.add(f)
}

func (r *run) atLeast(times float64, f figure) {
	f.target, f.met = fmt.Sprintf("at least %.3g times", times), f.value >= times*f.baseline
	r.add(f)
}

func (r *run) upTo(limit float64, f figure) {
	f.target, f.met = fmt.Sprintf("at most "+string(f.unit), limit), f.value <= limit
	r.add(f)
}

func (r *run) say(format string, args ...any) {
	fmt.Printf("%4.0f s  %s\n", time.Since(r.began).Seconds(), fmt.Sprintf(format, args...))
}

func (all figures) print(to io.Writer) {
	table := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintln(table, "\nFIGURE\tMEASURED\tBASELINE\tRATIO\tTARGET\t")
	for _, f := range all {
		var baseline, ratio, verdict string
		if f.against != "" {
			baseline, ratio = fmt.Sprintf(string(f.unit)+" %s", f.baseline, f.against), fmt.Sprintf("%.3g", f.value/f.baseline)
		}
		if f.met {
			verdict = "met"
		} else if f.target != "" {
			verdict = "MISSED"
		}
		fmt.Fprintf(table, "%s\t"+string(f.unit)+"\t%s\t%s\t%s\t%s\n", f.name, f.value, baseline, ratio, f.target, verdict)
	}
}

func timed(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}

func rate(jobs int, took time.Duration) float64 { return float64(jobs) / took.Seconds() }

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func inMilliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
