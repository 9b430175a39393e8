package jobspec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/hashicorp/hcl/v2"
	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/internal/lib/hcltext"
	"github.com/usher/usher/internal/lib/textfile"
)

// Each object may become a struct a hundred times its size.
const maxJSONObjects = 50_000

// envelope reads a job with or without the outer key.
type envelope struct {
	nomad.Job
	Wrapped *nomad.Job `json:"Job"`
}

// ParseJSON reads a job in Nomad's JSON, with or without the outer Job key. It
// refuses a field that it does not know, unless that is empty, as clients of
// other versions send them.
func ParseJSON(data []byte) (*nomad.Job, error) {
	text, err := hcltext.Clean(data)
	if err != nil {
		return nil, err
	}
	return parseJSON("job", text)
}

func parseJSON(name string, text []byte) (*nomad.Job, error) {
	if bytes.Count(text, []byte("{")) > maxJSONObjects {
		return nil, hcltext.Faults{{File: name, Message: fmt.Sprintf("the job has more than %d objects", maxJSONObjects)}}
	}
	e := new(envelope)
	decoder := numberDecoder(text)
	decoder.DisallowUnknownFields()
	if decoder.Decode(e) != nil || len(bytes.TrimSpace(text[decoder.InputOffset():])) > 0 {
		// Only a job that is out of the ordinary pays for finding the lines.
		if err := auditJSON(name, text); err != nil {
			return nil, err
		}
		e = new(envelope)
		if err := numberDecoder(text).Decode(e); err != nil {
			return nil, hcltext.Faults{{File: name, Message: err.Error()}}
		}
	}
	if e.Wrapped != nil {
		return e.Wrapped, nil
	}
	return &e.Job, nil
}

// checkJSONFile finds bad syntax, deep nesting, and a key given twice, of which a decoder would silently take the later or mix the two.
func checkJSONFile(name string, text []byte) hcltext.Faults {
	at := func(offset int64, message string) hcltext.Faults {
		return hcltext.Faults{{File: name, Line: 1 + bytes.Count(text[:offset], []byte("\n")), Message: message}}
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		return at(syntax.Offset, "invalid JSON: "+textfile.ExplainJSON(syntax))
	}
	_, err := jsontext.NewDecoder(bytes.NewReader(text), jsontext.AllowInvalidUTF8(true)).ReadValue()
	if repeat, ok := errors.AsType[*jsontext.SyntacticError](err); ok && errors.Is(err, jsontext.ErrDuplicateName) {
		return at(repeat.ByteOffset, fmt.Sprintf("%.80q is given twice: remove one", repeat.JSONPointer.LastToken()))
	}
	return nil
}

// numberDecoder keeps the integers in a driver's config exact.
func numberDecoder(text []byte) *json.Decoder {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder
}

// audit walks valid JSON beside the type that it should fit.
type audit struct {
	*json.Decoder
	text    []byte
	at      hcl.Range
	faults  hcltext.Faults
	wrapped bool
}

func auditJSON(name string, text []byte) error {
	a := &audit{Decoder: numberDecoder(text), text: text, at: hcl.Range{Filename: name, Start: hcl.InitialPos}}
	var top struct{ Job json.RawMessage }
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &top)); ok {
		a.faults.Addf(a.seek(syntax.Offset), "invalid JSON: %s", textfile.ExplainJSON(syntax))
	} else if a.wrapped = top.Job != nil; a.wrapped {
		a.value("the request", reflect.TypeFor[envelope]())
	} else {
		a.value("Job", reflect.TypeFor[nomad.Job]())
	}
	return a.faults.Err()
}

func (a *audit) seek(offset int64) hcl.Range {
	a.at.Start.Line += bytes.Count(a.text[a.at.Start.Byte:offset], []byte("\n"))
	a.at.Start.Byte = int(offset)
	return a.at
}

func (a *audit) raw() (raw json.RawMessage) {
	_ = a.Decode(&raw) // The syntax has been checked.
	return raw
}

func (a *audit) value(name string, t reflect.Type) {
	t = indirect(t)
	next := bytes.TrimLeft(a.text[a.InputOffset():], " \t\r\n:,")[0]
	switch {
	case next == '{' && t.Kind() == reflect.Struct:
		_, _ = a.Token()
		for a.More() {
			key, _ := a.Token()
			a.member(fmt.Sprint(key), t)
		}
		_, _ = a.Token()
	case next == '[' && t.Kind() == reflect.Slice:
		_, _ = a.Token()
		for a.More() {
			a.value("each of "+name, t.Elem())
		}
		_, _ = a.Token()
	default:
		where := a.seek(a.InputOffset())
		if raw := a.raw(); len(a.faults) < maxFaults && json.Unmarshal(raw, reflect.New(t).Interface()) != nil {
			want := describe(t)
			if t == reflect.TypeFor[time.Duration]() {
				want = "a number of nanoseconds"
			}
			a.faults.Addf(where, "%s must be %s, not %.40s", name, want, raw)
		}
	}
}

func (a *audit) member(key string, parent reflect.Type) {
	if parent == reflect.TypeFor[envelope]() && !strings.EqualFold(key, "Job") {
		a.raw() // The other keys of a registration are not the job's.
		return
	}
	var names []string
	for _, f := range fieldsOf(parent) {
		if f.jsonName != "" && strings.EqualFold(f.jsonName, key) {
			a.value(key, f.kind)
			return
		}
		names = append(names, f.jsonName)
	}
	where := a.seek(a.InputOffset())
	if !IsEmptyJSON(a.raw()) && len(a.faults) < maxFaults {
		a.faults.Addf(where, "%s has no field %q%s", parent.Name(), key, hcltext.Suggest(key, names))
	}
}

// IsEmptyJSON reports whether a value is one that the clients of other versions send for the fields that this one lacks.
func IsEmptyJSON(value json.RawMessage) bool {
	switch string(value) {
	case "null", `""`, "0", "false", "[]", "{}":
		return true
	}
	return false
}

// describe names a type as a user would.
func describe(t reflect.Type) string {
	switch t = indirect(t); t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list, each item " + describe(t.Elem())
	case reflect.Map:
		if t.Elem().Kind() == reflect.String {
			return "a map of strings"
		}
		return "a map"
	case reflect.Struct:
		return "an object"
	case reflect.Int8:
		return "a whole number from -100 to 100"
	case reflect.Uint8:
		return "a whole number from 0 to 100"
	}
	return "a whole number"
}
