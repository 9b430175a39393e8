package command

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/lib/terminal"
)

// watchedFile remembers a failure to write, so that say need not return one.
type watchedFile struct {
	*os.File
	failure atomic.Pointer[error]
}

func (f *watchedFile) Write(data []byte) (int, error) {
	n, err := f.File.Write(data)
	if err != nil {
		f.failure.CompareAndSwap(nil, new(err))
	}
	return n, err
}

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

// jsonList prints an array of any length, an entry on each line, as the entries come.
type jsonList struct {
	*bufio.Writer
	separator string
}

func newJSONList(w io.Writer) *jsonList { return &jsonList{bufio.NewWriter(w), "[\n"} }

// add leaves a failure to write for Flush or end to return.
func (l *jsonList) add(entry any) {
	encoded, _ := json.Marshal(entry) // Entries hold only text and whole numbers.
	fmt.Fprintf(l, "%s  %s", l.separator, terminal.JSON(encoded))
	l.separator = ",\n"
}

func (l *jsonList) end() error {
	fmt.Fprintf(l, "%s]\n", strings.TrimPrefix(l.separator, ","))
	return l.Flush()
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

func printError(stderr io.Writer, message string) {
	fmt.Fprintln(stderr, terminal.Paint(stderr, terminal.Red, "Error:"), terminal.Lines(message))
}
