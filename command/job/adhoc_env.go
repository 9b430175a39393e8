package job

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/spf13/cobra"

	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/internal/jobspec"
)

const exportAll, exportNone = "all", "none"

// envFlags say what a task's environment holds.
type envFlags struct {
	export string
	// given has the values that were typed, whose references are filled in, and passed those that are taken as they are.
	given, passed map[string]string
}

func (f *envFlags) add(cmd *cobra.Command, export string) {
	f.given, f.passed = map[string]string{}, map[string]string{}
	cmd.Flags().Var(f, "env", "Set a variable, as `KEY=VALUE`, where ${NOMAD_ALLOC_INDEX} and the like are filled in. A KEY alone passes yours on; repeatable")
	cmd.Flags().StringVar(&f.export, "export", export, "Pass on these `NAMES` of your environment, with commas between, or all or none. All leaves out your token")
}

func (f *envFlags) Type() string   { return "pair" }
func (f *envFlags) String() string { return "" }

func (f *envFlags) Set(text string) error {
	name, value, hasValue := strings.Cut(text, "=")
	switch {
	case name == "":
		return errors.New("write KEY=VALUE, or KEY alone")
	case hasValue:
		f.given[name] = value
		delete(f.passed, name)
		return nil
	}
	delete(f.given, name)
	return f.pass(name)
}

func (f *envFlags) pass(name string) error {
	value, set := os.LookupEnv(name)
	if !set {
		return fmt.Errorf("your environment has no variable %q: export it, or give -env KEY=VALUE", name)
	}
	f.passed[name] = value
	return nil
}

// unexported are the caller's credentials, and what describes the task that the caller may itself be running in.
var unexported = regexp.MustCompile(`^((USHER|NOMAD)_TOKEN|USHER_(INDEX|LINE|PREEMPT.*)|SLURM_.*|PWD|OLDPWD|` +
	`NOMAD_(ALLOC_.*|SHORT_ALLOC_ID|JOB_.*|TASK_.*|GROUP_NAME|META_.*|SECRETS_DIR|.*_LIMIT|DC))$`)

func (f *envFlags) check(cmd *cobra.Command) error {
	for name := range strings.SplitSeq(f.export, ",") {
		switch name = strings.TrimSpace(name); strings.ToLower(name) {
		case exportNone:
		case exportAll:
			f.passAll(cmd)
		default:
			if err := f.pass(name); err != nil {
				return exit.Usagef("-export: %v", err)
			}
		}
	}
	for _, vars := range []map[string]string{f.given, f.passed} {
		for name, value := range vars {
			if !utf8.ValidString(name + "=" + value) {
				return exit.Usagef("the variable %q is not valid UTF-8, which -env and -export need", name)
			}
		}
	}
	return nil
}

func (f *envFlags) passAll(cmd *cobra.Command) {
	for _, entry := range os.Environ() {
		switch name, value, _ := strings.Cut(entry, "="); {
		case name == "" || unexported.MatchString(name):
		case name == "TMPDIR" && os.Getenv("NOMAD_ALLOC_ID") != "": // It goes when the caller's own task ends.
		case !utf8.ValidString(entry):
			console.Warn(cmd.ErrOrStderr(), fmt.Sprintf("the variable %q is not valid UTF-8, so the job does not get it", name))
		default:
			f.passed[name] = value
		}
	}
}

func (f *envFlags) applyTo(task *nomad.Task) {
	if len(f.given)+len(f.passed) == 0 {
		return
	}
	task.Env = maps.Clone(f.passed)
	maps.Copy(task.Env, f.given)
	var literal []string
	for name, value := range f.passed {
		if _, overridden := f.given[name]; !overridden && strings.Contains(value, "${") {
			literal = append(literal, name)
		}
	}
	if slices.Sort(literal); literal != nil {
		task.SetMeta(jobspec.MetaLiteralEnv, strings.Join(literal, ","))
	}
}
