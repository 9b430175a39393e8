package job

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/internal/jobspec"
)

// job returns the job that runs argv.
func (f *runFlags) job(argv []string) (*nomad.Job, error) {
	task, err := f.task(argv)
	if err != nil {
		return nil, err
	}
	id := cmp.Or(f.name, newJobID(argv[0]))
	job := &nomad.Job{ID: &id, Name: &id, Type: new(nomad.JobTypeBatch), Priority: &f.priority, Meta: maps.Clone(f.meta)}
	job.TaskGroups = []*nomad.TaskGroup{{
		Name:             new("main"),
		Count:            &f.count,
		Tasks:            []*nomad.Task{task},
		RestartPolicy:    &nomad.RestartPolicy{Attempts: new(0), Mode: new("fail")},
		ReschedulePolicy: f.reschedulePolicy(),
	}}
	for _, rule := range f.constraints {
		constraint, err := parseConstraint(rule)
		if err != nil {
			return nil, err
		}
		job.Constrain(constraint)
	}
	if f.timeLimit > 0 {
		job.SetMeta(jobspec.MetaTimeLimit, f.timeLimit.String())
	}
	if len(f.size.pooled) > 0 {
		job.SetMeta(jobspec.MetaResources, f.size.pooled.String())
	}
	if f.gang {
		job.SetMeta(jobspec.MetaGang, "true")
	}
	if len(f.after) > 0 {
		job.SetMeta(jobspec.MetaAfter, strings.Join(f.after, ","))
	}
	if len(f.afterAny) > 0 {
		job.SetMeta(jobspec.MetaAfterAny, strings.Join(f.afterAny, ","))
	}
	if f.maxRunning > 0 {
		job.SetMeta(jobspec.MetaMaxRunning, strconv.Itoa(f.maxRunning))
	}
	if len(f.crons) > 0 {
		job.Periodic = &nomad.PeriodicConfig{Specs: f.crons, ProhibitOverlap: &f.prohibitOverlap, TimeZone: new(cmp.Or(f.timeZone, "UTC"))}
	}
	return job, nil
}

func (f *runFlags) reschedulePolicy() *nomad.ReschedulePolicy {
	policy := &nomad.ReschedulePolicy{Attempts: &f.retries, Unlimited: new(false)}
	if f.retries > 0 {
		// Attempts are counted per interval, so it has to outlast the job.
		policy.Interval, policy.Delay, policy.DelayFunction = new(365*24*time.Hour), new(5*time.Second), new("constant")
	}
	return policy
}

func (f *runFlags) task(argv []string) (*nomad.Task, error) {
	argv = slices.Clone(argv)
	task := &nomad.Task{
		Name:      "main",
		Driver:    "raw_exec",
		Config:    map[string]any{},
		Env:       f.env,
		Resources: f.size.resources(),
	}
	dir, err := filepath.Abs(f.workDir)
	// Whoever types ./train.sh means the one here, not one in the task's empty directory.
	relative := strings.Contains(argv[0], "/") && !filepath.IsAbs(argv[0])
	if err != nil && (relative || f.workDir != "") {
		return nil, exit.Advise(err, "Change to a directory that exists.")
	}
	if f.workDir != "" {
		task.Config["work_dir"] = literal(dir)
	}
	if relative {
		if _, err := os.Stat(filepath.Join(dir, argv[0])); err == nil {
			argv[0] = filepath.Join(dir, argv[0])
		}
	}
	if !utf8.ValidString(strings.Join(argv, " ")) {
		argv = throughShell(argv)
	}
	for i, arg := range argv {
		argv[i] = literal(arg)
	}
	task.Config["command"] = argv[0]
	if len(argv) > 1 {
		task.Config["args"] = argv[1:]
	}
	return task, nil
}

// literal keeps the allocator from filling in what looks like a ${reference}.
func literal(text string) string { return strings.ReplaceAll(text, "${", "$${") }

// throughShell carries bytes that JSON cannot, such as a Latin-1 file name: a
// shell rebuilds them and then becomes the command.
func throughShell(argv []string) []string {
	var script strings.Builder
	script.WriteString("exec")
	for _, arg := range argv {
		script.WriteString(" '")
		for len(arg) > 0 {
			r, size := utf8.DecodeRuneInString(arg)
			switch {
			case r == utf8.RuneError && size == 1:
				fmt.Fprintf(&script, `'"$(printf '\%o')"'`, arg[0])
			case r == '\'':
				script.WriteString(`'\''`)
			default:
				script.WriteRune(r)
			}
			arg = arg[size:]
		}
		script.WriteString("'")
	}
	return []string{"/bin/sh", "-c", script.String()}
}

var notInJobID = regexp.MustCompile(`[^\w.]+`)

func newJobID(command string) string {
	name := strings.Trim(notInJobID.ReplaceAllString(filepath.Base(command), "-"), "-.")
	// 48 bits make a clash unlikely among a million jobs, and the server refuses one.
	var suffix [6]byte
	rand.Read(suffix[:])
	return cmp.Or(name[:min(len(name), 24)], "job") + "-" + hex.EncodeToString(suffix[:])
}
