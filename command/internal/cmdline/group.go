package cmdline

import (
	"context"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

// Group returns a command that only holds others. Its example is the first
// line of each of theirs.
func Group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:   name + " COMMAND",
		Short: short,
		Args:  cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return unknownCommand(cmd, args[0])
			}
			return cmd.Help()
		},
		// A misspelt command is a better diagnosis than the flags that follow it.
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true},
	}
	cmd.AddCommand(commands...)
	cmd.Example = firstExamples(commands)
	return cmd
}

// Interruptible returns a context that ends on SIGINT or SIGTERM, for a command
// with something to clean up. A second signal ends the process at once.
func Interruptible(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// firstExamples takes an example from each of the first few commands.
func firstExamples(commands []*cobra.Command) string {
	var lines []string
	for _, cmd := range commands[:min(4, len(commands))] {
		for line := range strings.SplitSeq(cmd.Example, "\n") {
			if strings.HasPrefix(line, "usher ") {
				lines = append(lines, line)
				break
			}
		}
	}
	return strings.Join(lines, "\n")
}
