package job

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/remote"
)

func newUpdateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "update JOB...",
		Short: "Change a job's time limit, priority, throttle or size",
		Long: `Nothing runs again. A longer limit must be within the queue's max_time_limit and, unless an admin asks,
must not delay a job for which the room is reserved. The size can change only while nothing of the group
runs, and a job that grows loses its age. A job that has failed can be updated before a retry.`,
		Example: `usher job update -time-limit 8h train
usher job update -throttle 50 sweep
usher job update -memory 16G sweep && usher job retry sweep`,
		Args: cmdline.Arguments("JOB..."),
	}
	var (
		update api.JobUpdate
		limit  cmdline.DurationFlag
		cpu    megahertzFlag
	)
	flags := cmd.Flags()
	flags.StringVar(&update.Group, "group", "", "Change only the group `NAME`")
	flags.Var(&limit, "time-limit", "Stop a task after this `DURATION` in all, counted from its start")
	flags.IntVar(&update.Priority, "priority", 0, "The base priority, a `NUMBER` from 1 to 100")
	throttle := flags.Int("throttle", 0, "Let at most `N` tasks, or children of a parent, run at once; 0 lifts the bound")
	flags.Var(&cpu, "cpu", "CPU for each task, in `MHZ`")
	flags.IntVar(&update.Cores, "cores", 0, "`N` whole cores for each task, in place of -cpu")
	flags.Var((*cmdline.MegabytesFlag)(&update.MemoryMB), "memory", "Memory for each task: `MB`, or a size such as 4G")
	gpus := flags.Int("gpus", 0, "`N` GPUs for each task")

	cmd.RunE = remote.AddFlags(cmd).WithNamespace(cmd).RunE(func(client *api.Client, args []string) error {
		err := cmp.Or(cmdline.AtLeast(cmd, 1, "priority", "cores"), cmdline.AtLeast(cmd, 0, "throttle", "gpus"), cmdline.Exclusive(cmd, "cpu", "cores"), cmdline.NotEmpty(cmd, "group"))
		if err != nil {
			return err
		}
		if update.TimeLimit, update.CPU = time.Duration(limit), cpu.mhz; flags.Changed("throttle") {
			update.Throttle = throttle
		}
		if flags.Changed("gpus") {
			update.GPUs = gpus
		}
		return forEachJob(cmd, args, func(id string) error {
			changed, err := client.Update(cmd.Context(), id, update)
			if err == nil {
				console.WarnEach(cmd, changed.Warnings)
				console.Say(cmd, "Updated %s.", id)
			}
			return err
		})
	})
	return cmd
}
