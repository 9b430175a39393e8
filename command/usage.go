package command

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// usageError is a mistake on the command line. Its report points to the help.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// arguments accepts the named arguments, as a usage line writes them: "[JOB]"
// may be left out, and a last "JOB..." may be repeated. None may be empty, or a
// script's unset variable would stand for a default.
func arguments(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if cmd.Annotations[takesCommandLine] != "" {
			if cmd.ArgsLenAtDash() > 0 {
				return usagef("%q stands before --, but is neither a flag nor a flag's value; if it starts the command, put -- before it", args[0])
			}
			args = args[:min(1, len(args))] // The rest are the other program's affair.
		}
		for i, name := range names {
			bare, repeats := strings.Trim(name, "[]."), strings.Contains(name, "...")
			switch {
			case i >= len(args) && strings.HasPrefix(name, "["):
				return nil
			case i >= len(args):
				return usagef("%s is missing", bare)
			case args[i] == "" || repeats && slices.Contains(args[i:], ""):
				return usagef("%s is empty", bare)
			case repeats:
				return nil
			}
		}
		if len(args) > len(names) {
			return usagef("unexpected argument %q", args[len(names)])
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
		return usagef("%s; did you mean `%s %s`?", message, parent.CommandPath(), likely)
	}
	for _, cmd := range parent.Commands() {
		if child := subcommand(cmd, name); child != nil {
			return usagef("%s; did you mean `%s`?", message, child.CommandPath())
		}
	}
	return usagef("%s", message)
}

// flagError restates the parser's complaints with flags spelt as the help spells them.
func flagError(cmd *cobra.Command, err error) error {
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
			return usagef("unknown flag -%s; did you mean -%s?", unknown.GetSpecifiedName(), likely)
		}
		return usagef("unknown flag -%s", unknown.GetSpecifiedName())
	case errors.As(err, &missing):
		return usagef("-%s needs a value", missing.GetSpecifiedName())
	case errors.As(err, &invalid):
		flag := invalid.GetFlag()
		return usagef("-%s cannot be %q: %s", flag.Name, invalid.GetValue(), expectation(flag, invalid.Unwrap()))
	}
	return usageError{err}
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
