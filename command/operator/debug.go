package operator

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/command/internal/fileio"
	"github.com/usher/usher/command/internal/remote"
	"github.com/usher/usher/internal/cli/diagnostics"
	"github.com/usher/usher/internal/lib/terminal"
)

const longestProfile = 5 * time.Minute

func newDebugCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "debug",
		Short: "Save every server's profiles and status in one archive",
		Long: `Run it while the trouble lasts. It asks each server at the address that "usher server members" shows,
needs no quorum, and takes an admin token. The archive has names and addresses of servers, queues and
tenants, but no job, token, log or plugin's setting. If anything is missing, the exit code is 2.`,
		Example: `usher operator debug
usher operator debug -duration 1m -output slow.tar.gz`,
		Args: cmdline.Arguments(),
	}
	flags := remote.AddFlags(cmd)
	duration := cmdline.DurationFlag(10 * time.Second)
	cmd.Flags().Var(&duration, "duration", "Record the use of processors and locks for this `DURATION`, from 1s to 5m")
	output := cmd.Flags().String("output", "", "Write the archive to `FILE` (default usher-debug-TIME.tar.gz)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if d := time.Duration(duration); d < time.Second || d > longestProfile {
			return exit.Usagef("-duration cannot be %s: give from 1s to 5m", &duration)
		}
		ctx, stop := cmdline.Interruptible(cmd)
		defer stop()
		path := cmp.Or(*output, "usher-debug-"+time.Now().UTC().Format("20060102-150405")+".tar.gz")
		var bundle *diagnostics.Bundle
		size, err := fileio.SaveWhole(path, func(file io.Writer) (err error) {
			console.Note(cmd, "Recording for %s.", &duration)
			if bundle, err = diagnostics.Collect(ctx, flags.Config(), time.Duration(duration)); err != nil {
				return err
			}
			return bundle.Write(file)
		})
		if err != nil {
			return err
		}
		for _, failure := range bundle.Failures {
			console.Warn(cmd.ErrOrStderr(), fmt.Sprintf("the archive lacks %s: %s", failure.File, failure.Error))
		}
		console.Say(cmd, "Saved %s (%s), from %s.", path, terminal.Count(size, "byte"), cmp.Or(strings.Join(bundle.Servers, ", "), "no server"))
		if len(bundle.Failures) > 0 {
			return exit.Code(exit.Partly)
		}
		return nil
	}
	return cmd
}
