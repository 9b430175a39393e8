// Package job is `usher job`, and `usher run` and `usher submit`, which make
// an ad hoc job of a command line or a script.
package job

import (
	"github.com/spf13/cobra"

	"github.com/usher/usher/command/internal/cmdline"
)

func NewCommand() *cobra.Command {
	return cmdline.Group("job", "Submit, inspect and control jobs",
		newJobRunCommand(),
		newStatusCommand(),
		newExplainCommand(),
		newLogsCommand(),
		newValidateCommand(),
		newWaitCommand(),
		newStopCommand(),
		newRetryCommand(),
		newUpdateCommand(),
		newDispatchCommand(),
		newHoldCommand(),
		newReleaseCommand(),
		newPriorityCommand(),
		newExpediteCommand(),
		newCheckCommand(),
		cmdline.Group("periodic", "Control periodic jobs", newPeriodicForceCommand()),
	)

}
