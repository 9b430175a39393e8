package httpapi

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/httpapi/convert"
	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/scheduler"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// This file says how much a queue has, and who holds it.

func (s *standings) queueNodes(r *request) (any, error) {
	from, err := r.numberedToken()
	if err != nil {
		return nil, err
	}
	ranking, err := s.overview(r)
	if err != nil {
		return nil, err
	}
	r.setTotal(len(ranking.Nodes()))
	named := r.namesNode()
	nodes := slices.DeleteFunc(slices.Clone(ranking.Nodes()), func(n scheduler.NodeUse) bool { return !named(n.ID, n.Name) })
	slices.SortFunc(nodes, func(a, b scheduler.NodeUse) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.ID, b.ID))
	})
	work, err := r.workByNode(ranking.View, nodes)
	if err != nil {
		return nil, err
	}
	return listing[int]{
		rows: func(yield func(int) bool) {
			for i := int(from); i < len(nodes) && yield(i); i++ {
			}
		},
		token: strconv.Itoa,
		entry: func(i int) any {
			n, reservations := nodes[i], ranking.Reservations()
			return &api.QueueNode{
				ID: convert.NodeID(r.queue(), n.ID), Name: n.Name, Datacenter: n.Datacenter, Class: n.Class, Capacity: capacityOf(reservations, n),
				Devices: convert.Devices(n, reservedOn(n, reservations)), DeviceFault: n.DeviceFault(), Allocations: work[i].allocations, Jobs: work[i].jobs,
			}
		},
	}.page(r)
}

// namesNode reports whether ?node, where given, is a node's name or the ID that the API gives it.
func (r *request) namesNode() func(id, name string) bool {
	wanted, queue, known := r.param("node"), r.queue(), map[string]bool{}
	return func(id, name string) bool {
		if wanted == "" || wanted == name {
			return true
		}
		if _, ok := known[id]; !ok {
			known[id] = convert.NodeID(queue, id) == wanted
		}
		return known[id]
	}
}

const maxJobsNamedOnNode = 3

type nodeWork struct {
	allocations int
	jobs        []api.NodeJob
}

// workByNode takes one look at each live allocation. It counts all, and names only the jobs within the token's reach.
func (r *request) workByNode(view *state.View, nodes []scheduler.NodeUse) ([]nodeWork, error) {
	work, byID := make([]nodeWork, len(nodes)), make(map[string]*nodeWork, len(nodes))
	for i, n := range nodes {
		byID[n.ID] = &work[i]
	}
	looked := 0
	for row := range view.LiveAllocations(r.queue()) {
		if looked++; looked%64 == 0 {
			if err := r.spend(1); err != nil {
				return nil, err
			}
		}
		w := byID[row.NodeId]
		if w == nil {
			continue
		}
		w.allocations++
		// A job's allocations come together.
		if last := len(w.jobs) - 1; last >= 0 && w.jobs[last].ID == row.JobId && w.jobs[last].Namespace == row.Namespace {
			if r.seesAllocation(view, row) {
				w.jobs[last].Allocations++
			}
		} else if len(w.jobs) < maxJobsNamedOnNode && r.seesAllocation(view, row) {
			w.jobs = append(w.jobs, api.NodeJob{ID: row.JobId, Namespace: row.Namespace, Allocations: 1})
		}
	}
	return work, nil
}

func reservedOn(n scheduler.NodeUse, reservations []scheduler.Reservation) (reserved resource.Vector) {
	for _, reservation := range reservations {
		reserved = reserved.Plus(reservation.Nodes[n.Node])
	}
	return reserved
}

func capacityOf(reservations []scheduler.Reservation, nodes ...scheduler.NodeUse) (c api.Capacity) {
	for _, n := range nodes {
		c.Total, c.Available = convert.Add(c.Total, n.Total, n.CoreMHz), convert.Add(c.Available, n.Available, n.CoreMHz)
		c.Used, c.Reserved = convert.Add(c.Used, n.Used, n.CoreMHz), convert.Add(c.Reserved, reservedOn(n, reservations), n.CoreMHz)
	}
	return c
}

func poolsOf(ranking *leader.Ranking) []api.Pool {
	pools := []api.Pool{}
	for _, declared := range ranking.Queue.Config.Pools {
		pool := api.Pool{Name: declared.Name, Total: declared.Count, Used: ranking.Pooled().Amount(declared.Name)}
		for _, reservation := range ranking.Reservations() {
			pool.Reserved += reservation.Pooled.Amount(pool.Name)
		}
		pools = append(pools, pool)
	}
	return pools
}
