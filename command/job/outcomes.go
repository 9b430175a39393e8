package job

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/internal/jobspec"
	"github.com/usher/usher/internal/lib/terminal"
)

// tasksOf returns 0 for nil.
func tasksOf(o *api.Outcomes) (count int) {
	for i := 0; o != nil && i < len(o.Groups); i++ {
		count += o.Groups[i].Count
	}
	return count
}

func isPipeline(o *api.Outcomes) bool {
	return o != nil && slices.ContainsFunc(o.Groups, func(g api.GroupOutcomes) bool { return describeAfter(g) != "" })
}

func describeAfter(g api.GroupOutcomes) string {
	names := slices.Clone(g.After)
	for _, name := range g.AfterAny {
		names = append(names, name+" (any end)")
	}
	for _, name := range g.AfterFailure {
		names = append(names, name+" (failure)")
	}
	return strings.Join(names, ", ")
}

// describeCounts counts each index by its latest try, as in "193 of 200 succeeded, 7 failed".
func describeCounts(groups ...api.GroupOutcomes) string {
	var total, succeeded int
	counts := map[string]int{}
	for _, g := range groups {
		if g.State == "not-needed" && len(groups) > 1 {
			continue
		}
		total, succeeded = total+g.Count, succeeded+g.Succeeded
		counts["running"], counts["waiting"], counts["not run"] = counts["running"]+g.Running, counts["waiting"]+g.Waiting, counts["not run"]+g.NotRun
		for _, f := range g.Failures {
			counts[strings.ReplaceAll(string(f.Outcome), "-", " ")] += f.Count
		}
	}
	text := fmt.Sprintf("%s of %s succeeded", terminal.Number(succeeded), terminal.Number(total))
	for _, word := range []string{"failed", "timed out", "stopped", "running", "waiting", "not run"} {
		if counts[word] > 0 {
			text += ", " + terminal.Number(counts[word]) + " " + word
		}
	}
	return text
}

func stageTable(o *api.Outcomes) *terminal.Table {
	table := terminal.NewTable("STAGE", "STATE", "TASKS", "AFTER")
	unlisted := map[string]api.GroupOutcomes{}
	for _, g := range o.Groups {
		unlisted[g.Name] = g
	}
	// A stage comes after those that it follows.
	var list func(name string)
	list = func(name string) {
		if g, found := unlisted[name]; found {
			delete(unlisted, name)
			for _, earlier := range slices.Concat(g.After, g.AfterAny, g.AfterFailure) {
				list(earlier)
			}
			table.Row(g.Name, console.StatusStyle(g.State).Of(g.State), describeCounts(g), describeAfter(g))
		}
	}
	for _, g := range o.Groups {
		list(g.Name)
	}
	return table
}

// failureTable returns nil if every index is well.
func failureTable(o *api.Outcomes) (table *terminal.Table) {
	for _, g := range o.Groups {
		for _, f := range g.Failures {
			indices := briefIndices(f)
			if len(o.Groups) > 1 {
				indices = g.Name + "[" + indices + "]"
			}
			if table == nil {
				table = terminal.NewTable("INDICES", ">COUNT", "OUTCOME", "WHY")
			}
			why := f.Message
			if f.ExitCode != 0 {
				why = cmp.Or(why, fmt.Sprint("exit code ", f.ExitCode))
			}
			table.Row(indices, f.Count, console.StatusStyle(string(f.Outcome)).Of(f.Outcome), why)
		}
	}
	return table
}

const maxRangesShown = 12

func briefIndices(f api.IndexFailure) string {
	list, _ := jobspec.ParseIndices(f.Indices) // The server wrote it.
	list = list[:min(len(list), maxRangesShown)]
	if more := f.Count - list.Len(); more > 0 {
		return fmt.Sprintf("%s and %s more", list, terminal.Number(more))
	}
	return list.String()
}

// noteOutcomes follows the line about a job's end. It says nothing of a single task, or of a job that is gone.
func noteOutcomes(cmd *cobra.Command, client *api.Client, job *api.JobResult) {
	o, err := client.Outcomes(cmd.Context(), job.ID, false)
	if err != nil || tasksOf(o) < 2 || job.Outcome == api.Skipped {
		return
	}
	console.Note(cmd, "%s.", describeCounts(o.Groups...))
	if table := failureTable(o); table != nil {
		_ = table.Print(cmd.ErrOrStderr()) // It is a remark.
		noteRetry(cmd, job)
	}
}

func noteRetry(cmd *cobra.Command, job *api.JobResult) {
	console.Note(cmd, "%s runs again only what did not succeed.", console.JobCommandLine("retry", job.Namespace, job.ID))
}
