package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/allocator/workload"
	"github.com/usher/usher/plugins/local/internal/workdir"
)

const (
	maxTasks     = 256
	maxLogFileMB = 1 << 20
	// sharedFolder is NOMAD_ALLOC_DIR, within the allocation's folder.
	sharedFolder = "alloc"
)

// phase is a lifecycle hook.
type phase string

const (
	prestart  phase = "prestart"
	main      phase = ""
	poststart phase = "poststart"
	poststop  phase = "poststop"
)

// taskPlan is all that is settled about a task before anything starts.
type taskPlan struct {
	name string
	dir  string
	// shortcut is another name for dir.
	shortcut string
	command  workload.Command
	env      []string
	path     string // Its PATH.
	files    []file
	streams  *allocator.Streams // Nil for most.

	phase           phase
	sidecar, leader bool
	killSignal      syscall.Signal
	killTimeout     time.Duration

	memory demand

	logFiles     int // With none, output is dropped.
	logFileBytes int64
}

// file is a payload or a rendered template.
type file struct {
	name    string // Within the allocation's folder.
	content []byte
	mode    fs.FileMode
}

// taskFolder is a task's own folder, within the allocation's.
func taskFolder(name string) string {
	if name == sharedFolder {
		return name + "+task"
	}
	return workdir.FileName(name)
}

// plan reads the allocation into g.tasks.
func (g *group) plan() error {
	specs, err := workload.Tasks(g.allocation)
	if err != nil {
		return err
	}
	if len(specs) > maxTasks {
		return fmt.Errorf("the group has %d tasks, and the limit is %d", len(specs), maxTasks)
	}
	for _, spec := range specs {
		dir := filepath.Join(g.folder, taskFolder(spec.Name))
		t := &task{taskPlan: taskPlan{name: spec.Name, dir: dir, shortcut: g.supervisor.shortcuts.add(g.site.path, dir)}}
		g.tasks = append(g.tasks, t)
		if err := cmp.Or(t.readLifecycle(spec, g.settings), t.readProcess(g.allocation, spec, g.settings, g.as)); err != nil {
			return fmt.Errorf("task %q: %w", spec.Name, err)
		}
		t.memory = demand{request: max(spec.MemoryMb, 0) * megabyte, most: max(spec.MemoryMaxMb, 0) * megabyte}
		t.logFiles, t.logFileBytes = int(spec.LogFiles), min(max(spec.LogFileMb, 1), maxLogFileMB)*megabyte
	}
	return nil
}

func (p *taskPlan) readLifecycle(spec *allocator.Task, settings Settings) error {
	p.phase, p.leader = phase(spec.Hook), spec.Leader
	if p.phase != main && p.phase != prestart && p.phase != poststart && p.phase != poststop {
		return fmt.Errorf("lifecycle: hook %q must be prestart, poststart or poststop", p.phase)
	}
	p.sidecar = spec.Sidecar && (p.phase == prestart || p.phase == poststart)
	p.killTimeout = min(spec.KillTimeout.AsDuration(), settings.MaxKillTimeout)
	if p.killSignal = unix.SignalNum(strings.ToUpper(cmp.Or(spec.KillSignal, "SIGINT"))); p.killSignal == 0 {
		return fmt.Errorf("kill_signal %q is not a signal; write one such as \"SIGTERM\"", spec.KillSignal)
	}
	return nil
}

func (p *taskPlan) readProcess(allocation *allocator.Allocation, spec *allocator.Task, settings Settings, as RunAs) error {
	if spec.User != "" {
		return errors.New("a task cannot choose its user here: it runs as its job's owner, or as the user in the queue's allocator block")
	}
	folder := filepath.Dir(p.dir)
	defaults := as.env()
	defaults["TMPDIR"] = filepath.Join(p.shortcut, "tmp")
	maps.Copy(defaults, settings.Env)
	maps.Copy(defaults, workload.GangVars(allocation.GetGang(), "127.0.0.1"))
	devices := deviceEnv(settings.DeviceVariables, allocation.GetDevices(), spec.Name)
	maps.Copy(defaults, devices)
	env := workload.NewEnv(allocation, spec, workload.Place{
		Node: settings.Node, Defaults: defaults, AllocDir: filepath.Join(folder, sharedFolder),
		TaskDir: filepath.Join(p.dir, "local"), SecretsDir: filepath.Join(p.dir, "secrets"),
	})

	// A value left over in a jobspec, or brought along from a shell, would name someone else's card.
	maps.Copy(env.Vars, devices)

	if spec.PayloadFile != "" {
		p.files = append(p.files, file{filepath.Join(filepath.Base(p.dir), "local", spec.PayloadFile), allocation.Payload, 0o644})
	}
	rendered, err := env.RenderTemplates(spec.Templates)
	if err != nil {
		return err
	}
	maps.Copy(env.Vars, devices) // A template may set variables too.
	for _, template := range rendered {
		name, ok := p.locate(template.Destination)
		if !ok {
			return fmt.Errorf("template: destination %q must be a file in the task's folder or in NOMAD_ALLOC_DIR", template.Destination)
		}
		p.files = append(p.files, file{name, template.Content, template.Mode})
	}

	if p.command, err = env.TaskCommand(spec); err != nil {
		return err
	}
	if p.command.WorkDir = cmp.Or(p.command.WorkDir, p.dir); !filepath.IsAbs(p.command.WorkDir) {
		return fmt.Errorf("config: work_dir %q must be an absolute path", p.command.WorkDir)
	}
	if p.streams = proto.CloneOf(spec.Streams); p.streams != nil && !filepath.IsAbs(p.streams.Stdin) {
		p.streams.Stdin = env.Interpolate(p.streams.Stdin)
	}
	p.env, p.path = env.List(), env.Vars["PATH"]
	p.makeCommandExecutable()
	return nil
}

// locate turns a path as the task sees it into one within the allocation's
// folder, if it is the task's to write.
func (p *taskPlan) locate(path string) (string, bool) {
	if rest, short := strings.CutPrefix(path, p.shortcut+"/"); short {
		path = filepath.Join(p.dir, rest)
	} else if !filepath.IsAbs(path) {
		path = filepath.Join(p.dir, path)
	}
	name, _ := filepath.Rel(filepath.Dir(p.dir), path)
	top, rest, _ := strings.Cut(name, "/")
	return name, rest != "" && !strings.ContainsRune(name, 0) && (top == sharedFolder || top == filepath.Base(p.dir))
}

// makeCommandExecutable lets a template be the command without perms, as in Nomad.
func (p *taskPlan) makeCommandExecutable() {
	direct, _ := p.locate(p.command.Path)
	local, _ := p.locate(filepath.Join("local", p.command.Path))
	for i := range p.files {
		if name := p.files[i].name; name == direct || name == local {
			p.files[i].mode |= 0o500
		}
	}
}
