// Package exit turns the error of a command into a message, advice on what to
// do next, and an exit code.
package exit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/console"
)

// Code ends a command that has already said all there is to say.
type Code int

func (c Code) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

const (
	// Partly says that some of the work was done, and some was not.
	Partly = 2
	// TimedOut is what timeout(1) returns.
	TimedOut    = 124
	Interrupted = 130
)

// Report prints the outcome of a command and returns its exit code.
func Report(stderr io.Writer, cmd *cobra.Command, err error) int {
	var code Code
	switch {
	case err == nil:
		return 0
	case errors.As(err, &code):
		return int(code)
	case errors.Is(err, context.Canceled):
		return Interrupted
	}
	message := strings.TrimRight(api.Cause(err).Error(), "\n")
	message = strings.TrimPrefix(message, nomad.ResultPaginatorErrorContent+": ") // It is there for Nomad's clients.
	message = strings.ReplaceAll(message, "\n", "\n"+strings.Repeat(" ", len("Error: ")))
	if advice := AdviceFor(cmd, err); advice != "" {
		message += "\n" + advice
	}
	console.PrintError(stderr, message)
	return 1
}

// usageError is a mistake on the command line. Its report points to the help.
type usageError struct{ error }

func Usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }
