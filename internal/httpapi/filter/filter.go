// Package filter evaluates the ?filter of a list: a go-bexpr expression, as in Nomad.
//
// go-bexpr cannot order values, compare times or look past a nil pointer, and sees only
// an entry's fields. So each simple comparison is made here, and go-bexpr combines the results.
package filter

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/go-bexpr"
)

// The parser backtracks, so a filter's length alone does not bound its work.
const (
	MaxLength = 4096
	MaxSteps  = 500_000
)

// Column is a text field of which a list knows more than its entries tell.
type Column[Row any] struct {
	// Words, if set, are all that it can hold. A comparison that none of them meets is refused.
	Words []string
	// Of, if set, returns what a row answers to, which may be several names for one thing.
	Of func(Row) []string
}

// Filter is an expression over rows. It is for one goroutine.
type Filter[Row any] struct {
	// rest is the expression with a name in place of each test.
	rest      string
	evaluator *bexpr.Evaluator
	tests     []test[Row]
	// others are the names in the rest of the expression, some of which are fields.
	others []string
	values map[string]any
}

type test[Row any] struct {
	name, column string
	comparison
	of func(Row) []string
}

const literal = `"(?:\\.|[^"\\])*"|` + "`[^`]*`"

// token matches, in this order: a comparison, "VALUE in FIELD", a quoted text, a name with all that selects from it, and a brace.
var token = regexp.MustCompile(
	`([A-Za-z][\w.]*)(\s*(?:==|!=|<=?|>=?)\s*|\s+(?:not\s+)?(?:matches|contains)\s+)(` + literal + `|[\w.-]+)` +
		`|(` + literal + `|\w[\w.-]*?)\s+(not\s+)?in\s+([A-Z][\w.]*)` +
		`|` + literal + `|[A-Za-z](?:[\w./]|\[(?:` + literal + `|[^\]])*\])*|[{}]`)

// New parses an expression.
func New[Row any](expression string, columns map[string]Column[Row]) (_ *Filter[Row], err error) {
	if len(expression) > MaxLength {
		return nil, fmt.Errorf("it is over the limit of %d bytes: shorten it", MaxLength)
	}
	f, depth := &Filter[Row]{values: map[string]any{}}, 0
	f.rest = token.ReplaceAllStringFunc(expression, func(text string) string {
		parts := token.FindStringSubmatch(text)
		if _, isColumn := columns[parts[6]]; isColumn {
			parts[1], parts[2], parts[3] = parts[6], parts[5]+"contains", parts[4]
		}
		column, isColumn := columns[parts[1]]
		operator := strings.Join(strings.Fields(parts[2]), " ")
		// Within braces, names may be the variables of an "any" or an "all".
		if parts[1] == "" || depth > 0 || !isColumn && len(operator) > len("==") {
			switch text {
			case "{":
				depth++
			case "}":
				depth--
			}
			f.others = append(f.others, firstName.FindString(cmp.Or(parts[6], text)))
			return text
		}
		t := test[Row]{name: "test" + strconv.Itoa(len(f.tests)), column: parts[1], of: column.Of}
		var fault error
		if t.comparison, fault = newComparison(parts[1], operator, parts[3]); fault == nil {
			fault = t.checkWords(column.Words)
		}
		if f.tests = append(f.tests, t); err == nil {
			err = fault
		}
		return t.name + " == true"
	})
	if err != nil {
		return nil, err
	}
	f.others = slices.Compact(slices.Sorted(slices.Values(f.others)))
	f.evaluator, err = bexpr.CreateEvaluator(f.rest, bexpr.WithMaxExpressions(MaxSteps))
	return f, err
}

var firstName = regexp.MustCompile(`\w+`)

// Passes reports whether a row meets the filter. It calls subject, for the row's fields, only if it must.
func (f *Filter[Row]) Passes(row Row, subject func(Row) any) (passes bool, err error) {
	var fields reflect.Value
	load := func() reflect.Value {
		if !fields.IsValid() {
			fields = reflect.Indirect(reflect.ValueOf(subject(row)))
		}
		return fields
	}
	for _, t := range f.tests {
		if t.of != nil {
			f.values[t.name] = slices.ContainsFunc(t.of(row), t.meetsText) != t.negated
		} else if f.values[t.name], err = t.meets(load()); err != nil {
			return false, err
		}
	}
	for _, name := range f.others {
		if name != "" && name[0] >= 'A' && name[0] <= 'Z' {
			if field := load().FieldByName(name); field.IsValid() {
				f.values[name] = timeAsText(field.Interface())
			}
		}
	}
	return f.evaluator.Evaluate(f.values)
}

// timeAsText gives go-bexpr a time as JSON has it, and an absent one as empty.
func timeAsText(value any) any {
	at, isTime := value.(time.Time)
	switch {
	case !isTime:
		return value
	case at.IsZero():
		return ""
	}
	return at.UTC().Format(time.RFC3339Nano)
}
