package httpapi

import (
	"slices"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/httpapi/convert"
	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/state"
)

const maxReservedNodesNamed = 10

// reservations does not name a job that is out of the token's reach.
func (r *request) reservations(ranking *leader.Ranking) []api.Reservation {
	listed := []api.Reservation{}
	for _, reserved := range ranking.Reservations() {
		job := reserved.Job
		entry := api.Reservation{Tenant: ranking.Queue.Config.TenantOf(job), NodeCount: len(reserved.Nodes)}
		if r.caller().Reaches(job.Namespace, job.Spec.Queue, entry.Tenant) {
			entry.ID, entry.Namespace, entry.Owner = job.Id, job.Namespace, job.Owner.GetName()
		}
		if reserved.StartsAt != state.Never {
			entry.StartsBy = ranking.WallTime(reserved.StartsAt).UTC()
		}
		for node, size := range reserved.Nodes {
			entry.Resources, entry.NodeNames = convert.Add(entry.Resources, size, node.CoreMHz), append(entry.NodeNames, node.Name)
		}
		slices.Sort(entry.NodeNames)
		entry.Pooled, entry.NodeNames = convert.Amounts(reserved.Pooled), entry.NodeNames[:min(len(entry.NodeNames), maxReservedNodesNamed)]
		listed = append(listed, entry)
	}
	return listed
}
