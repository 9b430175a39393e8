package jobspec

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"weak"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/state"
)

// DecodeGroup is Decode for a job that holds only the named group. Its cost does not grow with the others.
func DecodeGroup(spec *state.Spec, group string) (*nomad.Job, error) {
	if len(spec.Groups) == 1 && spec.Groups[0].Name == group {
		return Decode(spec.Source)
	}
	layout := layoutOf(spec)
	at, found := layout.groups[group]
	if !found {
		return nil, fmt.Errorf("the stored jobspec has no group %q", group)
	}
	source := spec.Source
	return Decode(slices.Concat(source[:layout.all.from], source[at.from:at.to], source[layout.all.to:]))
}

// layout says where the groups lie in a Source.
type layout struct {
	all    span
	groups map[string]span
}

type span struct{ from, to int }

// layouts holds a spec's layout for as long as the spec itself is in use. A
// cache of fixed size would be defeated by many large jobs that take turns.
var layouts sync.Map

func layoutOf(spec *state.Spec) *layout {
	key := weak.Make(spec)
	if known, ok := layouts.Load(key); ok {
		return known.(*layout)
	}
	l := &layout{groups: make(map[string]span, len(spec.Groups))}
	if spans := groupSpans(spec.Source); len(spans) == len(spec.Groups) {
		for i, at := range spans {
			l.all, l.groups[spec.Groups[i].Name] = span{spans[0].from, at.to}, at
		}
	}
	layouts.Store(key, l)
	runtime.AddCleanup(spec, layouts.Delete, any(key))
	return l
}

// groupSpans finds the objects in the job's list of groups.
func groupSpans(source []byte) (spans []span) {
	const inJob, inList = 1, 2
	depth, listing, quoted, groupsKey := 0, false, false, abbreviations["TaskGroups"]
	for i := 1; i < len(source); i++ {
		switch c := source[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == groupsKey && depth == inJob:
			listing = true
		case c == '{' || c == '[':
			if listing && depth == inList {
				spans = append(spans, span{from: i})
			}
			depth++
		case c == '}' || c == ']':
			if depth--; listing && depth == inList {
				spans[len(spans)-1].to = i + 1
			} else if listing && depth == inJob {
				return spans
			}
		}
	}
	return nil
}
