package httpapi

import (
	"time"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/httpapi/usage"
)

func (q *queueAdmin) reportUsage(r *request) (any, error) {
	options := api.UsageOptions{
		Since: r.param("since"), Until: r.param("until"), Month: r.param("month"), By: r.param("by"),
		Queue: r.param("node_pool"), Tenant: r.param("tenant"), User: r.param("user"),
	}
	// A queue that has been deleted still has its ledger, so the name need not exist.
	if err := r.caller().CheckQueue(options.Queue); err != nil && options.Queue != "" {
		return nil, err
	}
	view, err := r.read(watchJobs)
	if err != nil {
		return nil, err
	}
	return usage.Report(view, usage.Query{
		UsageOptions: options, Caller: r.caller(), Now: q.server.Now(), Wall: time.Now(), Pace: func() error { return r.spend(1) },
	})
}
