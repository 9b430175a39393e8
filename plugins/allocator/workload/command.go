package workload

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	nomad "github.com/hashicorp/nomad/api"
)

// Command is a raw_exec task's config, with its references filled in.
type Command struct {
	Path string
	Args []string
	// WorkDir is empty unless the task names one.
	WorkDir string
}

// Command reads the task's raw_exec config. It refuses another driver, a
// setting that it does not know, and text that no process can be given.
func (e *Env) Command(task *nomad.Task) (Command, error) {
	if task.Driver != "raw_exec" {
		return Command{}, fmt.Errorf("driver %q is not supported here; use \"raw_exec\"", task.Driver)
	}
	var command Command
	for _, key := range slices.Sorted(maps.Keys(task.Config)) {
		var err error
		switch value := task.Config[key]; key {
		case "command":
			command.Path, err = e.configText(value)
		case "args":
			command.Args, err = e.configList(value)
		case "work_dir":
			command.WorkDir, err = e.configText(value)
		default:
			err = errors.New("is not supported here; raw_exec takes command, args and work_dir")
		}
		if err != nil {
			return Command{}, fmt.Errorf("config: %q %w", key, err)
		}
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

func (e *Env) configList(value any) ([]string, error) {
	items, ok := value.([]any)
	if !ok && value != nil {
		return nil, errors.New("must be a list of strings")
	}
	list := make([]string, len(items))
	for i, item := range items {
		var err error
		if list[i], err = e.configText(item); err != nil {
			return nil, fmt.Errorf("item %d %w", i+1, err)
		}
	}
	return list, nil
}

// configText converts a value as HCL would. In a driver's config, unlike in
// env, Nomad reads "$${" as a "${" that is to be left alone.
func (e *Env) configText(value any) (string, error) {
	switch value := value.(type) {
	case bool:
		return strconv.FormatBool(value), nil
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64), nil
	case json.Number:
		if n, err := value.Float64(); err == nil && strings.ContainsAny(value.String(), ".eE") {
			return e.configText(n)
		}
		return value.String(), nil
	case string:
		parts := strings.Split(value, "$${")
		for i, part := range parts {
			parts[i] = e.Interpolate(part)
		}
		text := strings.Join(parts, "${")
		if strings.ContainsRune(text, 0) {
			return "", errors.New("holds a NUL byte")
		}
		return text, nil
	}
	return "", errors.New("must be a string")
}
