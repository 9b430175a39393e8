package command

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/command/internal/cmdline"
)

var update = flag.Bool("update", false, "rewrite the manual's reference page from the commands")

const referencePage = "../website/content/reference/cli.md"

const referenceIntroduction = `---
title: Command line
description: Every usher command, with its flags and examples.
weight: 25
---

<!-- Generated from command/ by "make generate". -->

Flags take one dash or two, and may follow the arguments. After ~--~, nothing is a flag.

So that a script's unset variable never stands for a default or for everything, an empty argument is an error, except among those that
~usher run~ passes to its command. So is an empty ~-namespace~, ~-queue~, ~-tenant~, ~-parent~, ~-reset~, ~-peer-id~ or ~-peer-address~.
For an optional one, write ~${NS:+"-namespace=$NS"}~. An empty ~USHER_~ variable counts as unset.

Results go to standard output, and remarks to standard error. A command exits with 0 on success, 1 on
an error and 130 on Ctrl-C. ~usher job wait~, and any command given ~-wait~, exits with the job's result.

| Variable | Meaning |
|---|---|
| ~USHER_ADDR~ | The server, or several with commas between. The default is ~http://127.0.0.1:4747~. ~-address~ overrides it. |
| ~USHER_TOKEN~ | The token that is sent with each request. |
| ~USHER_NAMESPACE~ | The namespace. ~-namespace~ overrides it. |
| ~USHER_CACERT~ | The file of the CA that vouches for the servers. ~-ca-cert~ overrides it. With it, an address without a scheme means ~https~. |
| ~USHER_CLIENT_CERT~, ~USHER_CLIENT_KEY~ | The files for servers that ask for a client's certificate. ~-client-cert~ and ~-client-key~ override them. |
| ~USHER_TLS_SERVER_NAME~ | The name to expect in a server's certificate, if not the one in its address. ~-tls-server-name~ overrides it. |
| ~NO_COLOR~ | Turns colour off. Only a terminal ever gets colour. |
`

func TestReferencePageIsCurrent(t *testing.T) {
	var page strings.Builder
	page.WriteString(strings.ReplaceAll(referenceIntroduction, "~", "`"))
	for _, cmd := range allCommands()[1:] {
		writeReference(&page, cmd)
	}
	if *update {
		require.NoError(t, os.WriteFile(referencePage, []byte(page.String()), 0o644))
	}
	committed, err := os.ReadFile(referencePage)
	require.NoError(t, err)
	require.Equal(t, page.String(), string(committed), "run `make generate-cli`")
}

func writeReference(page *strings.Builder, cmd *cobra.Command) {
	level := "###"
	if cmd.Parent() == cmd.Root() {
		level = "##"
	}
	fmt.Fprintf(page, "\n%s %s\n\n%s.\n", level, cmd.CommandPath(), cmd.Short)
	if cmd.Long != "" {
		fmt.Fprintf(page, "\n%s\n", cmd.Long)
	}
	if cmd.HasSubCommands() {
		return
	}
	fmt.Fprintf(page, "\n```text\n%s\n```\n", cmdline.UsageLine(cmd))
	if flags := cmdline.FlagEntries(cmd); len(flags) > 0 {
		page.WriteString("\n| Flag | Meaning |\n|---|---|\n")
		cell := strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`)
		for _, flag := range flags {
			fmt.Fprintf(page, "| `%s` | %s |\n", strings.ReplaceAll(flag.Term, "|", `\|`), cell.Replace(flag.Meaning))
		}
	}
	fmt.Fprintf(page, "\n```sh\n%s\n```\n", cmd.Example)
}

// allCommands lists the root and every command that its help leads to.
func allCommands() []*cobra.Command {
	var walk func(*cobra.Command) []*cobra.Command
	walk = func(cmd *cobra.Command) []*cobra.Command {
		commands := []*cobra.Command{cmd}
		for _, child := range cmd.Commands() {
			if child.IsAvailableCommand() {
				commands = append(commands, walk(child)...)
			}
		}
		return commands
	}
	return walk(newRootCommand())
}
