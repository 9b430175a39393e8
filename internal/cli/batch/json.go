package batch

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/usher/usher/internal/lib/strictjson"
	"github.com/usher/usher/internal/lib/textfile"
)

var errJobTooLong = fmt.Errorf("the JSON of one job is over the limit of %d MiB: give an array of jobs, or an object on each line", textfile.MaxLineBytes>>20)

// countedText counts the lines that a decoder has taken, and bounds what it takes for one value.
type countedText struct {
	io.Reader
	lines, sinceValue int
	// err is why reading failed, which a decoder passes on as one of syntax.
	err error
}

func (c *countedText) Read(into []byte) (int, error) {
	if c.sinceValue > textfile.MaxLineBytes {
		c.err = errJobTooLong
		return 0, c.err
	}
	// A little at a time, since what the decoder holds is searched for each job.
	n, err := c.Reader.Read(into[:min(len(into), 4096)])
	c.lines, c.sinceValue = c.lines+countLines(into[:n]), c.sinceValue+n
	if !errors.Is(err, io.EOF) {
		c.err = err
	}
	return n, err
}

func countLines(text []byte) int { return bytes.Count(text, []byte("\n")) }

// values is a stream of JSON values that knows their lines.
type values struct {
	*jsontext.Decoder
	text *countedText
}

// line returns where the decoder stands, or with skipSpace where its next value does.
func (v *values) line(skipSpace bool) int {
	unread := v.UnreadBuffer()
	if skipSpace {
		unread = bytes.TrimLeft(unread, ", \t\r\n")
	}
	return 1 + v.text.lines - countLines(unread)
}

func (v *values) fault(err error) error {
	if v.text.err != nil {
		err = v.text.err
	} else if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the file ends before the JSON that starts here does: it may be cut short")
	} else if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		err = errors.New("what starts here is not JSON: " + strictjson.ExplainSyntax(syntax))
	}
	return onLine(v.line(true), err)
}

// readJSON reads objects one after another, or in an array.
func readJSON(text io.Reader, parent *Parent, isArray bool, yield func(Job, error) bool) error {
	v := &values{text: &countedText{Reader: text}}
	v.Decoder = jsontext.NewDecoder(v.text, keepRepeats, jsontext.AllowInvalidUTF8(true))
	if isArray {
		_, _ = v.ReadToken() // The bracket has been seen.
	}
	for number := 1; !isArray || v.PeekKind() != ']'; number++ {
		raw, err := v.ReadValue()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return v.fault(err)
		}
		v.text.sinceValue = 0
		job := parent.newJob(v.line(false) - countLines(raw))
		if isArray {
			job.number = number
		}
		if err := parent.fill(&job, raw); !yield(job, job.fault(err)) {
			return nil
		}
	}
	_, _ = v.ReadToken() // The bracket has been seen.
	if _, err := v.ReadToken(); err == nil {
		return onLine(v.line(false), errors.New("there is more after the array's end: put all jobs in one array"))
	} else if !errors.Is(err, io.EOF) {
		return v.fault(err)
	}
	return nil
}

type member struct {
	name  string
	value jsontext.Value
}

// object is no map, in which the later of two equal names would hide the earlier.
type object []member

func (o *object) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	_, err := decoder.ReadToken()
	for err == nil {
		var token jsontext.Token
		if token, err = decoder.ReadToken(); err != nil || token.Kind() == '}' {
			break
		}
		m := member{name: token.String()}
		m.value, err = decoder.ReadValue()
		*o = append(*o, member{m.name, m.value.Clone()})
	}
	return err
}

var keepRepeats = jsontext.AllowDuplicateNames(true)

// members lists a job's keys, with those inside Meta as "meta.KEY".
func (p *Parent) members(raw []byte) (all object, err error) {
	var outer object
	if !utf8.Valid(raw) {
		return nil, errors.New("the text is not UTF-8: save the file as UTF-8")
	} else if raw[0] != '{' {
		return nil, fmt.Errorf("%.40s is no job: write an object, such as {\"key\": \"value\"}", raw)
	} else if jsonv2.Unmarshal(raw, &outer, keepRepeats) != nil {
		// The stream's decoder has passed it, and is laxer in this alone.
		return nil, errors.New(`a \u escape stands for half of a character: write the character itself`)
	}
	for _, m := range outer {
		if _, isKey := p.metaField(m.name); isKey || !strings.EqualFold(m.name, "Meta") {
			all = append(all, m)
			continue
		}
		var meta object
		if m.value.Kind() != 'n' && (m.value.Kind() != '{' || jsonv2.Unmarshal(m.value, &meta, keepRepeats) != nil) {
			return nil, fmt.Errorf("%s must be an object of keys and values", m.name)
		}
		for _, inner := range meta {
			all = append(all, member{"meta." + inner.name, inner.value})
		}
	}
	return all, nil
}

// fill takes a job as the API does, or with its meta keys beside the rest as in a table.
func (p *Parent) fill(job *Job, raw []byte) error {
	members, err := p.members(raw)
	if err != nil {
		return err
	}
	var given []field
	for _, m := range members {
		f, err := p.jsonField(m.name)
		if err == nil && slices.Contains(given, f) {
			err = fmt.Errorf("%q is given twice: remove one", f.name)
		} else if err == nil {
			err = job.setJSON(f, m.value)
		}
		if err != nil {
			return err
		}
		given = append(given, f)
	}
	return nil
}

func (p *Parent) jsonField(name string) (field, error) {
	switch f, ok := p.field(name); {
	case !ok && strings.EqualFold(name, "Jobs"):
		return f, fmt.Errorf("give the array of jobs alone, as jq .%s prints it", name)
	case !ok:
		return f, p.unknown(strings.TrimPrefix(name, "meta."), "add it there or remove it here")
	case f != payload:
		return f, nil
	case name == "Payload":
		return payloadBase64, nil
	}
	return field{}, fmt.Errorf("%q could be text or base64: call it %s or %s", name, payloadText.name, payloadBase64.name)
}

// setJSON keeps a number as it is written, so that 1.10 and 20 digits stay what they are.
func (j *Job) setJSON(f field, value jsontext.Value) error {
	text := string(value)
	switch value[0] {
	case 'n':
		return nil
	case '{', '[':
		return fmt.Errorf("%q must be text or a number: put JSON inside a string", f.name)
	case '"':
		_ = jsonv2.Unmarshal(value, &text) // The decoder has checked it.
	}
	if text == "" && !f.isMeta {
		return nil
	}
	return j.set(f, text)
}
