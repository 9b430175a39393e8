package command

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/terminal"
)

func newJobLogsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs JOB",
		Short: "Print a task's output",
		Long: `Shows the latest try of the task. A file or a pipe gets the output byte for byte; a terminal gets
escape sequences as text.`,
		Example: `usher job logs train
usher job logs -f -tail train
usher job logs -stderr -index 17 sweep`,
		Args: arguments("JOB"),
	}
	flags := addClientFlags(cmd).withNamespace(cmd)
	var choice taskChoice
	cmd.Flags().IntVar(&choice.index, "index", 0, "Which of a count's tasks, as a `NUMBER` from 0")
	cmd.Flags().StringVar(&choice.group, "group", "", "The group's `NAME`, if the job has several")
	cmd.Flags().StringVar(&choice.task, "task", "", "The task's `NAME`, if the group has several")
	follow := cmd.Flags().Bool("f", false, "Wait for the task to start, and follow its output until it ends")
	stderr := cmd.Flags().Bool("stderr", false, "Print standard error instead of standard output")
	tail := cmd.Flags().Bool("tail", false, "Print only the last lines")
	lines := cmd.Flags().Int("n", 10, "Like -tail, with this many `LINES`")

	cmd.RunE = flags.runE(func(client *api.Client, args []string) error {
		if err := atLeast(cmd, 0, "index", "n"); err != nil {
			return err
		}
		found, err := findJob(cmd.Context(), client, args[0])
		if err != nil {
			return err
		}
		if found.Parent {
			return parentError(found)
		}
		job, _, err := client.Nomad().Jobs().Info(found.ID, reading(cmd.Context()))
		if api.IsNotFound(err) {
			return advise(fmt.Errorf("job %q has been collected, and its logs with it", found.ID),
				"%s shows what is left.", jobCommandLine("explain", found.Namespace, found.ID))
		} else if err != nil {
			return err
		}
		if err := choice.resolve(cmd, job); err != nil {
			return err
		}
		allocation, err := choice.allocation(cmd, client, found.ID, "", *follow)
		if err != nil {
			return err
		}
		if allocation == nil {
			return advise(fmt.Errorf("task %d of job %q has not started, so it has no output", choice.index, found.ID),
				"%s says why.", jobCommandLine("explain", found.Namespace, found.ID))
		}
		log := taskLog{client, allocation.ID, choice.task, "stdout"}
		if *stderr {
			log.stream = "stderr"
		}
		out := terminal.Filter(cmd.OutOrStdout())
		if *tail || cmd.Flags().Changed("n") {
			return log.tail(cmd.Context(), out, *lines, *follow)
		}
		if *follow {
			return log.follow(cmd, out)
		}
		return log.copy(cmd.Context(), out, "start", 0, false)
	})
	return cmd
}

// taskChoice picks one task of one index of one group.
type taskChoice struct {
	group, task string
	index       int
}

// resolve fills in the group and the task, if only one can be meant.
func (c *taskChoice) resolve(cmd *cobra.Command, job *nomad.Job) error {
	var all []string
	matches := map[string]taskChoice{}
	for _, group := range job.TaskGroups {
		for _, task := range group.Tasks {
			flags := fmt.Sprintf("-group %s -task %s", shellWord(value(group.Name)), shellWord(task.Name))
			all = append(all, flags)
			// Unless it is named, a helper with a lifecycle yields to the main task.
			named := task.Name == c.task || c.task == "" && task.Lifecycle == nil
			if named && cmp.Or(c.group, value(group.Name)) == value(group.Name) {
				matches[flags] = taskChoice{value(group.Name), task.Name, c.index}
			}
		}
	}
	names := slices.Sorted(maps.Keys(matches))
	if len(names) == 0 {
		return advise(fmt.Errorf("job %q has no such task", *job.ID), "Choose one of:\n  %s", strings.Join(all, "\n  "))
	} else if len(names) > 1 {
		return advise(fmt.Errorf("job %q has several tasks", *job.ID), "Choose one of:\n  %s", strings.Join(names, "\n  "))
	}
	*c = matches[names[0]]
	count := value(job.LookupTaskGroup(c.group).Count)
	if c.index >= count {
		return advise(fmt.Errorf("group %q has a count of %d, so there is no index %d", c.group, count, c.index), "Indexes start at 0.")
	}
	if count > 1 && !cmd.Flags().Changed("index") {
		note(cmd, "This is task 0 of %s; -index picks another.", terminal.Number(count))
	}
	return nil
}

// allocation returns the chosen task's latest try once it has started, or nil if
// that is the one already seen. With wait, it returns nil only when the job has ended.
func (c *taskChoice) allocation(cmd *cobra.Command, client *api.Client, jobID, seen string, wait bool) (*nomad.AllocationListStub, error) {
	ctx, suffix := cmd.Context(), "["+strconv.Itoa(c.index)+"]"
	for after := uint64(0); ; {
		var allocations *api.Page[*nomad.AllocationListStub]
		var took time.Duration
		result, err := persist(cmd, func() (*api.JobResult, error) {
			result, err := client.Result(ctx, jobID, after)
			if err == nil {
				began := time.Now()
				allocations, err = listAllocations(ctx, client, jobID, api.ListOptions{Filter: fmt.Sprintf("Name contains %q", suffix)})
				took = time.Since(began)
			}
			return result, err
		})
		if err != nil {
			return nil, err
		}
		var latest *nomad.AllocationListStub
		for _, a := range allocations.Entries {
			if a.TaskGroup == c.group && strings.HasSuffix(a.Name, suffix) && (latest == nil || a.CreateIndex > latest.CreateIndex) {
				latest = a
			}
		}
		if latest != nil && latest.ID != seen && latest.ClientStatus != nomad.AllocClientStatusPending {
			return latest, nil
		}
		if !wait || result.Outcome != "" {
			return nil, nil
		}
		if after == 0 && latest == nil && terminal.Is(cmd.ErrOrStderr()) {
			defer noteIfSlow(cmd, client, jobID).Stop()
		}
		after = result.Index
		// A job with a large count changes all the time, and searching its allocations costs the server.
		time.Sleep(min(4*took, 5*time.Second))
	}
}
