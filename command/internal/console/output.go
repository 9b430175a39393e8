// Package console prints a command's results, remarks and progress, and holds
// the wording that several commands share.
package console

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

// WatchedFile remembers a failure to write, so that Say need not return one.
type WatchedFile struct {
	*os.File
	Failure atomic.Pointer[error]
}

func (f *WatchedFile) Write(data []byte) (int, error) {
	n, err := f.File.Write(data)
	if err != nil {
		f.Failure.CompareAndSwap(nil, new(err))
	}
	return n, err
}

// AddJSONFlag gives cmd the -json flag.
func AddJSONFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "Print JSON")
}

// PrintJSON prints v, indented. An empty list prints as [], never as null.
func PrintJSON(cmd *cobra.Command, v any) error {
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

// JSONList prints an array of any length, an entry on each line, as the entries come.
type JSONList struct {
	*bufio.Writer
	separator string
}

func NewJSONList(w io.Writer) *JSONList { return &JSONList{bufio.NewWriter(w), "[\n"} }

// Add leaves a failure to write for Flush or End to return.
func (l *JSONList) Add(entry any) {
	encoded, _ := json.Marshal(entry) // Entries hold only text and whole numbers.
	fmt.Fprintf(l, "%s  %s", l.separator, terminal.JSON(encoded))
	l.separator = ",\n"
}

func (l *JSONList) End() error {
	fmt.Fprintf(l, "%s]\n", strings.TrimPrefix(l.separator, ","))
	return l.Flush()
}

// PrintTables puts an empty line between them.
func PrintTables(cmd *cobra.Command, tables ...*terminal.Table) error {
	for i, table := range tables {
		if i > 0 {
			Say(cmd, "")
		}
		if err := table.Print(cmd.OutOrStdout()); err != nil {
			return err
		}
	}
	return nil
}

// Say prints a line on standard output. Its arguments print as text, whatever they hold.
func Say(cmd *cobra.Command, format string, args ...any) {
	terminal.Printf(cmd.OutOrStdout(), format+"\n", args...)
}

// Note is Say for remarks, which go to standard error so that a pipe gets only results.
func Note(cmd *cobra.Command, format string, args ...any) {
	terminal.Printf(cmd.ErrOrStderr(), format+"\n", args...)
}

// Warn prints a warning, which may have several lines, on standard error.
func Warn(stderr io.Writer, warning string) {
	fmt.Fprintln(stderr, terminal.Paint(stderr, terminal.Yellow, "Warning:"), terminal.Lines(warning))
}

func PrintError(stderr io.Writer, message string) {
	fmt.Fprintln(stderr, terminal.Paint(stderr, terminal.Red, "Error:"), terminal.Lines(message))
}

func WarnEach(cmd *cobra.Command, warnings []string) {
	for _, warning := range warnings {
		if strings.TrimSpace(warning) != "" {
			Warn(cmd.ErrOrStderr(), warning)
		}
	}
}
