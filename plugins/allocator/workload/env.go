package workload

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/plugins/allocator"
)

// Place is where a task runs. Any part may be left out.
type Place struct {
	// Node supplies NOMAD_DC, the MHz of a core, and names such as ${attr.kernel.name}.
	Node *allocator.Node
	// AllocDir, TaskDir and SecretsDir become NOMAD_ALLOC_DIR, NOMAD_TASK_DIR
	// and NOMAD_SECRETS_DIR.
	AllocDir, TaskDir, SecretsDir string
	// Defaults are variables such as PATH, which the task's own override.
	Defaults map[string]string
}

// Env is what a task's ${...} references can name.
type Env struct {
	// Vars is the environment of the task's process.
	Vars map[string]string

	node  map[string]string
	spent int
}

// allowance bounds the text that references and templates yield for one task,
// since a few references to a long value can multiply into gigabytes.
const allowance = 16 << 20

var errTooLarge = fmt.Errorf("references and templates yield more than the limit of %d MiB", allowance>>20)

func (e *Env) spend(bytes int) bool {
	e.spent += bytes
	return e.spent <= allowance
}

// Env is [NewEnv] for a task of a decoded job.
func (w *Workload) Env(task *nomad.Task, place Place) *Env {
	return NewEnv(w.Allocation, w.task(task), place)
}

// NewEnv builds a task's environment: the place's defaults, the NOMAD_*
// variables, and the task's env block with its references filled in.
func NewEnv(allocation *allocator.Allocation, task *allocator.Task, place Place) *Env {
	env := &Env{Vars: make(map[string]string, 32), node: place.Node.GetAttributes()}
	maps.Copy(env.Vars, place.Defaults)

	id := allocation.GetId()
	for name, value := range map[string]string{
		"NOMAD_ALLOC_DIR":      place.AllocDir,
		"NOMAD_TASK_DIR":       place.TaskDir,
		"NOMAD_SECRETS_DIR":    place.SecretsDir,
		"NOMAD_ALLOC_ID":       id,
		"NOMAD_SHORT_ALLOC_ID": id[:min(8, len(id))],
		"NOMAD_ALLOC_NAME":     allocationName(allocation),
		"NOMAD_ALLOC_INDEX":    strconv.Itoa(int(allocation.GetIndex())),
		"NOMAD_GROUP_NAME":     allocation.GetGroup(),
		"NOMAD_TASK_NAME":      task.Name,
		"NOMAD_JOB_ID":         allocation.GetJobId(),
		"NOMAD_JOB_NAME":       task.JobName,
		"NOMAD_REGION":         task.Region,
		"NOMAD_JOB_PARENT_ID":  allocation.GetParentId(),
		"NOMAD_NAMESPACE":      allocation.GetNamespace(),
		"NOMAD_DC":             place.Node.GetDatacenter(),
	} {
		if value != "" {
			env.Vars[name] = value
		}
	}
	env.setLimit("NOMAD_CPU_LIMIT", task.CpuMhz+task.Cores*cmp.Or(place.Node.GetCoreMhz(), 1000))
	env.setLimit("NOMAD_MEMORY_LIMIT", task.MemoryMb)
	env.setLimit("NOMAD_MEMORY_MAX_LIMIT", task.MemoryMaxMb)
	env.setLimit("USHER_PREEMPTIONS", int64(allocation.GetPreemptions()))
	env.add(metaVars(task.Meta))
	maps.Copy(env.Vars, task.LiteralEnv)
	env.add(task.Env)
	return env
}

func (e *Env) setLimit(name string, limit int64) {
	if limit != 0 {
		e.Vars[name] = strconv.FormatInt(limit, 10)
	}
}

// add sets variables whose values may name those set before, but not each
// other: a block has no order.
func (e *Env) add(vars map[string]string) {
	filled := make(map[string]string, len(vars))
	for name, value := range vars {
		filled[name] = e.Interpolate(value)
	}
	maps.Copy(e.Vars, filled)
}

var notInMetaName = regexp.MustCompile(`[^\w.]`)

// metaVars names each key both in capitals and as written. Where the two
// forms of different keys meet, the key as written wins.
func metaVars(meta map[string]string) map[string]string {
	vars := make(map[string]string, 2*len(meta))
	keys := slices.Sorted(maps.Keys(meta))
	for _, key := range keys {
		vars["NOMAD_META_"+notInMetaName.ReplaceAllString(strings.ToUpper(key), "_")] = meta[key]
	}
	for _, key := range keys {
		vars["NOMAD_META_"+notInMetaName.ReplaceAllString(key, "_")] = meta[key]
	}
	return vars
}

// lookup finds a variable or an attribute of the node.
func (e *Env) lookup(name string) (string, bool) {
	if value, ok := e.Vars[name]; ok {
		return value, true
	}
	value, ok := e.node[name]
	return value, ok
}

var reference = regexp.MustCompile(`\$\{[\w.-]+\}`)

// Interpolate fills in each ${name} that it knows and leaves the others, which
// may be meant for a shell. What it fills in is not read again. Past 16 MiB in
// all it fills in nothing more, and Command fails.
func (e *Env) Interpolate(text string) string {
	if !strings.Contains(text, "${") {
		return text
	}
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		if value, ok := e.lookup(match[2 : len(match)-1]); ok && e.spend(len(value)) {
			return value
		}
		return match
	})
}

// List returns the variables as sorted NAME=value strings.
func (e *Env) List() []string {
	list := make([]string, 0, len(e.Vars))
	for name, value := range e.Vars {
		list = append(list, name+"="+value)
	}
	slices.Sort(list)
	return list
}
