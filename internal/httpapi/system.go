package httpapi

import nomad "github.com/hashicorp/nomad/api"

func (h *handler) listRegions(r *request) (any, error) {
	h.describeRead(r, 0)
	return []string{nomad.GlobalRegion}, nil
}

func (h *handler) serveMetrics(r *request) (any, error) {
	h.describeRead(r, 0)
	h.Metrics.ServeHTTP(r.w, r.Request)
	return nil, nil
}

func (h *handler) collectGarbage(r *request) (any, error) {
	if _, err := h.Server.Collect(r.Context()); err != nil {
		return nil, err
	}
	r.setIndex(h.store.View().Header().Index)
	return nil, nil
}
