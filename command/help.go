package command

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mitchellh/go-wordwrap"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/usher/usher/internal/lib/terminal"
)

const helpWidth = 100

func newHelpCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "help [COMMAND...]",
		Short:   "Show a command's help",
		Example: "usher help job run",
		RunE: func(cmd *cobra.Command, args []string) error {
			topic := cmd.Root()
			for _, name := range args {
				child := subcommand(topic, name)
				if child == nil {
					return advise(unknownCommand(topic, name), "Run `%s -h` for its commands.", topic.CommandPath())
				}
				topic = child
			}
			return topic.Help()
		},
	}
}

func writeHelp(w io.Writer, cmd *cobra.Command) {
	heading := func(title string) { fmt.Fprintf(w, "\n%s\n", terminal.Paint(w, terminal.Bold, title)) }

	fmt.Fprintf(w, "%s %s\n\n%s.\n", terminal.Paint(w, terminal.Bold, "Usage:"), usageLine(cmd), cmd.Short)
	if cmd.Long != "" {
		fmt.Fprintf(w, "\n%s\n", cmd.Long)
	}
	if commands := commandEntries(cmd); len(commands) > 0 {
		heading("Commands:")
		writeEntries(w, commands)
	}
	if flags := flagEntries(cmd); len(flags) > 0 {
		heading("Flags:")
		writeEntries(w, flags)
	}
	heading("Examples:")
	for line := range strings.SplitSeq(cmd.Example, "\n") {
		fmt.Fprintln(w, strings.TrimRight("  "+line, " "))
	}
}

// usageLine is the command's path and arguments, with "[flags]" if it has any.
func usageLine(cmd *cobra.Command) string {
	line := cmd.CommandPath()
	_, args, _ := strings.Cut(cmd.Use, " ")
	if len(flagEntries(cmd)) > 0 && !strings.Contains(args, "[flags]") {
		line += " [flags]"
	}
	return strings.TrimSpace(line + " " + args)
}

// entry is a command or a flag, with what it does.
type entry struct{ term, meaning string }

func commandEntries(cmd *cobra.Command) []entry {
	var entries []entry
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			entries = append(entries, entry{child.Name(), child.Short})
		}
	}
	return entries
}

// flagEntries lists the command's own flags, then those that pick the server.
func flagEntries(cmd *cobra.Command) []entry {
	var own, shared []entry
	add := func(flag *pflag.Flag) {
		if flag.Hidden || flag.Name == "help" {
			return
		}
		value, meaning := pflag.UnquoteUsage(flag)
		if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, flag.DefValue) {
			meaning += fmt.Sprintf(" (default %s)", flag.DefValue)
		}
		e := entry{strings.TrimSpace("-" + flag.Name + " " + strings.ToUpper(value)), meaning}
		if flag.Annotations[picksServer] != nil {
			shared = append(shared, e)
		} else {
			own = append(own, e)
		}
	}
	cmd.LocalFlags().VisitAll(add)
	cmd.InheritedFlags().VisitAll(add)
	return append(own, shared...)
}

func writeEntries(w io.Writer, entries []entry) {
	width := 0
	for _, e := range entries {
		width = max(width, len(e.term))
	}
	for _, e := range entries {
		wrapped := wordwrap.WrapString(e.meaning, uint(max(40, helpWidth-width-4)))
		fmt.Fprintf(w, "  %-*s  %s\n", width, e.term, strings.ReplaceAll(wrapped, "\n", "\n"+strings.Repeat(" ", width+4)))
	}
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
