package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/agext/levenshtein"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/usher/usher/api"
)

// exitCode ends a command that has already said all there is to say.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

const exitInterrupted = 130

// usageError is a mistake on the command line. Its report points to the help.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// advisedError is a failure together with what to do about it.
type advisedError struct {
	error
	advice string
}

func (e advisedError) Unwrap() error { return e.error }

// advise adds to err, if there is one, a sentence that says what to do next.
func advise(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	return advisedError{err, fmt.Sprintf(format, args...)}
}

// report prints the outcome of a command and returns its exit code.
func report(stderr io.Writer, cmd *cobra.Command, err error) int {
	var code exitCode
	switch {
	case err == nil:
		return 0
	case errors.As(err, &code):
		return int(code)
	case errors.Is(err, context.Canceled):
		return exitInterrupted
	}
	message := strings.TrimRight(api.Cause(err).Error(), "\n")
	message = strings.ReplaceAll(message, "\n", "\n"+strings.Repeat(" ", len("Error: ")))
	if advice := adviceFor(cmd, err); advice != "" {
		message += "\n" + advice
	}
	printError(stderr, message)
	return 1
}

func adviceFor(cmd *cobra.Command, err error) string {
	if advised, ok := errors.AsType[advisedError](err); ok {
		return advised.advice
	}
	if _, ok := errors.AsType[usageError](err); ok {
		return seeHelp(cmd)
	}
	// A refusal that names a command or a variable has given its own advice.
	if refusal, ok := errors.AsType[*api.Error](api.Cause(err)); ok && !strings.Contains(refusal.Message, "usher ") && !strings.Contains(refusal.Message, "USHER_") {
		return adviceForRefusal(cmd, refusal)
	}
	return ""
}

func seeHelp(cmd *cobra.Command) string {
	return fmt.Sprintf("Run `%s -h` for help and examples.", cmd.CommandPath())
}

func adviceForRefusal(cmd *cobra.Command, refusal *api.Error) string {
	subject, _, _ := strings.Cut(refusal.Message, " ")
	switch status := refusal.StatusCode; {
	case status == http.StatusServiceUnavailable:
		return "Try again shortly. `usher server members` shows which servers are up."
	case status >= http.StatusInternalServerError:
		return "The server's log may say more."
	case status == http.StatusTooManyRequests:
		return "Try again once some jobs have started. `usher queue tenants` shows the limits."
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return "Check USHER_ADDR and USHER_TOKEN."
	case subject == "job" && status == http.StatusNotFound:
		return "`usher job status -namespace '*'` lists the jobs of every namespace."
	case subject == "job" && status == http.StatusConflict:
		return "`usher job status JOB` shows where it stands."
	case subject == "queue" || subject == "namespace":
		return fmt.Sprintf("See `usher %s list`.", subject)
	}
	return seeHelp(cmd)
}

// arguments accepts the named arguments, as a usage line writes them: "[JOB]"
// may be left out, and a last "JOB..." may be repeated.
func arguments(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		for i, name := range names {
			if i >= len(args) && !strings.HasPrefix(name, "[") {
				return usagef("%s is missing", strings.TrimSuffix(name, "..."))
			}
			if strings.Contains(name, "...") {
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
