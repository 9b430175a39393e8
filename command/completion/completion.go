// Package completion is `usher completion`, and answers the shells that use it.
package completion

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/exit"
)

func NewCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print the completion script for bash, zsh or fish",
		Long:  "It completes commands and flags, and asks the server for the names of jobs, queues, namespaces and tenants.",
		Example: `source <(usher completion bash)
usher completion zsh > "${fpath[1]}/_usher"
usher completion fish > ~/.config/fish/completions/usher.fish`,
		Args:      cmdline.Arguments("SHELL"),
		ValidArgs: []string{"bash", "zsh", "fish"},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch root, out := cmd.Root(), cmd.OutOrStdout(); args[0] {
			case "bash":
				return root.GenBashCompletionV2(out, true)
			case "zsh":
				return root.GenZshCompletion(out)
			case "fish":
				return root.GenFishCompletion(out, true)
			}
			return exit.Usagef("there is no completion for %q; choose bash, zsh or fish", args[0])
		},
	}
}

func IsRequest(args []string) bool {
	return len(args) > 1 && (args[0] == cobra.ShellCompRequestCmd || args[0] == cobra.ShellCompNoDescRequestCmd)
}

// Answer answers a shell, offering flags with as many dashes as were typed.
func Answer(ctx context.Context, root *cobra.Command, args []string) int {
	partial := args[len(args)-1]
	oneDash := strings.HasPrefix(partial, "-") && !strings.HasPrefix(partial, "--")
	if oneDash {
		partial = "-" + partial
	}
	request := append([]string{args[0]}, cmdline.DoubleDashes(root, args[1:len(args)-1])...)
	root.SetArgs(append(request, partial))
	offerNames(root)

	stdout, answer := root.OutOrStdout(), &strings.Builder{}
	root.SetOut(answer)
	if root.ExecuteContext(ctx) != nil {
		return 1
	}
	for line := range strings.Lines(answer.String()) {
		if oneDash && strings.HasPrefix(line, "--") {
			line = line[1:]
		}
		fmt.Fprint(stdout, strings.ReplaceAll(line, "`", ""))
	}
	return 0
}
