package job

import (
	"bufio"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/remote"
	"github.com/usher/usher/internal/cli/batch"
	"github.com/usher/usher/internal/lib/terminal"
)

// batchReport prints a batch's results as they come: IDs or JSON on standard output, the rest on standard error.
type batchReport struct {
	cmd  *cobra.Command
	file string
	bar  *terminal.Progress
	out  *bufio.Writer
	// json is nil unless it is asked for.
	json *console.JSONList
	// printIDs is false where they would flood a terminal, and keepIDs true if the jobs are to be waited for.
	printIDs, keepIDs bool

	began                    time.Time
	total, accepted, refused int
	ids                      []string
	// said holds the remarks so far, each of which is made once.
	said map[string]bool
}

func newBatchReport(cmd *cobra.Command, file string, total int, asJSON, keepIDs bool) *batchReport {
	stdout := cmd.OutOrStdout()
	r := &batchReport{
		cmd: cmd, file: file, bar: terminal.NewProgress(cmd.ErrOrStderr(), "Dispatching", total), out: bufio.NewWriter(stdout),
		printIDs: total <= remote.Screenful || !terminal.Is(stdout), keepIDs: keepIDs, began: time.Now(), total: total, said: map[string]bool{},
	}
	if asJSON {
		r.json = console.NewJSONList(stdout)
		r.out = r.json.Writer
	}
	r.bar.Show(0)
	return r
}

func (r *batchReport) add(results []batch.Result) error {
	r.bar.Hide()
	for _, result := range results {
		if r.json != nil {
			r.json.Add(result)
		}
		if result.Error != "" {
			r.refuse(result)
		} else {
			r.accept(result)
		}
	}
	err := r.out.Flush()
	// JSON's last line has no end yet, and the bar would erase it.
	if r.json == nil || !terminal.Is(r.cmd.OutOrStdout()) {
		r.bar.Show(r.accepted + r.refused)
	}
	return err
}

func (r *batchReport) accept(result batch.Result) {
	r.accepted++
	if r.json == nil && r.printIDs {
		fmt.Fprintln(r.out, terminal.Text(result.DispatchedJobID))
	}
	if r.keepIDs {
		r.ids = append(r.ids, result.DispatchedJobID)
	}
	if result.Warnings != "" && r.isNews(result.Warnings) {
		console.Warn(r.cmd.ErrOrStderr(), fmt.Sprintf("%s: line %d, and perhaps others: %s", r.file, result.Line, result.Warnings))
	}
}

func (r *batchReport) refuse(result batch.Result) {
	stderr := r.cmd.ErrOrStderr()
	if r.refused++; r.refused <= remote.Screenful || !terminal.Is(stderr) {
		console.PrintError(stderr, fmt.Sprintf("%s: line %d: %s", r.file, result.Line, result.Error))
	} else if r.refused == remote.Screenful+1 {
		console.Note(r.cmd, "More jobs are refused. -json lists them all.")
	}
}

func (r *batchReport) waiting(obstacle error) {
	reason := obstacle.Error()
	if remote.IsOutage(obstacle) {
		reason = "the servers are down, or electing a leader"
	}
	if r.isNews(reason) {
		r.bar.Hide()
		console.Note(r.cmd, "Waiting to try again: %s", sentence(reason))
	}
}

func (r *batchReport) isNews(remark string) bool {
	if r.said[remark] || len(r.said) == remote.Screenful {
		return false
	}
	r.said[remark] = true
	return true
}

func (r *batchReport) finish() (err error) {
	r.bar.Hide()
	if r.json != nil {
		err = r.json.End()
	}
	summary := fmt.Sprintf("Dispatched %s of %s in %s", terminal.Number(r.accepted), terminal.Count(r.total, "job"), terminal.Duration(time.Since(r.began)))
	if r.refused > 0 {
		summary += fmt.Sprintf("; %s refused", terminal.Number(r.refused))
	}
	if unanswered := r.total - r.accepted - r.refused; unanswered > 0 {
		summary += fmt.Sprintf("; %s not sent or not answered", terminal.Number(unanswered))
	}
	console.Note(r.cmd, "%s.", summary)
	if r.json == nil && !r.printIDs {
		console.Note(r.cmd, "So many IDs are printed only to a file or a pipe. `usher queue jobs -watch` shows the queue.")
	}
	return err
}
