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

// runFlags are the flags of `usher run` and `usher submit` that take the place of a jobspec.
type runFlags struct {
	name, image, workDir, timeZone                    string
	notify, notifyOn                                  string
	priority, retries, maxRunning                     int
	size                                              resourceFlags
	tasks                                             arrayFlags
	env                                               envFlags
	streams                                           streamFlags
	timeLimit                                         cmdline.DurationFlag
	begin                                             cmdline.MomentFlag
	gang, prohibitOverlap                             bool
	after, afterAny, afterFailure, crons, constraints []string
	meta                                              cmdline.PairsFlag
}

func addRunFlags(cmd *cobra.Command, isScript bool) *runFlags {
	f, flags := &runFlags{}, cmd.Flags()
	if isScript {
		flags.StringVar(&f.name, "name", "", "The `NAME` that the job's ID starts with (default: the script's)")
		flags.StringVar(&f.workDir, "work-dir", "", "Start the task in `DIR`, which must exist where it runs (default: here)")
		f.env.add(cmd, exportAll)
		f.streams.add(cmd, "%j.out, or %j_%a.out")
	} else {
		flags.StringVar(&f.name, "name", "", "The job's `ID` (default: the command's name and a random suffix)")
		flags.StringVar(&f.workDir, "work-dir", "", "Start the task in `DIR`, which must exist where it runs")
		f.env.add(cmd, exportNone)
		f.streams.add(cmd, "-")
	}
	flags.StringVar(&f.image, "image", "", "Run in a container of this `IMAGE`, on a queue whose allocator has the docker driver")
	f.size.add(cmd)
	f.tasks.add(cmd)
	flags.BoolVar(&f.gang, "gang", false, "Start all the tasks together or not at all")
	flags.IntVar(&f.priority, "priority", 50, "The base priority, a `NUMBER` from 1 to 100")
	flags.Var(&f.timeLimit, "time-limit", "Stop a task after this `DURATION`. A short limit helps the job to backfill")
	flags.IntVar(&f.retries, "retries", 0, "Try a failed task again, up to `N` times")
	flags.StringSliceVar(&f.after, "after", nil, "Wait until these `JOBS`, with commas between, have succeeded")
	flags.StringSliceVar(&f.afterAny, "after-any", nil, "Wait until these `JOBS` have ended in any way")
	flags.StringSliceVar(&f.afterFailure, "after-failure", nil, "Run only once one of these `JOBS` has ended without success")
	flags.Var(&f.begin, "begin", "Start no sooner than `TIME`: a delay such as 2h, a time of day, or a date such as 2030-01-15T22:30")
	flags.StringArrayVar(&f.crons, "cron", nil, "Launch the job on a cron `SCHEDULE`; repeatable")
	flags.StringVar(&f.timeZone, "time-zone", "", "The `ZONE` of -cron (default UTC)")
	flags.BoolVar(&f.prohibitOverlap, "prohibit-overlap", false, "Skip a launch of -cron while the last has not ended")
	flags.IntVar(&f.maxRunning, "max-running", 0, "Let at most `N` launches of -cron run at once")
	flags.StringArrayVar(&f.constraints, "constraint", nil, "A `RULE` for the node, such as node.class=fast or 'attr.cpu.numcores >= 8'; repeatable")
	flags.Var(&f.meta, "meta", "Set one of the job's meta keys, as `KEY=VALUE`; repeatable")
	flags.StringVar(&f.notify, "notify", "", "Tell the operator's receiver `NAME` when the job ends")
	flags.StringVar(&f.notifyOn, "notify-on", "end", "The `EVENT` for -notify: end or failure")
	return f
}

func (f *runFlags) check(cmd *cobra.Command) error {
	for _, name := range []string{"time-zone", "prohibit-overlap", "max-running"} {
		if cmd.Flags().Changed(name) && len(f.crons) == 0 {
			return exit.Usagef("-%s needs -cron", name)
		}
	}
	// An empty list is most often a script's variable that a failed submission left unset.
	for name, ids := range map[string][]string{"after": f.after, "after-any": f.afterAny, "after-failure": f.afterFailure} {
		if cmd.Flags().Changed(name) && (len(ids) == 0 || slices.Contains(ids, "")) {
			return exit.Usagef("-%s holds an empty job ID", name)
		}
	}
	for key, value := range f.meta {
		if !utf8.ValidString(key + "=" + value) {
			return exit.Usagef("%q is not valid UTF-8, which -meta must be", key+"="+value)
		}
	}
	if cmd.Flags().Changed("notify-on") && f.notify == "" {
		return exit.Usagef("-notify-on needs -notify")
	}
	if f.streams.in == "-" && f.tasks.eachLine == "-" {
		return exit.Usagef("standard input cannot be both -stdin and -each-line")
	}
	if _, set := f.meta[jobspec.MetaResources]; set && len(f.size.pooled) > 0 {
		return exit.Usagef("-resource and -meta %s say the same thing: give one", jobspec.MetaResources)
	}
	return cmp.Or(cmdline.AtLeast(cmd, 1, "priority", "max-running"), cmdline.AtLeast(cmd, 0, "retries"), cmdline.NotEmpty(cmd, "image", "notify"),
		f.size.check(cmd), f.tasks.check(cmd), f.env.check(cmd), f.streams.check(cmd))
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
