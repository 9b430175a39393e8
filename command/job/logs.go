package job

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/command/internal/remote"
	"github.com/usher/usher/internal/lib/terminal"
)

func newLogsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs JOB",
		Short: "Print a task's output",
		Long: `Shows the latest try of the task. A file or a pipe gets the output byte for byte; a terminal gets
escape sequences as text. If log rotation has dropped any of it, standard error says how much.
Output that goes to a file is read from there, so that must be on this machine.`,
		Example: `usher job logs train
usher job logs -f -tail train
usher job logs -stderr -index 17 sweep`,
		Args: cmdline.Arguments("JOB"),
	}
	flags := remote.AddFlags(cmd).WithNamespace(cmd)
	var choice taskChoice
	cmd.Flags().IntVar(&choice.index, "index", 0, "Which of an array's tasks, as the `NUMBER` in its $USHER_INDEX (default: the first)")
	cmd.Flags().StringVar(&choice.group, "group", "", "The group's `NAME`, if the job has several")
	cmd.Flags().StringVar(&choice.task, "task", "", "The task's `NAME`, if the group has several")
	follow := cmd.Flags().Bool("f", false, "Wait for the task to start, and follow its output until it ends, also through a preemption")
	stderr := cmd.Flags().Bool("stderr", false, "Print standard error instead of standard output")
	tail := cmd.Flags().Bool("tail", false, "Print only the last lines")
	lines := cmd.Flags().Int("n", 10, "Like -tail, with this many `LINES`")

	cmd.RunE = flags.RunE(func(client *api.Client, args []string) error {
		if err := cmdline.AtLeast(cmd, 0, "index", "n"); err != nil {
			return err
		}
		found, err := findJob(cmd.Context(), client, args[0])
		if err != nil {
			return err
		}
		if found.Parent || found.Batch != nil {
			return parentError(found)
		}
		job, _, err := client.Nomad().Jobs().Info(found.ID, remote.Reading(cmd.Context()))
		if api.IsNotFound(err) {
			return exit.Advise(fmt.Errorf("job %q has been collected, and its logs with it", found.ID),
				"%s shows what is left.", console.JobCommandLine("explain", found.Namespace, found.ID))
		} else if err != nil {
			return err
		}
		if err := choice.resolve(cmd, job); err != nil {
			return err
		}
		allocation, err := choice.allocation(cmd, client, found.ID, "", *follow)
		if err == nil && *follow {
			allocation, err = choice.passOverSuperseded(cmd, client, found.ID, allocation)
		}
		if err != nil {
			return err
		}
		if allocation == nil {
			return exit.Advise(fmt.Errorf("task %d of job %q has not started, so it has no output", choice.index, found.ID),
				"%s says why.", console.JobCommandLine("explain", found.Namespace, found.ID))
		}
		stream, out := "stdout", terminal.Filter(cmd.OutOrStdout())
		if *stderr {
			stream = "stderr"
		}
		if !*tail && !cmd.Flags().Changed("n") {
			*lines = -1
		}
		name := choice.file(job, stream)
		for offset := int64(0); allocation != nil; *lines = -1 {
			log := taskLog{cmd: cmd, client: client, allocation: allocation.ID, task: choice.task, stream: stream}
			switch {
			case name != "":
				offset, err = log.copyFile(out, name, offset, *lines, *follow)
			case *lines >= 0:
				err = log.tail(out, *lines, *follow)
			default:
				err = log.copy(out, *follow)
			}
			if err != nil || !*follow || !log.notePreemption() {
				return err
			}
			if allocation, err = choice.allocation(cmd, client, found.ID, allocation.ID, true); err != nil {
				return err
			}
		}
		return nil
	})
	return cmd
}
