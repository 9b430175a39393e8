package httpapi

import (
	"cmp"
	"net/url"
	"slices"
	"time"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/httpapi/shares"
	"github.com/usher/usher/state"
)

func (q *queueAdmin) queueTenants(r *request) (any, error) {
	from, err := url.PathUnescape(r.param("next_token"))
	if err != nil {
		return nil, badToken(r.param("next_token"))
	}
	view, queue, err := r.readNamedQueue()
	if err != nil {
		return nil, err
	}
	tenants := shares.Tenants(view, queue.Config, q.server.Now())
	r.setTotal(len(tenants))
	return listing[*api.Tenant]{
		rows: slices.Values(tenants),
		keep: func(t *api.Tenant) bool {
			return t.Name >= from && (r.param("tenant") == "" || r.param("tenant") == t.Name)
		},
		token: func(t *api.Tenant) string { return url.PathEscape(t.Name) },
		entry: func(t *api.Tenant) any { return t },
	}.page(r)
}

func (q *queueAdmin) shareHistory(r *request) (any, error) {
	span, err := time.ParseDuration(cmp.Or(r.param("span"), "1h"))
	if err != nil || span <= 0 || span > shares.Longest {
		return nil, invalid("span must be a duration such as 1h, of at most %.0fh, not %.40q", shares.Longest.Hours(), r.param("span"))
	}
	view, _, err := r.readNamedQueue()
	if err != nil {
		return nil, err
	}
	// The history ends now, so that it agrees with the list of tenants.
	q.shares.Sample(view, q.server.Now())
	return q.shares.History(r.queue(), r.param("tenant"), span), nil
}

func (q *queueAdmin) resetTenant(r *request) (any, error) {
	if r.param("tenant") == "" {
		return nil, invalid("say whose usage to reset, with tenant=NAME")
	}
	_, err := r.commit(q.server, &state.Command{Action: &state.Command_ResetUsage{ResetUsage: &state.ResetUsage{Queue: r.queue(), Tenant: r.param("tenant")}}})
	return nil, err
}
