package command

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
)

func newCompletionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print the completion script for bash, zsh or fish",
		Example: `source <(usher completion bash)
usher completion zsh > "${fpath[1]}/_usher"
usher completion fish > ~/.config/fish/completions/usher.fish`,
		Args:      arguments("SHELL"),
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
			return usagef("there is no completion for %q; choose bash, zsh or fish", args[0])
		},
	}
}

// completeJobs offers the IDs that start with what was typed, if a server gives them quickly.
func completeJobs(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 && !strings.Contains(cmd.Use, "JOB...") {
		return nil, cobra.ShellCompDirectiveDefault
	}
	flags := clientFlags{address: cmd.Flag("address").Value.String(), namespace: cmd.Flag("namespace").Value.String()}
	var ids []string
	// A shell has nowhere to show an error.
	_ = flags.runE(func(client *api.Client, _ []string) error {
		ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Second)
		defer cancel()
		query := reading(ctx)
		query.Prefix, query.PerPage = typed, 200
		jobs, _, err := client.Nomad().Jobs().List(query)
		for _, job := range jobs {
			// Bash expands the words that it is offered.
			if plainWord.MatchString(job.ID) {
				ids = append(ids, job.ID)
			}
		}
		return err
	})(cmd, args)
	return ids, cobra.ShellCompDirectiveNoFileComp
}

func isCompletionRequest(args []string) bool {
	return len(args) > 1 && (args[0] == cobra.ShellCompRequestCmd || args[0] == cobra.ShellCompNoDescRequestCmd)
}

// complete answers a shell, offering flags with as many dashes as were typed.
func complete(ctx context.Context, root *cobra.Command, args []string) int {
	partial := args[len(args)-1]
	oneDash := strings.HasPrefix(partial, "-") && !strings.HasPrefix(partial, "--")
	if oneDash {
		partial = "-" + partial
	}
	request := append([]string{args[0]}, doubleDashes(root, args[1:len(args)-1])...)
	root.SetArgs(append(request, partial))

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
