package job

import (
	"context"
	"fmt"
	"strings"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/command/internal/remote"
)

// findJob returns where a job stands. It takes an ID, or the start of only one.
// Commands that change a job do not use it: they need the whole ID.
func findJob(ctx context.Context, client *api.Client, prefix string) (*api.JobResult, error) {
	result, err := findInNamespace(ctx, client, prefix)
	if !api.IsNotFound(err) {
		return result, err
	}
	query := remote.Reading(ctx)
	query.Namespace, query.Prefix, query.PerPage = nomad.AllNamespacesNamespace, prefix, 1
	if others, _, _ := client.Nomad().Jobs().List(query); len(others) > 0 {
		return nil, exit.Advise(err, "Namespace %s has %q: give -namespace %[1]s.", others[0].Namespace, others[0].ID)
	}
	return nil, err
}

func findInNamespace(ctx context.Context, client *api.Client, prefix string) (*api.JobResult, error) {
	result, missing := client.Result(ctx, prefix, 0)
	if !api.IsNotFound(missing) {
		return result, missing
	}
	query := remote.Reading(ctx)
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
	return nil, exit.Advise(fmt.Errorf("several jobs start with %q: %s", prefix, strings.Join(ids, ", ")), "Give more of the ID.")
}
