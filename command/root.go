// Package command is usher's command line. Each command has a file, and its
// parent lists it.
package command

import (
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// Main runs the command that args name and returns the process's exit code.
func Main(args []string) int {
	stdout := &watchedFile{File: os.Stdout}
	code := execute(context.Background(), args, os.Stdin, stdout, os.Stderr)
	if lost := stdout.failure.Load(); lost != nil && code == 0 {
		printError(os.Stderr, (*lost).Error()+"\nThe command did its work, but what it printed is lost. Check what it did before you repeat it.")
		return 1
	}
	return code
}

func newRootCommand() *cobra.Command {
	root := group("usher", "A batch queue that decides which job runs next, and says why",
		newDemoCommand(),
		newAgentCommand(),
		newRunCommand(),
		newJobCommand(),
		newQueueCommand(),
		newSimulateCommand(),
		newTuneCommand(),
		newNamespaceCommand(),
		newACLCommand(),
		newConfigCommand(),
		newPluginCommand(),
		newYarnsimCommand(),
		newServerCommand(),
		newOperatorCommand(),
		newTLSCommand(),
		newVersionCommand(),
	)
	root.Example = `usher demo
usher agent -dev
usher run -wait -- echo hello
usher queue jobs`
	root.SilenceErrors, root.SilenceUsage = true, true
	root.CompletionOptions.DisableDefaultCmd = true
	root.AddCommand(newCompletionCommand())
	root.SetHelpCommand(newHelpCommand())
	root.SetHelpFunc(func(cmd *cobra.Command, _ []string) { writeHelp(cmd.OutOrStdout(), cmd) })
	root.SetFlagErrorFunc(flagError)
	return root
}

// group returns a command that only holds others. Its example is the first
// line of each of theirs.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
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

func execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	if isCompletionRequest(args) {
		return complete(ctx, root, args)
	}
	root.SetArgs(doubleDashes(root, args))
	cmd, err := root.ExecuteContextC(ctx)
	return report(stderr, cmd, err)
}

// interruptible returns a context that ends on SIGINT or SIGTERM, for a command
// with something to clean up. A second signal ends the process at once.
func interruptible(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
