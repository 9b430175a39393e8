package command

import (
	"github.com/spf13/cobra"
)

func newJobCommand() *cobra.Command {
	return group("job", "Submit, inspect and control jobs",
		newJobRunCommand(),
		newJobStatusCommand(),
		newJobExplainCommand(),
		newJobLogsCommand(),
		newJobValidateCommand(),
		newJobWaitCommand(),
		newJobStopCommand(),
		newJobDispatchCommand(),
		newJobHoldCommand(),
		newJobReleaseCommand(),
		newJobPriorityCommand(),
		group("periodic", "Control periodic jobs", newJobPeriodicForceCommand()),
	)

}
