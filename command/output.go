package command

import (
	"encoding/json"
	"fmt"
	"io"
	"reflect"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/terminal"
)

// addJSONFlag gives cmd the -json flag.
func addJSONFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "Print JSON")
}

// printJSON prints v, indented. An empty list prints as [], never as null.
func printJSON(cmd *cobra.Command, v any) error {
	if list := reflect.ValueOf(v); list.Kind() == reflect.Slice && list.Len() == 0 {
		v = []any{}
	}
	encoded, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s\n", terminal.JSON(encoded))
	return err
}

// say prints a line on standard output. Its arguments print as text, whatever they hold.
func say(cmd *cobra.Command, format string, args ...any) {
	terminal.Printf(cmd.OutOrStdout(), format+"\n", args...)
}

// note is say for remarks, which go to standard error so that a pipe gets only results.
func note(cmd *cobra.Command, format string, args ...any) {
	terminal.Printf(cmd.ErrOrStderr(), format+"\n", args...)
}

// warn prints a warning, which may have several lines, on standard error.
func warn(stderr io.Writer, warning string) {
	fmt.Fprintln(stderr, terminal.Paint(stderr, terminal.Yellow, "Warning:"), terminal.Lines(warning))
}
