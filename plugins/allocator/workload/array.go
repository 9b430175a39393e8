package workload

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/plugins/allocator/indices"
)

// The meta keys of usher's own that bear on a task's environment.
const (
	arrayKey   = "usher_array"
	linesKey   = "usher_lines"
	literalKey = "usher_literal_env"
)

const indexVar, lineVar = "USHER_INDEX", "USHER_LINE"

// index returns the allocation's index as users know it.
func (w *Workload) index() int {
	var list indices.List
	if text := cmp.Or(w.Group.Meta[arrayKey], w.Job.Meta[arrayKey]); text != "" {
		list, _ = indices.Parse(text) // It was checked at submission.
	}
	return list.At(int(w.Allocation.GetIndex()))
}

// forIndex returns a task as this index of its array runs it: with the index and its
// line in the environment, and without the other lines. Doing so twice changes nothing.
func (w *Workload) forIndex(spec *nomad.Task) *nomad.Task {
	lines, hasLines := spec.Meta[linesKey]
	if value(w.Group.Count) < 2 && !hasLines && w.Group.Meta[arrayKey]+w.Job.Meta[arrayKey] == "" {
		return spec
	}
	task, index, literal := *spec, strconv.Itoa(w.index()), literalNames(spec)
	task.Env = make(map[string]string, len(spec.Env)+2)
	for name, text := range spec.Env {
		if !slices.Contains(literal, name) {
			text = strings.ReplaceAll(text, "${"+indexVar+"}", index)
		}
		task.Env[name] = text
	}
	task.Env[indexVar] = index
	if hasLines {
		for range w.Allocation.GetIndex() {
			_, lines, _ = strings.Cut(lines, "\n")
		}
		task.Env[lineVar], _, _ = strings.Cut(lines, "\n")
		task.Meta = maps.Clone(spec.Meta)
		task.Meta[literalKey] = strings.Join(append(literal, lineVar), ",")
		delete(task.Meta, linesKey)
	}
	return &task
}

func literalNames(spec *nomad.Task) []string {
	return strings.FieldsFunc(spec.Meta[literalKey], func(r rune) bool { return r == ',' })
}

// splitEnv sets apart the variables whose values hold no references, whatever they look like.
func splitEnv(spec *nomad.Task) (filled, literal map[string]string) {
	names := literalNames(spec)
	if len(names) == 0 {
		return spec.Env, nil
	}
	filled, literal = maps.Clone(spec.Env), map[string]string{}
	for _, name := range names {
		if text, set := filled[name]; set {
			literal[name] = text
			delete(filled, name)
		}
	}
	return filled, literal
}
