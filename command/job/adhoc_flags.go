package job

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/spf13/cobra"

	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/internal/jobspec"
)

// runFlags are the flags of `usher run` that take the place of a jobspec.
type runFlags struct {
	name, workDir, timeZone              string
	count, priority, retries, maxRunning int
	size                                 resourceFlags
	timeLimit                            cmdline.DurationFlag
	gang, prohibitOverlap                bool
	after, afterAny, crons, constraints  []string
	env, meta                            cmdline.PairsFlag
}

func addRunFlags(cmd *cobra.Command) *runFlags {
	f, flags := &runFlags{}, cmd.Flags()
	flags.StringVar(&f.name, "name", "", "The job's `ID` (default: the command's name and a random suffix)")
	f.size.add(cmd)
	flags.IntVar(&f.count, "count", 1, "Run `N` tasks")
	flags.BoolVar(&f.gang, "gang", false, "Start all the tasks together or not at all")
	flags.IntVar(&f.priority, "priority", 50, "The base priority, a `NUMBER` from 1 to 100")
	flags.Var(&f.timeLimit, "time-limit", "Stop a task after this `DURATION`. A short limit helps the job to backfill")
	flags.IntVar(&f.retries, "retries", 0, "Try a failed task again, up to `N` times")
	flags.StringSliceVar(&f.after, "after", nil, "Wait until these `JOBS`, with commas between, have succeeded")
	flags.StringSliceVar(&f.afterAny, "after-any", nil, "Wait until these `JOBS` have ended in any way")
	flags.StringArrayVar(&f.crons, "cron", nil, "Launch the job on a cron `SCHEDULE`; repeatable")
	flags.StringVar(&f.timeZone, "time-zone", "", "The `ZONE` of -cron (default UTC)")
	flags.BoolVar(&f.prohibitOverlap, "prohibit-overlap", false, "Skip a launch of -cron while the last has not ended")
	flags.IntVar(&f.maxRunning, "max-running", 0, "Let at most `N` launches of -cron run at once")
	flags.StringArrayVar(&f.constraints, "constraint", nil, "A `RULE` for the node, such as node.class=fast or 'attr.cpu.numcores >= 8'; repeatable")
	flags.Var(&f.env, "env", "Set a variable, as `KEY=VALUE`, where ${NOMAD_ALLOC_INDEX} and the like are filled in; repeatable")
	flags.Var(&f.meta, "meta", "Set one of the job's meta keys, as `KEY=VALUE`; repeatable")
	flags.StringVar(&f.workDir, "work-dir", "", "Start the task in `DIR`, which must exist where it runs")
	return f
}

func (f *runFlags) check(cmd *cobra.Command) error {
	for _, name := range []string{"time-zone", "prohibit-overlap", "max-running"} {
		if cmd.Flags().Changed(name) && len(f.crons) == 0 {
			return exit.Usagef("-%s needs -cron", name)
		}
	}
	// An empty list is most often a script's variable that a failed submission left unset.
	for name, ids := range map[string][]string{"after": f.after, "after-any": f.afterAny} {
		if cmd.Flags().Changed(name) && (len(ids) == 0 || slices.Contains(ids, "")) {
			return exit.Usagef("-%s holds an empty job ID", name)
		}
	}
	for _, pairs := range []cmdline.PairsFlag{f.env, f.meta} {
		for key, value := range pairs {
			if !utf8.ValidString(key + "=" + value) {
				return exit.Usagef("%q is not valid UTF-8, which -env and -meta must be", key+"="+value)
			}
		}
	}
	if _, set := f.meta[jobspec.MetaResources]; set && len(f.size.pooled) > 0 {
		return exit.Usagef("-resource and -meta %s say the same thing: give one", jobspec.MetaResources)
	}
	return cmp.Or(cmdline.AtLeast(cmd, 1, "count", "priority", "max-running"), cmdline.AtLeast(cmd, 0, "retries"), f.size.check(cmd))
}

var constraintRule = regexp.MustCompile(`^\s*(?:\$\{)?([\w.-]+)\}?(?:\s*(==|!=|<=|>=|=|<|>)|\s+([a-z_]+)\b)\s*(.*?)\s*$`)

// parseConstraint reads "ATTRIBUTE OPERATOR VALUE", with the operators of a constraint block.
func parseConstraint(rule string) (*nomad.Constraint, error) {
	parts := constraintRule.FindStringSubmatch(rule)
	if parts == nil {
		return nil, exit.Usagef("-constraint cannot be %q: write ATTRIBUTE OPERATOR VALUE, such as node.class=gpu", rule)
	}
	if scope, _, _ := strings.Cut(parts[1], "."); !slices.Contains([]string{"node", "attr", "meta"}, scope) {
		return nil, exit.Usagef("-constraint cannot be %q: an attribute starts with node., attr. or meta.", rule)
	}
	return nomad.NewConstraint("${"+parts[1]+"}", cmp.Or(strings.Replace(parts[2], "==", "=", 1), parts[3]), parts[4]), nil
}
