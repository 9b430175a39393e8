package command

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

	"github.com/usher/usher/internal/jobspec"
)

// runFlags are the flags of `usher run` that take the place of a jobspec.
type runFlags struct {
	name, workDir, timeZone                   string
	cpu, count, priority, retries, maxRunning int
	memory                                    megabytesFlag
	timeLimit                                 durationFlag
	gang, prohibitOverlap                     bool
	after, afterAny, crons, constraints       []string
	env, meta                                 pairsFlag
}

func addRunFlags(cmd *cobra.Command) *runFlags {
	f, flags := &runFlags{memory: 300}, cmd.Flags()
	flags.StringVar(&f.name, "name", "", "The job's `ID` (default: the command's name and a random suffix)")
	flags.IntVar(&f.cpu, "cpu", 100, "CPU for each task, in `MHZ`")
	flags.Var(&f.memory, "memory", "Memory for each task: `MB`, or a size such as 4G")
	flags.IntVar(&f.count, "count", 1, "Run `N` tasks")
	flags.BoolVar(&f.gang, "gang", false, "Start all the tasks together or not at all")
	flags.IntVar(&f.priority, "priority", 50, "The base priority, a `NUMBER` from 1 to 100")
	flags.Var(&f.timeLimit, "time-limit", "Stop a task after this `DURATION`. A limit lets the job backfill")
	flags.IntVar(&f.retries, "retries", 0, "Try a failed task again, up to `N` times")
	flags.StringSliceVar(&f.after, "after", nil, "Wait until these `JOBS`, with commas between, have succeeded")
	flags.StringSliceVar(&f.afterAny, "after-any", nil, "Wait until these `JOBS` have ended in any way")
	flags.StringArrayVar(&f.crons, "cron", nil, "Launch the job on a cron `SCHEDULE`; repeatable")
	flags.StringVar(&f.timeZone, "time-zone", "", "The `ZONE` of -cron (default UTC)")
	flags.BoolVar(&f.prohibitOverlap, "prohibit-overlap", false, "Skip a launch of -cron while the last has not ended")
	flags.IntVar(&f.maxRunning, "max-running", 0, "Let at most `N` launches of -cron run at once")
	flags.StringArrayVar(&f.constraints, "constraint", nil, "A `RULE` for the node, such as node.class=gpu or 'attr.cpu.numcores >= 8'; repeatable")
	flags.Var(&f.env, "env", "Set a variable, as `KEY=VALUE`, where ${NOMAD_ALLOC_INDEX} and the like are filled in; repeatable")
	flags.Var(&f.meta, "meta", "Set one of the job's meta keys, as `KEY=VALUE`; repeatable")
	flags.StringVar(&f.workDir, "work-dir", "", "Start the task in `DIR`, which must exist where it runs")
	return f
}

func (f *runFlags) check(cmd *cobra.Command) error {
	for _, name := range []string{"time-zone", "prohibit-overlap", "max-running"} {
		if cmd.Flags().Changed(name) && len(f.crons) == 0 {
			return usagef("-%s needs -cron", name)
		}
	}
	// An empty list is most often a script's variable that a failed submission left unset.
	for name, ids := range map[string][]string{"after": f.after, "after-any": f.afterAny} {
		if cmd.Flags().Changed(name) && (len(ids) == 0 || slices.Contains(ids, "")) {
			return usagef("-%s holds an empty job ID", name)
		}
	}
	for _, pairs := range []pairsFlag{f.env, f.meta} {
		for key, value := range pairs {
			if !utf8.ValidString(key + "=" + value) {
				return usagef("%q is not valid UTF-8, which -env and -meta must be", key+"="+value)
			}
		}
	}
	return cmp.Or(atLeast(cmd, 1, "cpu", "count", "priority", "max-running"), atLeast(cmd, 0, "retries"))
}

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
	if argv[0] == "" {
		return nil, usagef("COMMAND is empty")
	}
	argv = slices.Clone(argv)
	task := &nomad.Task{
		Name:      "main",
		Driver:    "raw_exec",
		Config:    map[string]any{},
		Env:       f.env,
		Resources: &nomad.Resources{CPU: &f.cpu, MemoryMB: new(int(f.memory))},
	}
	dir, err := filepath.Abs(f.workDir)
	if err != nil {
		return nil, advise(err, "Change to a directory that exists.")
	}
	if f.workDir != "" {
		task.Config["work_dir"] = literal(dir)
	}
	// Whoever types ./train.sh means the one here, not one in the task's empty directory.
	if strings.Contains(argv[0], "/") && !filepath.IsAbs(argv[0]) {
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

var constraintRule = regexp.MustCompile(`^\s*(?:\$\{)?([\w.-]+)\}?(?:\s*(==|!=|<=|>=|=|<|>)|\s+([a-z_]+)\b)\s*(.*?)\s*$`)

// parseConstraint reads "ATTRIBUTE OPERATOR VALUE", with the operators of a constraint block.
func parseConstraint(rule string) (*nomad.Constraint, error) {
	parts := constraintRule.FindStringSubmatch(rule)
	if parts == nil {
		return nil, usagef("-constraint cannot be %q: write ATTRIBUTE OPERATOR VALUE, such as node.class=gpu", rule)
	}
	if scope, _, _ := strings.Cut(parts[1], "."); !slices.Contains([]string{"node", "attr", "meta"}, scope) {
		return nil, usagef("-constraint cannot be %q: an attribute starts with node., attr. or meta.", rule)
	}
	return nomad.NewConstraint("${"+parts[1]+"}", cmp.Or(strings.Replace(parts[2], "==", "=", 1), parts[3]), parts[4]), nil
}
