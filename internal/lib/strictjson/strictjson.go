// Package strictjson decodes the JSON that users write. It reads as encoding/json does,
// but refuses unknown fields, and its errors name the line, the field and the cure.
package strictjson

import (
	"bytes"
	stdjson "encoding/json"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

var lenient = json.JoinOptions(
	jsonv1.DefaultOptionsV1(),
	jsonv1.ReportErrorsWithLegacySemantics(false),
	// The integers in a driver's config must stay exact.
	json.WithUnmarshalers(json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, into *any) error {
		if decoder.PeekKind() != '0' {
			return errors.ErrUnsupported
		}
		number, err := decoder.ReadValue()
		*into = stdjson.Number(number)
		return err
	})),
)

var strict = json.JoinOptions(lenient, json.RejectUnknownMembers(true))

// Unmarshal decodes one value. A number in an interface becomes a json.Number. The error is an [*Error].
func Unmarshal(text []byte, into any) error {
	return explain(text, json.Unmarshal(text, into, strict))
}

// UnmarshalForeign is Unmarshal, but lets an unknown field pass if it is empty,
// as the clients of other versions send the fields that this one lacks.
func UnmarshalForeign[T any](text []byte, into *T) error {
	err := json.Unmarshal(text, into, strict)
	if errors.Is(err, json.ErrUnknownName) {
		*into = *new(T)
		if err = json.Unmarshal(text, into, lenient); err == nil {
			return Unmarshal(blankEmptyMembers(text), new(T))
		}
	}
	return explain(text, err)
}

// UnmarshalKnown passes over unknown fields.
func UnmarshalKnown(text []byte, into any) error {
	return explain(text, json.Unmarshal(text, into, lenient))
}

// CheckFile finds bad syntax, deep nesting, and a key given twice, of which a decoder takes the later or mixes the two.
func CheckFile(text []byte) error {
	return explain(text, json.Unmarshal(text, new(jsontext.Value), jsontext.AllowInvalidUTF8(true)))
}

// IsEmpty reports whether a value is null, false, zero, or has nothing in it.
func IsEmpty(value []byte) bool {
	switch string(value) {
	case "null", `""`, "0", "false", "[]", "{}":
		return true
	}
	return false
}

// blankEmptyMembers overwrites the empty members of valid JSON with spaces, so that the rest keeps its lines.
func blankEmptyMembers(text []byte) []byte {
	blanked := bytes.Clone(text)
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), lenient)
	for {
		from := int(decoder.InputOffset()) // Before the comma, if there is one.
		if _, err := decoder.ReadToken(); err != nil {
			return blanked
		}
		if in, count := decoder.StackIndex(decoder.StackDepth()); in != '{' || count%2 == 0 {
			continue // The token was no name.
		}
		next := bytes.TrimLeft(text[decoder.InputOffset():], " \t\r\n:")
		if (next[0] == '{' || next[0] == '[') && !IsEmpty(next[:2]) {
			continue
		}
		if value, _ := decoder.ReadValue(); IsEmpty(value) {
			blank(blanked, from, int(decoder.InputOffset()))
		}
	}
}

// blank takes a member's comma with it: the one before it or, if that is gone, the one after.
func blank(text []byte, from, to int) {
	if rest := bytes.TrimLeft(text[to:], " \t\r\n"); bytes.TrimSpace(text[from:to])[0] != ',' && rest[0] == ',' {
		to = len(text) - len(rest) + 1
	}
	for i := from; i < to; i++ {
		if text[i] != '\n' {
			text[i] = ' '
		}
	}
}
