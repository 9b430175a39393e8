package httpapi

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/agent/audit"
	"github.com/usher/usher/internal/cluster"
	"github.com/usher/usher/state"
)

// clientHeader tells the leader where a forwarded request came from.
const clientHeader = "X-Usher-Client"

// auditedDenialsPerSecond keeps a token that may change nothing from quickly pushing the record out of the log.
const auditedDenialsPerSecond = 5

// actions names the routes that the audit log records. Of the others, it records only what it denies to a valid token.
var actions = map[string]string{
	"PUT /v1/jobs":                    "job.submit",
	"PUT /v1/job/{id}":                "job.submit",
	"PUT /v1/job/{id}/dispatch":       "job.dispatch",
	"PUT /v1/job/{id}/dispatch/batch": "job.dispatch-batch",
	"PUT /v1/job/{id}/periodic/force": "job.force",
	"DELETE /v1/job/{id}":             "job.stop",
	"PUT /v1/jobs/stop":               "job.stop-waiting",
	"PUT /v1/job/{id}/hold":           "job.hold",
	"PUT /v1/job/{id}/release":        "job.release",
	"PUT /v1/job/{id}/priority":       "job.priority",
	"PUT /v1/job/{id}/expedite":       "job.expedite",
	"PUT /v1/job/{id}/retry":          "job.retry",
	"PUT /v1/job/{id}/update":         "job.update",
	"PUT /v1/job/{id}/stop-indices":   "job.stop-indices",

	"PUT /v1/namespace":           "namespace.apply",
	"PUT /v1/namespace/{name}":    "namespace.apply",
	"DELETE /v1/namespace/{name}": "namespace.delete",

	"PUT /v1/queues":              "queue.apply",
	"DELETE /v1/queue":            "queue.delete",
	"PUT /v1/queue/pause":         "queue.pause",
	"PUT /v1/queue/resume":        "queue.resume",
	"PUT /v1/queue/drains":        "queue.drain",
	"DELETE /v1/queue/drains":     "queue.cancel-drain",
	"PUT /v1/queue/tenants/reset": "queue.reset-tenant",
	"PUT /v1/queue/tenants/grant": "queue.grant-budget",

	"PUT /v1/acl/bootstrap":     "token.bootstrap",
	"PUT /v1/acl/token":         "token.create",
	"DELETE /v1/acl/token/{id}": "token.revoke",
	"PUT /v1/caller/sign-out":   "token.sign-out",

	"DELETE /v1/operator/raft/peer":             "operator.remove-peer",
	"PUT /v1/operator/raft/transfer-leadership": "operator.transfer-leadership",
	"GET /v1/operator/snapshot":                 "operator.save-snapshot",
	"PUT /v1/operator/snapshot":                 "operator.restore-snapshot",
	"PUT /v1/system/gc":                         "operator.gc",
}

// audit completes the entry that a handler began, and writes it.
func (g *gatekeeper) audit(r *request, route *route, before *state.View, err error) {
	// A request that a server repeats to the others is recorded once.
	if g.auditLog == nil || route.place == here && route.method == put && cluster.FromPeer(r.Request) {
		return
	}
	entry := r.entry
	if entry.Status = http.StatusOK; err != nil {
		entry.Status = statusOf(err)
	}
	// Strangers must not be able to push the record out of the log.
	stranger := err != nil && r.owner == nil && (g.config.ACL.Enabled || entry.Status == http.StatusForbidden)
	if entry.Action = actions[route.name()]; stranger || entry.Action == "" && entry.Status != http.StatusForbidden {
		return
	}
	if entry.Status == http.StatusForbidden {
		if !g.load.rates.allow("denied "+cmp.Or(r.token.GetId(), r.owner.GetName()), auditedDenialsPerSecond, time.Now()) {
			return
		}
		// Other errors may quote a config, and so a secret.
		entry.Action, entry.Detail = cmp.Or(entry.Action, route.name()), err.Error()
	}
	entry.Token, entry.TokenName, entry.Tenant = r.token.GetId(), r.token.GetName(), cmp.Or(entry.Tenant, r.token.GetTenant())
	entry.Client, entry.RequestID = r.Header.Get(clientHeader), r.Header.Get(api.RequestIDHeader)
	r.describeSubject(route, &entry)
	job := g.store.View().Job(entry.Namespace, entry.Job)
	if job == nil && before != nil {
		job = before.Job(entry.Namespace, entry.Job)
	}
	entry.User, entry.Owner = r.owner.GetName(), cmp.Or(entry.Owner, job.GetOwner().GetName())
	g.auditLog.Write(entry)
}

// describeSubject fills in what the path and the query say that the request is about.
func (r *request) describeSubject(route *route, entry *audit.Entry) {
	switch {
	case strings.HasPrefix(route.pattern, "/v1/job/"):
		entry.Namespace, entry.Job = cmp.Or(entry.Namespace, r.namespace()), cmp.Or(entry.Job, r.name)
		if route.method == del && r.flag("purge") {
			entry.Detail = cmp.Or(entry.Detail, "purge")
		}
	case strings.HasPrefix(route.pattern, "/v1/namespace"):
		entry.Namespace = cmp.Or(entry.Namespace, r.name)
	case route.pattern == "/v1/queue" || strings.HasPrefix(route.pattern, "/v1/queue/"):
		entry.Queue, entry.Tenant = r.queue(), cmp.Or(r.param("tenant"), entry.Tenant)
	case strings.HasPrefix(route.pattern, "/v1/operator/raft/"):
		entry.Detail = cmp.Or(entry.Detail, r.peer())
	}
}
