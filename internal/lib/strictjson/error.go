package strictjson

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/usher/usher/internal/lib/hcltext"
)

// Error is the first thing that is wrong with a text.
type Error struct {
	Line    int
	Message string
	// Err is the decoder's own error, which wraps that of any UnmarshalJSONFrom method.
	Err error
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

func (e *Error) Unwrap() error { return e.Err }

func explain(text []byte, err error) error {
	at := func(offset int64, message string) error {
		return &Error{1 + bytes.Count(text[:min(int(offset), len(text))], []byte("\n")), message, err}
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return at(syntax.ByteOffset, fmt.Sprintf("%.80q is given twice: remove one", syntax.JSONPointer.LastToken()))
		}
		return at(syntax.ByteOffset, "invalid JSON: "+ExplainSyntax(syntax))
	}
	mismatch, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	if errors.Is(err, json.ErrUnknownName) {
		return at(mismatch.ByteOffset, unknownField(mismatch))
	}
	want := Describe(mismatch.GoType)
	if mismatch.GoType == reflect.TypeFor[time.Duration]() {
		want = "a number of nanoseconds"
	}
	got := text[mismatch.ByteOffset:]
	if value, err := jsontext.NewDecoder(bytes.NewBuffer(got), lenient).ReadValue(); err == nil {
		got = value
	}
	return at(mismatch.ByteOffset, fmt.Sprintf("%.200s must be %s, not %.40s", cmp.Or(path(mismatch.JSONPointer), "the JSON"), want, got))
}

// ExplainSyntax adds the likely cure to a decoder's message, which names only the character where it stopped.
func ExplainSyntax(err *jsontext.SyntacticError) string {
	message := err.Err.Error()
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return "it ends too soon"
	case strings.Contains(message, "',' at start of value"), strings.Contains(message, "'}' at start of string"), strings.Contains(message, "']' at start of value"):
		return message + ": remove any comma after the last item"
	case strings.Contains(message, "'/' "), strings.Contains(message, "'#' "):
		return message + ": JSON has no comments"
	case strings.Contains(message, "'N' at start of value"), strings.Contains(message, "'I' at start of value"):
		return message + ": JSON has no NaN, None or Infinity, and text needs quotes"
	}
	return message
}

func unknownField(err *json.SemanticError) string {
	var known []string
	for _, field := range reflect.VisibleFields(err.GoType) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); field.IsExported() && !field.Anonymous && name != "-" {
			known = append(known, cmp.Or(name, field.Name))
		}
	}
	name := err.JSONPointer.LastToken()
	message := fmt.Sprintf("unknown field %.80q", name)
	if parent := path(err.JSONPointer.Parent()); parent != "" {
		message += fmt.Sprintf(" in %.200s", parent)
	}
	return message + hcltext.Suggest(name, known)
}

// path writes a pointer as jq would: Job.TaskGroups[0].Count.
func path(pointer jsontext.Pointer) string {
	var steps strings.Builder
	for step := range pointer.Tokens() {
		if _, err := strconv.Atoi(step); err == nil {
			steps.WriteString("[" + step + "]")
		} else {
			steps.WriteString("." + step)
		}
	}
	return strings.TrimPrefix(steps.String(), ".")
}

// Describe names a type as a user would.
func Describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Pointer:
		return Describe(t.Elem())
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return "a string of base64"
		}
		return "a list, each item " + Describe(t.Elem())
	case reflect.Map:
		if t.Elem().Kind() == reflect.String {
			return "a map of strings"
		}
		return "a map"
	case reflect.Struct:
		if t == reflect.TypeFor[time.Time]() {
			return "a time in RFC 3339"
		}
		return "an object"
	case reflect.Int8:
		return "a whole number from -100 to 100"
	case reflect.Uint8:
		return "a whole number from 0 to 100"
	}
	return "a whole number"
}
