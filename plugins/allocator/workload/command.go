package workload

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/plugins/allocator"
)

// Command is a raw_exec task's config, with its references filled in.
type Command struct {
	Path string
	Args []string
	// WorkDir is empty unless the task names one.
	WorkDir string
}

// Command is [Env.TaskCommand] for a task of a decoded job.
func (e *Env) Command(spec *nomad.Task) (Command, error) {
	task := new(allocator.Task)
	if err := readConfig(task, spec); err != nil {
		return Command{}, err
	}
	return e.TaskCommand(task)
}

// TaskCommand fills in a task's command. It refuses a task with a fault, and text that no process can be given.
func (e *Env) TaskCommand(task *allocator.Task) (Command, error) {
	if task.Fault != "" {
		return Command{}, errors.New(task.Fault)
	}
	command := Command{Path: e.fillWord(task.Command), Args: slices.Clone(task.Args), WorkDir: e.fillWord(task.WorkDir)}
	for i, arg := range task.Args {
		command.Args[i] = e.fillWord(arg)
	}
	if e.spent > allowance {
		return Command{}, errTooLarge
	}
	if command.Path == "" {
		return Command{}, errors.New(`config: "command" is required`)
	}
	for name, value := range e.Vars {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(value, 0) {
			return Command{}, fmt.Errorf("env: a process cannot be given %q, since its name is empty or holds \"=\", or it holds a NUL byte", name)
		}
	}
	return command, nil
}

// fillWord leaves "$${" as "${", as Nomad does in a driver's config but not in env.
func (e *Env) fillWord(word string) string {
	parts := strings.Split(word, "$${")
	for i, part := range parts {
		parts[i] = e.Interpolate(part)
	}
	return strings.Join(parts, "${")
}
