package jobspec

import (
	"encoding/json"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/internal/lib/hcltext"
	"github.com/usher/usher/state"
)

var (
	rawExecKeys = []string{"command", "args", "work_dir", "oom_score_adj", "denied_envvars", "cgroup_v1_override", "cgroup_v2_override"}
	signals     = strings.Fields(`SIGABRT SIGALRM SIGBUS SIGCHLD SIGCONT SIGFPE SIGHUP SIGILL SIGINT SIGIO SIGIOT SIGKILL SIGPIPE
		SIGPROF SIGQUIT SIGSEGV SIGSTOP SIGSYS SIGTERM SIGTRAP SIGTSTP SIGTTIN SIGTTOU SIGURG SIGUSR1 SIGUSR2 SIGWINCH SIGXCPU SIGXFSZ`)
)

func (c *checker) task() {
	t := c.t
	c.must(t, "name", state.CheckName(t.Name))
	c.refuse(t, "name", strings.ContainsAny(t.Name, `/\`) || t.Name == "." || t.Name == ".." || t.Name == "alloc",
		`names a folder too, so it holds no slash and is not ".", ".." or "alloc"`)
	switch t.Driver {
	case "":
		c.failf(t, "driver", `is required: add one, such as driver = "raw_exec"`)
	case "raw_exec":
		c.rawExec()
	default:
		c.must(t, "driver", state.CheckName(t.Driver))
	}
	for name, text := range t.Env {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(text, 0) {
			c.failf(t, "env."+name, "no process can be given this: a name is not empty and holds no =, and neither it nor its value holds a NUL")
		}
	}
	c.meta(t, t.Meta, onlyInTask)
	c.hasStreams = c.hasStreams || t.Meta[MetaStdin]+t.Meta[MetaStdout]+t.Meta[MetaStderr] != ""
	c.placement(t, t.Constraints, t.Affinities, nil)
	c.resources(t.Resources)
	if t.RestartPolicy != c.g.RestartPolicy && !reflect.DeepEqual(t.RestartPolicy, c.g.RestartPolicy) {
		c.restart(t.RestartPolicy)
	}
	c.duration(t, "kill_timeout", *t.KillTimeout)
	c.duration(t, "shutdown_delay", t.ShutdownDelay)
	if t.KillSignal != "" && !slices.Contains(signals, strings.ToUpper(t.KillSignal)) {
		c.failf(t, "kill_signal", `%.40q is not a signal such as "SIGTERM"%s`, t.KillSignal, hcltext.Suggest("SIG"+strings.TrimPrefix(t.KillSignal, "SIG"), signals))
	}
	c.between(t.LogConfig, "max_files", *t.LogConfig.MaxFiles, 1, 10_000)
	c.between(t.LogConfig, "max_file_size", *t.LogConfig.MaxFileSizeMB, 1, 1_000_000)
	c.refuse(t, "scaling", len(t.ScalingPolicies) > 0, "usher does not scale jobs: remove this block")
	c.refuse(t, "kind", t.Kind != "", "is for the tasks that Nomad adds itself: remove it")
	if t.Lifecycle != nil {
		c.oneOf(t.Lifecycle, "hook", t.Lifecycle.Hook, "prestart", "poststart", "poststop")
	}
	if p := t.DispatchPayload; p != nil && p.File != "" {
		c.within(p, "file", "local/"+p.File)
		c.refuse(p, "file", filepath.IsAbs(p.File), "must be a path within the task's local folder")
	}
	for _, artifact := range t.Artifacts {
		c.refuse(artifact, "source", *artifact.GetterSource == "", "an artifact needs one")
		c.oneOf(artifact, "mode", *artifact.GetterMode, "any", "file", "dir")
		c.within(artifact, "destination", *artifact.RelativeDest)
	}
	for _, template := range t.Templates {
		c.template(template)
	}
	for _, mount := range t.VolumeMounts {
		if c.g.Volumes[value(mount.Volume)] == nil {
			c.failf(mount, "volume", "the group has no volume %.80q", value(mount.Volume))
		}
	}
	c.taskNeeds()
}

// within refuses a path, relative to the task's folder, that leaves the allocation's.
func (c *checker) within(owner any, field, path string) {
	c.refuse(owner, field, !filepath.IsLocal("task/"+path), "must be a path within the allocation's folder")
}

func (c *checker) template(t *nomad.Template) {
	c.refuse(t, "destination", *t.DestPath == "", "a template needs one")
	c.within(t, "destination", *t.DestPath)
	c.refuse(t, "data", *t.EmbeddedTmpl == "" && *t.SourcePath == "", "a template needs data or a source")
	c.oneOf(t, "change_mode", *t.ChangeMode, "restart", "noop", "signal", "script")
	c.refuse(t, "change_signal", *t.ChangeMode == "signal" && *t.ChangeSignal == "", `change_mode "signal" needs one`)
	if _, err := strconv.ParseUint(*t.Perms, 8, 12); err != nil {
		c.failf(t, "perms", `%.40q is not an octal mode such as "0644"`, *t.Perms)
	}
}

func (c *checker) rawExec() {
	t := c.t
	misspelt := false
	for key, setting := range t.Config {
		switch key {
		case "command", "work_dir":
			if !isWord(setting) {
				c.failf(t, "config."+key, "must be a string with no NUL")
			}
		case "args":
			if !isWords(setting) {
				c.failf(t, "config.args", `must be a list of strings with no NUL, such as ["-c", "date"]`)
			}
		default:
			if !slices.Contains(rawExecKeys, key) {
				suggestion := hcltext.Suggest(key, rawExecKeys)
				misspelt = misspelt || strings.Contains(suggestion, "command")
				c.failf(t, "config."+key, "raw_exec has no such setting%s", suggestion)
			}
		}
		if key != "command" && key != "args" {
			c.need(t, "config."+key, needsFeature, "config."+key)
		}
	}
	if command, set := t.Config["command"]; (!set || command == "") && !misspelt && !c.isWritten(t, "config.command", set) {
		c.failf(t, "config", `raw_exec needs a command, such as config { command = "/bin/date" }`)
	}
}

// isWritten reports whether a field that the job lacks was written, but could not be evaluated.
func (c *checker) isWritten(owner any, field string, set bool) bool {
	place := c.places[owner]
	if set || place == nil || !place.spoilt {
		return false
	}
	_, written := place.fields[field]
	return written
}

// isWord reports whether v can be an argument of a process.
func isWord(v any) bool {
	switch v := v.(type) {
	case string:
		return !strings.ContainsRune(v, 0)
	case bool, int, int64, float64, json.Number:
		return true
	}
	return false
}

func isWords(v any) bool {
	switch v := v.(type) {
	case []any:
		return !slices.ContainsFunc(v, func(item any) bool { return !isWord(item) })
	case []string:
		return !slices.ContainsFunc(v, func(item string) bool { return strings.ContainsRune(item, 0) })
	}
	return v == nil
}
