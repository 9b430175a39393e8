// Package cmdline fits cobra to the way usher is typed: flags with one dash,
// checked arguments and values, groups of commands, and help.
package cmdline

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/usher/usher/command/internal/exit"
)

// Arguments accepts the named arguments, as a usage line writes them: "[JOB]"
// may be left out, and a last "JOB..." may be repeated. None may be empty, or a
// script's unset variable would stand for a default.
func Arguments(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if cmd.Annotations[TakesCommandLine] != "" {
			if cmd.ArgsLenAtDash() > 0 {
				return exit.Usagef("%q stands before --, but is neither a flag nor a flag's value; if it starts the command, put -- before it", args[0])
			}
			args = args[:min(1, len(args))] // The rest are the other program's affair.
		}
		for i, name := range names {
			bare, repeats := strings.Trim(name, "[]."), strings.Contains(name, "...")
			switch {
			case i >= len(args) && strings.HasPrefix(name, "["):
				return nil
			case i >= len(args):
				return exit.Usagef("%s is missing", bare)
			case args[i] == "" || repeats && slices.Contains(args[i:], ""):
				return exit.Usagef("%s is empty", bare)
			case repeats:
				return nil
			}
		}
		if len(args) > len(names) {
			return exit.Usagef("unexpected argument %q", args[len(names)])
		}
		return nil
	}
}

func unknownCommand(parent *cobra.Command, name string) error {
	var known []string
	for _, cmd := range parent.Commands() {
		if cmd.IsAvailableCommand() {
			known = append(known, cmd.Name())
		}
	}
	message := fmt.Sprintf("`%s` has no command %q", parent.CommandPath(), name)
	if likely := nearest(name, known); likely != "" {
		return exit.Usagef("%s; did you mean `%s %s`?", message, parent.CommandPath(), likely)
	}
	for _, cmd := range parent.Commands() {
		if child := Subcommand(cmd, name); child != nil {
			return exit.Usagef("%s; did you mean `%s`?", message, child.CommandPath())
		}
	}
	return exit.Usagef("%s", message)
}

// FlagError restates the parser's complaints with flags spelt as the help spells them.
func FlagError(cmd *cobra.Command, err error) error {
	var (
		unknown *pflag.NotExistError
		missing *pflag.ValueRequiredError
		invalid *pflag.InvalidValueError
	)
	switch {
	case errors.As(err, &unknown):
		var known []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { known = append(known, flag.Name) })
		if likely := nearest(unknown.GetSpecifiedName(), known); likely != "" {
			return exit.Usagef("unknown flag -%s; did you mean -%s?", unknown.GetSpecifiedName(), likely)
		}
		return exit.Usagef("unknown flag -%s", unknown.GetSpecifiedName())
	case errors.As(err, &missing):
		return exit.Usagef("-%s needs a value", missing.GetSpecifiedName())
	case errors.As(err, &invalid):
		flag := invalid.GetFlag()
		return exit.Usagef("-%s cannot be %q: %s", flag.Name, invalid.GetValue(), expectation(flag, invalid.Unwrap()))
	}
	return exit.Usagef("%w", err)
}

func expectation(flag *pflag.Flag, cause error) string {
	switch flag.Value.Type() {
	case "bool":
		return "give true or false"
	case "int", "int32", "int64", "uint", "uint32", "uint64":
		return "give a whole number"
	case "float64":
		return "give a number"
	case "duration":
		return "give a duration such as 90s or 1h30m"
	}
	return cause.Error()
}

// nearest returns the candidate that typed most likely stands for, if any does.
func nearest(typed string, candidates []string) string {
	best, least := "", min(3, len(typed)/2+1)
	for _, candidate := range candidates {
		distance := levenshtein.Distance(strings.ToLower(typed), candidate, nil)
		if len(typed) > 2 && strings.HasPrefix(candidate, typed) {
			distance = 1
		}
		if distance < least {
			best, least = candidate, distance
		}
	}
	return best
}
