// Package hcltext holds what the config and jobspec readers share: text as
// editors save it, bounded parsing, durations, and faults that name their place.
package hcltext

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/agext/levenshtein"
	"github.com/hashicorp/hcl/v2"
)

const (
	maxFaultsShown = 50
	maxMessage     = 600
)

// Fault is one thing wrong with a user's input. File and Line may be unknown.
type Fault struct {
	File    string
	Line    int
	Message string
}

// String is safe to print on a terminal, whatever the input held.
func (f Fault) String() string {
	text := f.Message
	if len(text) > maxMessage {
		text = strings.ToValidUTF8(text[:maxMessage], "") + "..."
	}
	switch {
	case f.Line > 0:
		text = fmt.Sprintf("%s:%d: %s", f.File, f.Line, text)
	case f.File != "":
		text = f.File + ": " + text
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// Faults is everything that is wrong with an input. As an error it has a line for each.
type Faults []Fault

// Addf records a fault at the first line of where.
func (f *Faults) Addf(where hcl.Range, format string, args ...any) {
	*f = append(*f, Fault{where.Filename, where.Start.Line, fmt.Sprintf(format, args...)})
}

// AddDiagnostics records HCL's own errors, and reports whether there were any.
func (f *Faults) AddDiagnostics(diagnostics hcl.Diagnostics) bool {
	for _, d := range diagnostics {
		if d.Severity == hcl.DiagError {
			f.Addf(*cmp.Or(d.Subject, &hcl.Range{}), "%s", strings.TrimSuffix(d.Summary+": "+d.Detail, ": "))
		}
	}
	return diagnostics.HasErrors()
}

// Err returns the faults in the order of their lines, without repeats, or nil if there are none.
func (f Faults) Err() error {
	if len(f) == 0 {
		return nil
	}
	slices.SortFunc(f, func(a, b Fault) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(f)
}

func (f Faults) Error() string {
	var lines []string
	for _, fault := range f[:min(len(f), maxFaultsShown)] {
		lines = append(lines, fault.String())
	}
	if more := len(f) - maxFaultsShown; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more faults", more))
	}
	return strings.Join(lines, "\n")
}

// Suggest returns `; did you mean "x"?` if one of the known words is close to word, and otherwise "".
func Suggest(word string, known []string) string {
	if len(word) > 100 {
		return ""
	}
	best, least := "", max(3, len(word)/3+1)
	for _, candidate := range known {
		distance := levenshtein.Distance(strings.ToLower(word), strings.ToLower(candidate), nil)
		if distance < least || distance == least && best != "" && candidate < best {
			best, least = candidate, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

// NotOneOf says that value is none of the choices, and which was likely meant.
func NotOneOf(value string, choices ...string) string {
	quoted := make([]string, len(choices))
	for i, choice := range choices {
		quoted[i] = strconv.Quote(choice)
	}
	return fmt.Sprintf("%.80q is not one of %s%s", value, strings.Join(quoted, ", "), Suggest(value, choices))
}
