package cmdline

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// TakesCommandLine annotates a command whose arguments are another program's
// command line. Its own flags end at the first of them.
const TakesCommandLine = "takes-command-line"

// DoubleDashes respells -name as --name, the only form that cobra reads. It
// leaves alone the values of flags, and whatever follows "--".
func DoubleDashes(root *cobra.Command, args []string) []string {
	if len(args) == 1 && slices.Contains([]string{"-v", "-version", "--version"}, args[0]) {
		return []string{"version"}
	}
	respelt := append([]string{}, args...)
	cmd := root
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		if !isFlag(args[i]) {
			if child := Subcommand(cmd, args[i]); child != nil {
				cmd = child
			} else if cmd.Annotations[TakesCommandLine] != "" {
				if dashes := slices.Index(args[i:], "--"); dashes > 0 {
					return slices.Delete(respelt, i+1, i+dashes) // One stray word is enough for the refusal.
				}
				return slices.Insert(respelt, i, "--")
			}
			continue
		}
		spelling := strings.TrimPrefix(args[i][1:], "-")
		if spelling == "h" {
			spelling = "help"
		}
		respelt[i] = "--" + spelling
		if flag := cmd.Flag(spelling); flag != nil && flag.NoOptDefVal == "" {
			if i++; i < len(args) && (args[i] == "--" || namesFlag(cmd, args[i])) {
				return respelt[:i] // Its value is missing, and cobra says so.
			}
		}
	}
	return respelt
}

func isFlag(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

// namesFlag tells that a value has gone missing, as an unset variable does, and the next flag has taken its place.
func namesFlag(cmd *cobra.Command, arg string) bool {
	name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
	return isFlag(arg) && cmd.Flag(name) != nil
}

func Subcommand(cmd *cobra.Command, name string) *cobra.Command {
	for _, child := range cmd.Commands() {
		if child.Name() == name || child.HasAlias(name) {
			return child
		}
	}
	return nil
}
