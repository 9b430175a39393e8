package cmdline

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mitchellh/go-wordwrap"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/internal/lib/terminal"
)

const helpWidth = 100

func NewHelpCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "help [COMMAND...]",
		Short:   "Show a command's help",
		Example: "usher help job run",
		RunE: func(cmd *cobra.Command, args []string) error {
			topic := cmd.Root()
			for _, name := range args {
				child := Subcommand(topic, name)
				if child == nil {
					return exit.Advise(unknownCommand(topic, name), "Run `%s -h` for its commands.", topic.CommandPath())
				}
				topic = child
			}
			return topic.Help()
		},
	}
}

func WriteHelp(w io.Writer, cmd *cobra.Command) {
	heading := func(title string) { fmt.Fprintf(w, "\n%s\n", terminal.Paint(w, terminal.Bold, title)) }

	fmt.Fprintf(w, "%s %s\n\n%s.\n", terminal.Paint(w, terminal.Bold, "Usage:"), UsageLine(cmd), cmd.Short)
	if cmd.Long != "" {
		fmt.Fprintf(w, "\n%s\n", cmd.Long)
	}
	if commands := commandEntries(cmd); len(commands) > 0 {
		heading("Commands:")
		writeEntries(w, commands)
	}
	if flags := FlagEntries(cmd); len(flags) > 0 {
		heading("Flags:")
		writeEntries(w, flags)
	}
	heading("Examples:")
	for line := range strings.SplitSeq(cmd.Example, "\n") {
		fmt.Fprintln(w, strings.TrimRight("  "+line, " "))
	}
}

// UsageLine is the command's path and arguments, with "[flags]" if it has any.
func UsageLine(cmd *cobra.Command) string {
	line := cmd.CommandPath()
	_, args, _ := strings.Cut(cmd.Use, " ")
	if len(FlagEntries(cmd)) > 0 && !strings.Contains(args, "[flags]") {
		line += " [flags]"
	}
	return strings.TrimSpace(line + " " + args)
}

// Entry is a command or a flag, with what it does.
type Entry struct{ Term, Meaning string }

func commandEntries(cmd *cobra.Command) []Entry {
	var entries []Entry
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			entries = append(entries, Entry{child.Name(), child.Short})
		}
	}
	return entries
}

// FlagEntries lists the command's own flags, then those that pick the server.
func FlagEntries(cmd *cobra.Command) []Entry {
	var own, shared []Entry
	add := func(flag *pflag.Flag) {
		if flag.Hidden || flag.Name == "help" {
			return
		}
		value, meaning := pflag.UnquoteUsage(flag)
		if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, flag.DefValue) {
			meaning += fmt.Sprintf(" (default %s)", flag.DefValue)
		}
		e := Entry{strings.TrimSpace("-" + flag.Name + " " + strings.ToUpper(value)), meaning}
		if flag.Annotations[PicksServer] != nil {
			shared = append(shared, e)
		} else {
			own = append(own, e)
		}
	}
	cmd.LocalFlags().VisitAll(add)
	cmd.InheritedFlags().VisitAll(add)
	return append(own, shared...)
}

func writeEntries(w io.Writer, entries []Entry) {
	width := 0
	for _, e := range entries {
		width = max(width, len(e.Term))
	}
	for _, e := range entries {
		wrapped := wordwrap.WrapString(e.Meaning, uint(max(40, helpWidth-width-4)))
		fmt.Fprintf(w, "  %-*s  %s\n", width, e.Term, strings.ReplaceAll(wrapped, "\n", "\n"+strings.Repeat(" ", width+4)))
	}
}

// PicksServer annotates the flags that every client command has.
const PicksServer = "picks-server"
