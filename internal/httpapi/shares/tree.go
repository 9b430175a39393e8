package shares

import (
	"slices"
	"strings"

	"github.com/usher/usher/api"
	"github.com/usher/usher/state"
)

// Dues divides a queue among the tenants that its config lists and those that have jobs of their own, which working
// names once each. Beside its children, a tenant's own jobs count as one share.
func Dues(config *state.QueueConfig, working []string) map[string]float64 {
	dues, sharesBelow := map[string]float64{}, map[string]float64{}
	for _, policy := range config.Tenants {
		dues[policy.Name] = 1
		sharesBelow[policy.Parent] += config.Shares(policy.Name)
	}
	for _, name := range working {
		if sharesBelow[name]++; dues[name] == 0 {
			dues[name] = 1
			sharesBelow[""] += config.Shares(name)
		}
	}
	for name := range dues {
		for policy, at := range config.Lineage(name) {
			dues[name] *= config.Shares(at.Name) / sharesBelow[policy.GetParent()]
		}
	}
	return dues
}

// InTreeOrder puts each row before its children, and keeps the order of siblings. A row whose parent is not there counts as at the top.
func InTreeOrder[Row any](rows []Row, place func(Row) (name, parent string)) []Row {
	present, children := map[string]bool{}, map[string][]Row{}
	for _, row := range rows {
		name, _ := place(row)
		present[name] = true
	}
	for _, row := range rows {
		_, parent := place(row)
		if !present[parent] {
			parent = ""
		}
		children[parent] = append(children[parent], row)
	}
	ordered := make([]Row, 0, len(rows))
	var visit func(parent string)
	visit = func(parent string) {
		for _, row := range children[parent] {
			ordered = append(ordered, row)
			if name, _ := place(row); name != "" {
				visit(name)
			}
		}
	}
	visit("")
	return ordered
}

// Moves lists, by name, the tenants that a proposed config adds, removes or gives another parent.
// waiting counts the jobs that each tenant would then have of its own.
func Moves(view *state.View, live, proposed *state.QueueConfig, waiting map[string]int) (moves []api.TenantMove) {
	queued, running := map[string]int{}, map[string]int{}
	for tenant, count := range waiting {
		for _, name := range proposed.Path(tenant) {
			queued[name] += count
		}
	}
	for row := range view.Tenants(live.Name) {
		for _, name := range proposed.Path(row.Name) {
			running[name] += int(row.Running)
		}
	}
	parents := map[string]string{}
	for _, policy := range live.Tenants {
		parents[policy.Name] = policy.Parent
	}
	for _, policy := range proposed.Tenants {
		name := policy.Name
		move := api.TenantMove{Name: name, Change: "moved", From: live.Path(name), To: proposed.Path(name), Queued: queued[name], Running: running[name]}
		parent, listed := parents[name]
		if delete(parents, name); !listed {
			move.Change, move.From = "added", unlistedPath(live, name)
		}
		if !listed || parent != policy.Parent {
			moves = append(moves, move)
		}
	}
	for name := range parents {
		own := view.Tenant(live.Name, name)
		moves = append(moves, api.TenantMove{
			Name: name, Change: "removed", From: live.Path(name), To: unlistedPath(proposed, name), Queued: int(own.GetQueued()), Running: int(own.GetRunning()),
		})
	}
	slices.SortFunc(moves, func(a, b api.TenantMove) int { return strings.Compare(a.Name, b.Name) })
	return moves
}

// unlistedPath is where the jobs count that name a tenant with no block.
func unlistedPath(config *state.QueueConfig, name string) []string {
	if config.FoldUnlisted {
		name = config.SharedTenant
	}
	return config.Path(name)
}
