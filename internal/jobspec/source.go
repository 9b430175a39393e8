package jobspec

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"sync"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/internal/lib/strictjson"
)

// A Spec's Source is this byte, then the job in Nomad's JSON with keys in a
// fixed order, the common ones abbreviated, and without whatever is empty or a
// default. The defaults are thereby part of the format, and a test pins them.
const sourceFormat = 1

// Decode returns the job in a Spec's Source, with its defaults filled in.
func Decode(source []byte) (*nomad.Job, error) {
	if len(source) == 0 {
		return nil, errors.New("the job has no stored jobspec")
	}
	if source[0] != sourceFormat {
		return nil, fmt.Errorf("the stored jobspec has format %d, and this version of usher reads %d: upgrade it", source[0], sourceFormat)
	}
	job := &nomad.Job{Type: new(nomad.JobTypeBatch)}
	if err := strictjson.UnmarshalKnown(spellOut(source[1:]), job); err != nil {
		return nil, fmt.Errorf("cannot read the stored jobspec: %w", err)
	}
	fillDefaults(job)
	return job, nil
}

// baselines holds, by type, the values that fillDefaults gives whatever else the job says.
var baselines = func() map[reflect.Type]reflect.Value {
	task := &nomad.Task{Templates: []*nomad.Template{{}}}
	group := &nomad.TaskGroup{Tasks: []*nomad.Task{task}}
	job := &nomad.Job{Type: new(nomad.JobTypeBatch), TaskGroups: []*nomad.TaskGroup{group}}
	fillDefaults(job)
	job.Name, task.RestartPolicy = nil, nil // These follow the ID and the group.
	byType := map[reflect.Type]reflect.Value{}
	for _, baseline := range []any{job, group, task, task.Templates[0]} {
		byType[reflect.TypeOf(baseline)] = reflect.ValueOf(baseline)
	}
	return byType
}()

// encodeSource encodes a job whose defaults are filled in, and spoils it for other uses.
func encodeSource(job *nomad.Job) ([]byte, error) {
	if *job.Name == *job.ID {
		job.Name = nil
	}
	if slices.Equal(job.Datacenters, []string{"*"}) {
		job.Datacenters = nil
	}
	for _, group := range job.TaskGroups {
		for _, task := range group.Tasks {
			if reflect.DeepEqual(task.RestartPolicy, group.RestartPolicy) {
				task.RestartPolicy = nil
			}
		}
	}
	e := newEncoder()
	defer e.release()
	e.out = append(e.out, sourceFormat)
	e.item(reflect.ValueOf(job))
	return append(make([]byte, 0, len(e.out)), e.out...), e.err
}

type encoder struct {
	out []byte
	err error
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

func newEncoder() *encoder { return encoders.Get().(*encoder) }

func (e *encoder) release() {
	*e = encoder{out: e.out[:0]}
	encoders.Put(e)
}

func (e *encoder) item(v reflect.Value) { e.value(v, baselines[v.Type()]) }

// value writes v, less what it has in common with baseline, if that is valid.
func (e *encoder) value(v, baseline reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		e.value(v.Elem(), reflect.Indirect(baseline))
	case reflect.Struct:
		e.structure(v, baseline)
	case reflect.String:
		e.text(v.String())
	case reflect.Int, reflect.Int64:
		e.out = strconv.AppendInt(e.out, v.Int(), 10)
	case reflect.Bool:
		e.out = strconv.AppendBool(e.out, v.Bool())
	case reflect.Slice:
		e.out = append(e.out, '[')
		for i := range v.Len() {
			e.separate()
			e.item(v.Index(i))
		}
		e.out = append(e.out, ']')
	default:
		e.plain(v.Interface())
	}
}

func (e *encoder) structure(v, baseline reflect.Value) {
	e.out = append(e.out, '{')
	for _, f := range fieldsOf(v.Type()) {
		item := v.Field(f.index)
		kind := item.Kind()
		if f.jsonName == "" || isEmpty(item, kind) {
			continue
		}
		var usual reflect.Value
		if kind == reflect.Pointer && baseline.IsValid() && !baseline.Field(f.index).IsNil() {
			usual = baseline.Field(f.index)
			if item.Elem().Kind() != reflect.Struct && item.Elem().Equal(usual.Elem()) {
				continue
			}
		}
		before := len(e.out)
		e.key(f.jsonName)
		start := len(e.out)
		if e.value(item, usual); usual.IsValid() && string(e.out[start:]) == "{}" {
			e.out = e.out[:before]
		}
	}
	e.out = append(e.out, '}')
}

func isEmpty(v reflect.Value, kind reflect.Kind) bool {
	switch kind {
	case reflect.Pointer:
		return v.IsNil()
	case reflect.Slice, reflect.Map, reflect.String:
		return v.Len() == 0
	}
	return v.IsZero()
}

// plain writes a value in full. The common kinds are spelt out for speed.
func (e *encoder) plain(v any) {
	switch v := v.(type) {
	case string:
		e.text(v)
	case map[string]string:
		encodeMap(e, v, e.text)
	case map[string]any:
		encodeMap(e, v, e.plain)
	case []string:
		e.item(reflect.ValueOf(v))
	case []any:
		e.out = append(e.out, '[')
		for _, item := range v {
			e.separate()
			e.plain(item)
		}
		e.out = append(e.out, ']')
	case json.Number:
		// 1.0 and 1 are the same number.
		if n, err := v.Int64(); err == nil {
			e.marshal(n)
		} else {
			n, _ := v.Float64() // Out of range, it is an infinity, which marshal refuses.
			e.marshal(n)
		}
	default:
		e.marshal(v)
	}
}

func encodeMap[T any](e *encoder, items map[string]T, encode func(T)) {
	e.out = append(e.out, '{')
	keys := make([]string, 0, 8) // Most maps are this small, and then cost no allocation.
	for key := range items {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	for _, key := range keys {
		e.key(key)
		encode(items[key])
	}
	e.out = append(e.out, '}')
}

func (e *encoder) marshal(v any) {
	encoded, err := json.Marshal(v)
	if e.out = append(e.out, encoded...); err != nil {
		e.err = err
	}
}

func (e *encoder) separate() {
	e.out = separated(e.out)
}

// separated appends a comma, unless the next item is the first of its list or object.
func separated(text []byte) []byte {
	if len(text) == 0 || text[len(text)-1] == '{' || text[len(text)-1] == '[' {
		return text
	}
	return append(text, ',')
}

func (e *encoder) key(name string) {
	if abbreviation, ok := abbreviations[name]; ok {
		e.out = append(e.out, abbreviation)
		return
	}
	e.separate()
	e.text(name)
	e.out = append(e.out, ':')
}

func (e *encoder) text(s string) {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			e.marshal(s)
			return
		}
	}
	e.out = append(append(append(e.out, '"'), s...), '"')
}
