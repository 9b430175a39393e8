package plugin

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/internal/cli/plugintest"
)

func newTestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test FILE",
		Short: "Check a weight plugin with no server, and show its curves",
		Example: `usher plugin test ./usher-weight-urgent
usher plugin test ./usher-weight-urgent -config usher.hcl -job report.nomad.hcl`,
		Args: cmdline.Arguments("FILE"),
	}
	var options plugintest.Options
	cmd.Flags().StringVar(&options.ConfigFile, "config", "", "A config `FILE` whose queue has the plugin's weight block")
	cmd.Flags().StringVar(&options.Weight, "weight", "", "The `NAME` of that block (default: the first that uses the plugin)")
	cmd.Flags().StringArrayVar(&options.JobFiles, "job", nil, "A jobspec `FILE` to score instead of the samples; may be repeated")
	asJSON := console.AddJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if options.Weight != "" && options.ConfigFile == "" {
			return exit.Usagef("-weight needs -config")
		}
		ctx, stop := cmdline.Interruptible(cmd)
		defer stop()
		options.Path, options.Log = args[0], cmd.ErrOrStderr()
		report, err := plugintest.Run(ctx, options)
		switch {
		case errors.Is(err, plugintest.ErrNoWeight):
			return exit.Advise(err, "Add its block, or name another with -weight.")
		case err != nil:
		case *asJSON:
			err = console.PrintJSON(cmd, report)
		default:
			err = report.Print(cmd.OutOrStdout())
		}
		if err != nil || report.FailedCheck() == "" {
			return err
		}
		if report.FailedCheck() == "config" && options.ConfigFile == "" {
			console.Note(cmd, "To give it settings, pass -config a file whose queue has its weight block.")
		}
		return exit.Code(1)
	}
	return cmd
}
