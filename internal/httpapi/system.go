package httpapi

import nomad "github.com/hashicorp/nomad/api"

func listRegions(r *request) (any, error) {
	r.describeRead(0)
	return []string{nomad.GlobalRegion}, nil
}

func (d *diagnostics) serveMetrics(r *request) (any, error) {
	r.describeRead(0)
	d.metrics.ServeHTTP(r.w, r.Request)
	return nil, nil
}
