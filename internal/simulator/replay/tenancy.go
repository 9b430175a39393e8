package replay

import (
	"cmp"
	"slices"

	"github.com/usher/usher/internal/simulator/trace"
	"github.com/usher/usher/state"
)

// Tenancy says which tenant each of a workload's jobs is submitted under.
type Tenancy struct {
	workload *Workload
	// accounts has one for each of the log's Metas. It is nil where the log's own tenants count.
	accounts []string
}

// Tenancy makes tenants of Slurm's accounts, whose owners are its users, unless the queue is written for users as tenants.
func (w *Workload) Tenancy(queue *state.QueueConfig) Tenancy {
	if !w.InAccounts || queue.TenantOwnerKey == state.QueueConfig_USER {
		return Tenancy{workload: w}
	}
	accounts, onlyUsers := make([]string, len(w.Metas)), map[string]bool{}
	for _, user := range w.Tenants {
		onlyUsers[user] = true
	}
	for i, meta := range w.Metas {
		at := slices.IndexFunc(meta, func(p trace.Pair) bool { return p.Key == "account" })
		if at >= 0 && state.CheckName(meta[at].Value) == nil {
			accounts[i] = meta[at].Value
			delete(onlyUsers, accounts[i])
		}
	}
	if slices.ContainsFunc(queue.Tenants, func(p *state.TenantPolicy) bool { return onlyUsers[p.Name] }) {
		accounts = nil
	}
	return Tenancy{w, accounts}
}

// Of returns the tenant that a job names.
func (t Tenancy) Of(job *trace.Job) string {
	if t.accounts == nil {
		return t.workload.Tenants[job.Tenant]
	}
	return cmp.Or(t.accounts[job.Meta], t.workload.Tenants[job.Tenant])
}

// names lists all the tenants that a weight may be asked about, departments included.
func (t Tenancy) names(queue *state.QueueConfig) []string {
	names := slices.Concat(t.workload.Tenants, t.accounts, []string{queue.SharedTenant})
	for _, policy := range queue.Tenants {
		names = append(names, policy.Name)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}
