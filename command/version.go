package command

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/internal/lib/version"
)

func newVersionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Show the version, the commit and the data format",
		Example: "usher version",
		Args:    cmdline.Arguments(),
	}
	asJSON := console.AddJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *asJSON {
			return console.PrintJSON(cmd, map[string]any{"Version": version.Number, "Commit": version.Current.Source(), "Format": version.Format})
		}
		console.Say(cmd, "usher %s\ncommit %s\ndata format %d\n%s %s/%s",
			version.Number, version.Current.Source(), version.Format, runtime.Version(), runtime.GOOS, runtime.GOARCH)
		return nil
	}
	return cmd
}
