package workload

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/usher/usher/plugins/allocator"
)

// Tasks returns what an allocation is to run, which is at least one task. It decodes the job
// only if usher sent that in their place, as it does unless Capabilities.ReadsTasks is set.
func Tasks(allocation *allocator.Allocation) ([]*allocator.Task, error) {
	if len(allocation.GetTasks()) > 0 {
		return allocation.Tasks, nil
	}
	w, err := Decode(allocation)
	if err != nil {
		return nil, err
	}
	return w.Tasks(), nil
}

// Tasks translates the group's tasks. They share maps with the job.
func (w *Workload) Tasks() []*allocator.Task {
	tasks := make([]*allocator.Task, len(w.Group.Tasks))
	for i, spec := range w.Group.Tasks {
		tasks[i] = w.task(w.forIndex(spec))
	}
	return tasks
}

func (w *Workload) task(spec *nomad.Task) *allocator.Task {
	resources, lifecycle, logs := value(spec.Resources), value(spec.Lifecycle), value(spec.LogConfig)
	task := &allocator.Task{
		Name: spec.Name, JobName: w.JobName(), Region: value(w.Job.Region), Meta: w.Meta(spec), User: spec.User,
		CpuMhz: int64(value(resources.CPU)), MemoryMb: int64(value(resources.MemoryMB)), MemoryMaxMb: int64(value(resources.MemoryMaxMB)),
		Cores:     int64(value(resources.Cores)),
		Templates: templatesOf(spec.Templates), Hook: lifecycle.Hook, Sidecar: lifecycle.Sidecar, Leader: spec.Leader,
		KillSignal: spec.KillSignal, KillTimeout: durationpb.New(*cmp.Or(spec.KillTimeout, new(5*time.Second))),
	}
	task.Env, task.LiteralEnv = splitEnv(spec)
	task.Streams = w.streams(task.Meta)
	if task.Cores > 0 {
		task.CpuMhz = 0
	}
	if logs.Canonicalize(); !*logs.Disabled {
		task.LogFiles, task.LogFileMb = int32(max(*logs.MaxFiles, 1)), int64(*logs.MaxFileSizeMB)
	}
	for _, block := range spec.Artifacts {
		a := value(block)
		task.Artifacts = append(task.Artifacts, &allocator.Artifact{
			Source: value(a.GetterSource), Destination: value(a.RelativeDest), Mode: value(a.GetterMode),
			Options: a.GetterOptions, Headers: a.GetterHeaders, Insecure: value(a.GetterInsecure),
		})
	}
	var err error
	task.PayloadFile, err = w.PayloadFile(spec)
	if err := cmp.Or(readConfig(task, spec), err); err != nil {
		task.Fault = err.Error()
	}
	return task
}

func templatesOf(blocks []*nomad.Template) (templates []*allocator.Template) {
	for _, t := range blocks {
		if t != nil {
			templates = append(templates, &allocator.Template{
				Destination: value(t.DestPath), Data: value(t.EmbeddedTmpl), Source: value(t.SourcePath),
				LeftDelimiter: value(t.LeftDelim), RightDelimiter: value(t.RightDelim), Perms: value(t.Perms), Env: value(t.Envvars),
			})
		}
	}
	return templates
}

func readConfig(task *allocator.Task, spec *nomad.Task) (err error) {
	if spec.Driver != "raw_exec" {
		return fmt.Errorf("driver %q is not supported here; use \"raw_exec\"", spec.Driver)
	}
	for _, key := range slices.Sorted(maps.Keys(spec.Config)) {
		switch setting := spec.Config[key]; key {
		case "command":
			task.Command, err = configText(setting)
		case "args":
			task.Args, err = configList(setting)
		case "work_dir":
			task.WorkDir, err = configText(setting)
		default:
			err = errors.New("is not supported here; raw_exec takes command, args and work_dir")
		}
		if err != nil {
			return fmt.Errorf("config: %q %w", key, err)
		}
	}
	return nil
}

func configList(setting any) ([]string, error) {
	items, ok := setting.([]any)
	if !ok && setting != nil {
		return nil, errors.New("must be a list of strings")
	}
	list := make([]string, len(items))
	for i, item := range items {
		var err error
		if list[i], err = configText(item); err != nil {
			return nil, fmt.Errorf("item %d %w", i+1, err)
		}
	}
	return list, nil
}

// configText converts a setting as HCL would.
func configText(setting any) (string, error) {
	switch setting := setting.(type) {
	case bool:
		return strconv.FormatBool(setting), nil
	case float64:
		return strconv.FormatFloat(setting, 'f', -1, 64), nil
	case json.Number:
		if n, err := setting.Float64(); err == nil && strings.ContainsAny(setting.String(), ".eE") {
			return configText(n)
		}
		return setting.String(), nil
	case string:
		if strings.ContainsRune(setting, 0) {
			return "", errors.New("holds a NUL byte")
		}
		return setting, nil
	}
	return "", errors.New("must be a string")
}

// value returns what p points to, or the zero value.
func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
