package command

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
)

func newJobCommand() *cobra.Command {
	job := group("job", "Submit, inspect and control jobs",
		newJobRunCommand(),
		newJobStatusCommand(),
		newJobExplainCommand(),
		newJobLogsCommand(),
		newJobValidateCommand(),
		newJobWaitCommand(),
		newJobStopCommand(),
		newJobDispatchCommand(),
		newJobHoldCommand(),
		newJobReleaseCommand(),
		newJobPriorityCommand(),
		group("periodic", "Control periodic jobs", newJobPeriodicForceCommand()),
	)
	for _, cmd := range job.Commands() {
		if strings.Contains(cmd.Use, "JOB") {
			cmd.ValidArgsFunction = completeJobs
		}
	}
	return job
}

func reading(ctx context.Context) *nomad.QueryOptions {
	return new(nomad.QueryOptions).WithContext(ctx)
}
func writing(ctx context.Context) *nomad.WriteOptions {
	return new(nomad.WriteOptions).WithContext(ctx)
}

// findJob returns where a job stands. It takes an ID, or the start of only one.
// Commands that change a job do not use it: they need the whole ID.
func findJob(ctx context.Context, client *api.Client, prefix string) (*api.JobResult, error) {
	if prefix == "" {
		return nil, usagef("the job's ID is empty")
	}
	result, missing := client.Result(ctx, prefix, 0)
	if !api.IsNotFound(missing) {
		return result, missing
	}
	query := reading(ctx)
	query.Prefix, query.PerPage = prefix, 5
	matches, meta, err := client.Nomad().Jobs().List(query)
	switch {
	case err != nil:
		return nil, err
	case len(matches) == 0:
		return nil, missing
	case len(matches) == 1:
		return client.Result(ctx, matches[0].ID, 0)
	}
	var ids []string
	for _, job := range matches {
		ids = append(ids, fmt.Sprintf("%q", job.ID))
	}
	if meta.NextToken != "" {
		ids = append(ids, "and more")
	}
	return nil, advise(fmt.Errorf("several jobs start with %q: %s", prefix, strings.Join(ids, ", ")), "Give more of the ID.")
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellWord quotes text, if need be, so that a shell reads it as one word.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// jobCommandLine returns, ready to paste, the command that applies verb to a job.
func jobCommandLine(verb, namespace, id string) string {
	line := "usher job " + verb
	if namespace != "" && namespace != nomad.DefaultNamespace {
		line += " -namespace " + shellWord(namespace)
	}
	if strings.HasPrefix(id, "-") {
		line += " --"
	}
	return "`" + line + " " + shellWord(id) + "`"
}

// value returns what p points to, or the zero value. Nomad's types are mostly pointers.
func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
