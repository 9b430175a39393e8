package httpapi

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/httpapi/shares"
	"github.com/usher/usher/state"
)

func (q *queueAdmin) queueTenants(r *request) (any, error) {
	byOveruse, err := r.byOveruse()
	if err != nil {
		return nil, err
	}
	view, queue, err := r.readNamedQueue()
	if err != nil {
		return nil, err
	}
	tenants := shares.Tenants(view, queue.Config, q.server.Now())
	q.shares.Date(r.queue(), tenants)
	r.setTotal(len(tenants))
	page := listing[*api.Tenant]{
		keep:  func(t *api.Tenant) bool { return r.param("tenant") == "" || r.param("tenant") == t.Name },
		entry: func(t *api.Tenant) any { return t },
	}
	if byOveruse {
		from, err := r.numberedToken()
		if err != nil {
			return nil, err
		}
		slices.SortFunc(tenants, shares.ByOveruse)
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
