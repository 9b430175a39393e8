package httpapi

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/httpapi/shares"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

func (q *queueAdmin) queueTenants(r *request) (any, error) {
	order, wanted := r.param("order"), r.param("tenant")
	switch {
	case !slices.Contains([]string{"", "overuse", "tree"}, order):
		return nil, invalid("order must be overuse, tree or left out, not %.40q", order)
	case r.flag("owners") && order != "tree":
		return nil, invalid("owners are listed below their tenants: add order=tree")
	}
	view, queue, err := r.readNamedQueue()
	if err != nil {
		return nil, err
	}
	config, now, wall := queue.Config, q.server.Now(), time.Now()
	tenants := shares.Tenants(view, config, now)
	q.shares.Date(r.queue(), tenants)
	switch order {
	case "overuse":
		slices.SortFunc(tenants, shares.ByOveruse)
	case "tree":
		tenants = shares.InTreeOrder(tenants, func(t *api.Tenant) (name, parent string) { return t.Name, t.Parent })
	}
	if r.flag("owners") {
		// An owner's row counts all namespaces.
		tenants = shares.WithOwners(view, config, now, tenants, func(tenant string) bool {
			return len(r.token.GetNamespaces()) == 0 && r.caller().Oversees(config, tenant)
		})
	}
	r.setTotal(len(tenants))
	page := listing[*api.Tenant]{
		keep: func(t *api.Tenant) bool {
			return wanted == "" || wanted == t.Name || order == "tree" && config.Within(t.Name, wanted)
		},
		entry: func(t *api.Tenant) any {
			if t.Owner == "" {
				t.Quota, t.Guarantee, t.Budget = shares.Caps(view, config, t.Name, wall)
			}
			return t
		},
	}
	if order != "" {
		from, err := r.numberedToken()
		if err != nil {
			return nil, err
		}
		page.rows = slices.Values(tenants[min(from, int64(len(tenants))):])
		page.token = func(t *api.Tenant) string { return strconv.Itoa(slices.Index(tenants, t)) }
		return page.page(r)
	}
	from, err := url.PathUnescape(r.param("next_token"))
	if err != nil {
		return nil, badToken(r.param("next_token"))
	}
	page.rows = slices.Values(slices.DeleteFunc(tenants, func(t *api.Tenant) bool { return t.Name < from }))
	page.token = func(t *api.Tenant) string { return url.PathEscape(t.Name) }
	return page.page(r)
}

func (r *request) byOveruse() (bool, error) {
	if order := r.param("order"); order != "" && order != "overuse" {
		return false, invalid("order must be overuse or left out, not %.40q", order)
	}
	return r.param("order") != "", nil
}

func (q *queueAdmin) shareHistory(r *request) (any, error) {
	span, err := time.ParseDuration(cmp.Or(r.param("span"), "1h"))
	if err != nil || span <= 0 || span > shares.Longest {
		return nil, invalid("span must be a duration such as 1h, of at most %.0fh, not %.40q", shares.Longest.Hours(), r.param("span"))
	}
	byOveruse, err := r.byOveruse()
	if err != nil {
		return nil, err
	}
	view, queue, err := r.readNamedQueue()
	if err != nil {
		return nil, err
	}
	// The history ends now, so that it agrees with the list of tenants.
	q.shares.Sample(view, q.server.Now())
	var names []string
	if tenant := r.param("tenant"); tenant != "" {
		names = []string{tenant}
	} else if byOveruse {
		names = shares.MostOver(shares.Tenants(view, queue.Config, q.server.Now()))
	}
	return q.shares.History(r.queue(), span, names...), nil
}

func (q *queueAdmin) resetTenant(r *request) (any, error) {
	if r.param("tenant") == "" {
		return nil, invalid("say whose usage to reset, with tenant=NAME")
	}
	_, err := r.commit(q.server, &state.Command{Action: &state.Command_ResetUsage{ResetUsage: &state.ResetUsage{Queue: r.queue(), Tenant: r.param("tenant")}}})
	return nil, err
}

func (q *queueAdmin) grantBudget(r *request) (any, error) {
	var body api.BudgetGrant
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	grant := &state.GrantBudget{Queue: r.queue(), Tenant: r.param("tenant")}
	r.entry.Detail = fmt.Sprintf("core_hours=%s gpu_hours=%s", strconv.FormatFloat(body.CoreHours, 'f', -1, 64), strconv.FormatFloat(body.GPUHours, 'f', -1, 64))
	if max(math.Abs(body.CoreHours), math.Abs(body.GPUHours)) > state.MaxBudgetHours {
		return nil, invalid("a grant is at most %d hours: give less", state.MaxBudgetHours)
	}
	add := func(name string, hours float64) {
		if units := state.BudgetUnits(name, hours); units != 0 {
			grant.Amounts = append(grant.Amounts, &state.Amount{Name: name, Count: units})
		}
	}
	add(resource.Cores, body.CoreHours)
	add(resource.GPU, body.GPUHours)
	if grant.Tenant == "" || grant.Amounts == nil {
		return nil, invalid("say whose budget to add to, with tenant=NAME, and how much, with CoreHours or GPUHours")
	}
	if _, err := r.commit(q.server, &state.Command{Format: state.FormatOfOwners, Action: &state.Command_GrantBudget{GrantBudget: grant}}); err != nil {
		return nil, err
	}
	view := r.store.View()
	queue, err := view.FindQueue(grant.Queue)
	if err != nil {
		return nil, err
	}
	_, _, budget := shares.Caps(view, queue.Config, grant.Tenant, time.Now())
	return budget, nil
}
