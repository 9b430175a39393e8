package httpapi

import (
	"slices"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/httpapi/convert"
	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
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
		var sum resource.Vector
		for node, size := range reserved.Nodes {
			sum, entry.NodeNames = sum.Plus(size), append(entry.NodeNames, node.Name)
		}
		slices.Sort(entry.NodeNames)
		entry.Resources, entry.NodeNames = convert.Resources(sum), entry.NodeNames[:min(len(entry.NodeNames), maxReservedNodesNamed)]
		listed = append(listed, entry)
	}
	return listed
}

func capacityOf(reservations []scheduler.Reservation, nodes ...scheduler.NodeUse) api.Capacity {
	var total, available, used, reserved resource.Vector
	for _, n := range nodes {
		total, available, used = total.Plus(n.Total), available.Plus(n.Available), used.Plus(n.Used)
		for _, reservation := range reservations {
			reserved = reserved.Plus(reservation.Nodes[n.Node])
		}
	}
	return api.Capacity{Total: convert.Resources(total), Available: convert.Resources(available), Used: convert.Resources(used), Reserved: convert.Resources(reserved)}
}
