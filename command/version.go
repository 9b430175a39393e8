package command

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/lib/version"
)

func newVersionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Show the version, the commit and the data format",
		Example: "usher version",
		Args:    arguments(),
	}
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *asJSON {
			return printJSON(cmd, map[string]any{"Version": version.Number, "Commit": version.Current.Source(), "Format": version.Format})
		}
		say(cmd, "usher %s\ncommit %s\ndata format %d\n%s %s/%s",
			version.Number, version.Current.Source(), version.Format, runtime.Version(), runtime.GOOS, runtime.GOARCH)
		return nil
	}
	return cmd
}
