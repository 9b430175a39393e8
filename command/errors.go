package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
)

// exitCode ends a command that has already said all there is to say.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

const (
	// exitPartly says that some of the work was done, and some was not.
	exitPartly = 2
	// exitTimedOut is what timeout(1) returns.
	exitTimedOut    = 124
	exitInterrupted = 130
)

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
