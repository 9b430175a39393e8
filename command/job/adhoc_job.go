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
	"github.com/spf13/cobra"

	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/internal/jobspec"
)

// commandJob returns the job that runs argv.
func (f *runFlags) commandJob(cmd *cobra.Command, argv []string) (*nomad.Job, error) {
	id := cmp.Or(f.name, jobName(filepath.Base(argv[0]))+"-"+randomSuffix())
	argv = slices.Clone(argv)
	// Whoever types ./train.sh means the one here, not one in the task's empty directory.
	if f.image == "" && strings.Contains(argv[0], "/") && !filepath.IsAbs(argv[0]) {
		dir, err := f.dir()
		if err != nil {
			return nil, err
		}
		if _, err := os.Stat(filepath.Join(dir, argv[0])); err == nil {
			argv[0] = filepath.Join(dir, argv[0])
		}
	}
	if text := strings.Join(argv, " "); !utf8.ValidString(text) && f.tasks.lines != nil {
		return nil, exit.Usagef("%q is not valid UTF-8, which the command of -each-line must be", text)
	} else if !utf8.ValidString(text) {
		argv = throughShell(argv)
	}
	return f.jobOf(new(nomad.Task), f.tasks.withLine(cmd, literals(argv)), id)
}

// jobOf fills in a task, whose argv may hold references, and returns its job.
func (f *runFlags) jobOf(task *nomad.Task, argv []string, id string) (*nomad.Job, error) {
	if err := f.fillTask(task, argv); err != nil {
		return nil, err
	}
	job := &nomad.Job{ID: &id, Name: &id, Type: new(nomad.JobTypeBatch), Priority: &f.priority, Meta: maps.Clone(f.meta)}
	job.TaskGroups = []*nomad.TaskGroup{{
		Name:             new("main"),
		Tasks:            []*nomad.Task{task},
		RestartPolicy:    &nomad.RestartPolicy{Attempts: new(0), Mode: new("fail")},
		ReschedulePolicy: f.reschedulePolicy(),
	}}
	f.tasks.applyTo(job.TaskGroups[0])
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
	for key, ids := range map[string][]string{jobspec.MetaAfter: f.after, jobspec.MetaAfterAny: f.afterAny, jobspec.MetaAfterFailure: f.afterFailure} {
		if len(ids) > 0 {
			job.SetMeta(key, strings.Join(ids, ","))
		}
	}
	if !f.begin.IsZero() {
		job.SetMeta(jobspec.MetaBegin, f.begin.Format(time.RFC3339Nano))
	}
	if f.notify != "" {
		job.SetMeta(jobspec.MetaNotify, f.notify).SetMeta(jobspec.MetaNotifyOn, f.notifyOn)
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

func (f *runFlags) fillTask(task *nomad.Task, argv []string) error {
	task.Name, task.Driver, task.Resources = "main", "raw_exec", f.size.resources()
	task.Config = map[string]any{"command": argv[0]}
	if len(argv) > 1 {
		task.Config["args"] = argv[1:]
	}
	if f.image != "" {
		task.Driver, task.Config["image"] = "docker", literal(f.image)
	}
	f.env.applyTo(task)
	if f.workDir+f.streams.out+f.streams.err+f.streams.in == "" {
		return nil
	}
	dir, err := f.dir()
	if err != nil {
		return err
	}
	if f.workDir != "" {
		task.Config["work_dir"] = literal(dir)
	}
	return f.streams.applyTo(task, dir)
}

// dir returns the folder that relative names start from.
func (f *runFlags) dir() (string, error) {
	dir, err := filepath.Abs(f.workDir)
	if err == nil && !utf8.ValidString(dir) {
		err = fmt.Errorf("the name of the folder %q is not valid UTF-8", dir)
	}
	return dir, exit.Advise(err, "Change to another directory, or give -work-dir.")
}

func literals(words []string) []string {
	escaped := make([]string, len(words))
	for i, word := range words {
		escaped[i] = literal(word)
	}
	return escaped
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

// jobName returns what of a text can start a job's ID.
func jobName(text string) string {
	name := strings.Trim(notInJobID.ReplaceAllString(text, "-"), "-.")
	return cmp.Or(name[:min(len(name), 24)], "job")
}

// randomSuffix has 48 bits, which make a clash unlikely among a million jobs. The server refuses one.
func randomSuffix() string {
	var suffix [6]byte
	rand.Read(suffix[:])
	return hex.EncodeToString(suffix[:])
}
