package httpapi_test

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/httpapi"
)

// Who may call a route. The jobs in the requests are the owner's, in the default namespace and queue.
const (
	admins      = "admin"
	queueAdmins = admins + " queue-admin"
	owners      = queueAdmins + " owner submit"
	viewers     = owners + " read"
	inQueue     = viewers + " other-tenant other-namespace"
	inNamespace = viewers + " other-tenant other-queue"
	submitters  = owners + " other-tenant other-namespace other-queue"
	anyToken    = submitters + " read"
	anyone      = anyToken + " none unknown expired revoked"
)

// The IDs of the owner's jobs all hold this, and so does a plugin's block.
const private = "private"

type rule struct {
	route   string
	allowed string
	// path has the route's wildcard filled in, and its query. If empty, it is the pattern.
	path, body string
	// status is what those who are allowed may get besides 200.
	status int
	// shows names those who must find private in the answer. Of the rest, only viewers may.
	shows string
}

func rules(allocation, evaluation, node string) []rule {
	waiting := jobBody(job("private-waiting", forever))
	const j, parent = "/v1/job/private-waiting", "/v1/job/private-parent"
	return []rule{
		{route: "GET /v1/jobs", allowed: inNamespace, shows: viewers},
		{route: "PUT /v1/jobs", allowed: owners, body: waiting},
		{route: "PUT /v1/jobs/parse", allowed: submitters, body: `{"JobHCL": "job"}`, status: 400},
		{route: "PUT /v1/validate/job", allowed: owners + " other-tenant other-namespace", body: waiting},
		{route: "GET /v1/job/{id}", allowed: viewers, path: j, shows: viewers},
		{route: "PUT /v1/job/{id}", allowed: owners, path: j, body: waiting},
		{route: "DELETE /v1/job/{id}", allowed: owners, path: "/v1/job/private-stopped"},
		{route: "GET /v1/job/{id}/summary", allowed: viewers, path: j + "/summary"},
		{route: "GET /v1/job/{id}/allocations", allowed: viewers, path: "/v1/job/private-running/allocations", shows: viewers},
		{route: "GET /v1/job/{id}/evaluations", allowed: viewers, path: j + "/evaluations", shows: viewers},
		{route: "GET /v1/job/{id}/deployment", allowed: viewers, path: j + "/deployment"},
		{route: "GET /v1/job/{id}/deployments", allowed: viewers, path: j + "/deployments"},
		{route: "GET /v1/job/{id}/result", allowed: viewers, path: j + "/result"},
		{route: "GET /v1/job/{id}/explain", allowed: viewers, path: j + "/explain", shows: viewers},
		{route: "PUT /v1/job/{id}/plan", allowed: owners, path: j + "/plan", body: waiting},
		{route: "PUT /v1/job/{id}/dispatch", allowed: owners, path: parent + "/dispatch"},
		{route: "PUT /v1/job/{id}/dispatch/batch", allowed: owners, path: parent + "/dispatch/batch", body: `{"Jobs": [{}]}`},
		{route: "PUT /v1/job/{id}/periodic/force", allowed: owners, path: "/v1/job/private-timed/periodic/force", status: 409},
		{route: "PUT /v1/job/{id}/hold", allowed: owners, path: j + "/hold"},
		{route: "PUT /v1/job/{id}/release", allowed: owners, path: j + "/release"},
		{route: "PUT /v1/job/{id}/priority", allowed: owners, path: j + "/priority", body: `{"Priority": 40}`},
		{route: "PUT /v1/job/{id}/expedite", allowed: admins, path: j + "/expedite?cancel=true"},
		{route: "GET /v1/job/{id}/outcomes", allowed: viewers, path: j + "/outcomes"},
		{route: "PUT /v1/job/{id}/retry", allowed: owners, path: j + "/retry", status: 409},
		{route: "PUT /v1/job/{id}/update", allowed: owners, path: j + "/update", body: `{"Throttle": 2}`, status: 409},
		{route: "PUT /v1/job/{id}/stop-indices", allowed: owners, path: j + "/stop-indices", body: `{"Indices": "7"}`, status: 400},

		{route: "GET /v1/run/{id}", allowed: viewers, path: "/v1/run/private-running"},
		{route: "GET /v1/followers/{id}", allowed: viewers, path: "/v1/followers/private-running"},
		{route: "GET /v1/caller", allowed: anyToken},
		{route: "PUT /v1/caller/sign-out", allowed: anyToken},

		{route: "GET /v1/evaluations", allowed: anyToken, path: "/v1/evaluations?namespace=*", shows: viewers},
		{route: "GET /v1/evaluation/{id}", allowed: viewers, path: "/v1/evaluation/" + evaluation, shows: viewers},
		{route: "GET /v1/evaluation/{id}/allocations", allowed: viewers, path: "/v1/evaluation/" + evaluation + "/allocations", shows: viewers},
		{route: "GET /v1/allocations", allowed: anyToken, path: "/v1/allocations?namespace=*", shows: viewers},
		{route: "GET /v1/allocation/{id}", allowed: viewers, path: "/v1/allocation/" + allocation, shows: viewers},
		{route: "GET /v1/client/allocation/{id}/checks", allowed: viewers, path: "/v1/client/allocation/" + allocation + "/checks"},
		{route: "GET /v1/client/allocation/{id}/stats", allowed: viewers, path: "/v1/client/allocation/" + allocation + "/stats", status: 501},
		{route: "GET /v1/client/fs/logs/{id}", allowed: viewers, path: "/v1/client/fs/logs/" + allocation + "?task=task&type=stdout"},
		{route: "GET /v1/event/stream", allowed: anyToken},

		{route: "GET /v1/namespaces", allowed: anyToken},
		{route: "PUT /v1/namespace", allowed: admins, body: `{"Name": "made"}`},
		{route: "GET /v1/namespace/{name}", allowed: inNamespace, path: "/v1/namespace/default"},
		{route: "PUT /v1/namespace/{name}", allowed: admins, path: "/v1/namespace/made"},
		{route: "DELETE /v1/namespace/{name}", allowed: admins, path: "/v1/namespace/made", status: 404},

		{route: "GET /v1/queues", allowed: anyToken},
		{route: "PUT /v1/queues", allowed: admins, body: `{"HCL": "queue"}`, status: 400},
		{route: "GET /v1/queue", allowed: inQueue, shows: admins},
		{route: "DELETE /v1/queue", allowed: admins, status: 409},
		{route: "PUT /v1/queue/pause", allowed: queueAdmins},
		{route: "PUT /v1/queue/resume", allowed: queueAdmins},
		{route: "GET /v1/queue/drains", allowed: inQueue},
		{route: "PUT /v1/queue/drains", allowed: queueAdmins, body: `{"Node": "nowhere"}`, status: 404},
		{route: "DELETE /v1/queue/drains", allowed: queueAdmins, path: "/v1/queue/drains?id=1", status: 404},
		{route: "GET /v1/queue/jobs", allowed: inQueue, shows: viewers},
		{route: "GET /v1/queue/tenants", allowed: inQueue},
		{route: "PUT /v1/queue/tenants/reset", allowed: queueAdmins, path: "/v1/queue/tenants/reset?tenant=a"},
		{route: "PUT /v1/queue/tenants/grant", allowed: queueAdmins, path: "/v1/queue/tenants/grant?tenant=a", body: `{"CoreHours": 1}`, status: 404},
		{route: "GET /v1/report/usage", allowed: anyToken},
		{route: "GET /v1/queue/shares", allowed: inQueue},
		{route: "GET /v1/queue/overview", allowed: inQueue, shows: viewers},
		{route: "GET /v1/queue/preview", allowed: inQueue, shows: viewers},
		{route: "GET /v1/queue/nodes", allowed: inQueue},
		{route: "GET /v1/queue/allocations", allowed: inQueue, shows: viewers},
		{route: "GET /v1/queue/history", allowed: anyToken, shows: viewers},

		{route: "GET /v1/nodes", allowed: anyToken},
		{route: "GET /v1/node/{id}", allowed: inQueue, path: "/v1/node/" + node},
		{route: "GET /v1/node/{id}/allocations", allowed: inQueue, path: "/v1/node/" + node + "/allocations", shows: viewers},
		{route: "GET /v1/node/pools", allowed: anyToken},

		{route: "PUT /v1/acl/bootstrap", allowed: anyone, status: 409},
		{route: "GET /v1/acl/tokens", allowed: admins},
		{route: "PUT /v1/acl/token", allowed: admins, body: `{"Role": "read"}`},
		{route: "GET /v1/acl/token/self", allowed: anyToken},
		{route: "DELETE /v1/acl/token/{id}", allowed: admins, path: "/v1/acl/token/" + allocation, status: 404},

		{route: "GET /v1/status/leader", allowed: anyone},
		{route: "GET /v1/status/peers", allowed: anyone},
		{route: "GET /v1/agent/health", allowed: anyone, status: 500},
		{route: "GET /v1/regions", allowed: anyone},
		{route: "GET /v1/agent/members", allowed: anyToken},
		{route: "GET /v1/agent/self", allowed: anyToken},
		{route: "GET /v1/agent/pprof/{profile}", allowed: admins, path: "/v1/agent/pprof/threadcreate"},
		{route: "GET /v1/metrics", allowed: anyToken},
		{route: "GET /v1/operator/plugins", allowed: admins},
		{route: "GET /v1/operator/raft/configuration", allowed: anyToken},
		{route: "DELETE /v1/operator/raft/peer", allowed: admins, status: 400},
		{route: "PUT /v1/operator/raft/transfer-leadership", allowed: admins, path: "/v1/operator/raft/transfer-leadership?id=nobody", status: 404},
		{route: "GET /v1/operator/snapshot", allowed: admins},
		{route: "PUT /v1/operator/snapshot", allowed: admins, body: "no snapshot", status: 400},

		// These two remove what the others ask about.
		{route: "PUT /v1/jobs/stop", allowed: owners + " other-namespace", body: `{"Tenant": "a"}`},
		{route: "PUT /v1/system/gc", allowed: admins},
	}
}

func among(names, name string) bool { return slices.Contains(strings.Fields(names), name) }

func TestEveryRouteHasARuleAndEveryWriteIsAudited(t *testing.T) {
	var ruled []string
	for _, rule := range rules("", "", "") {
		ruled = append(ruled, rule.route)
	}
	assert.ElementsMatch(t, slices.Collect(maps.Keys(httpapi.RouteNames())), ruled)
	changesNothing := []string{"PUT /v1/jobs/parse", "PUT /v1/validate/job", "PUT /v1/job/{id}/plan"}
	for route, action := range httpapi.RouteNames() {
		assert.True(t, action != "" || strings.HasPrefix(route, "GET") || slices.Contains(changesNothing, route), "%s is not audited", route)
	}
}

func TestEveryRouteAgainstEveryRole(t *testing.T) {
	s := startSecured(t, strings.Replace(queueHCL("default", ""), "cpu ", "# "+private+"\ncpu ", 1))
	owner, revoked := s.tenant("a"), s.grant(api.Grant{Role: api.RoleAdmin})
	require.NoError(t, s.usher.RevokeToken(t.Context(), revoked.AccessorID))
	secrets := map[string]string{
		"none":            "",
		"unknown":         api.NewSecret(),
		"revoked":         revoked.SecretID,
		"expired":         must(s.usher.CreateToken(t.Context(), api.TokenRequest{Grant: api.Grant{Role: api.RoleAdmin}, ExpirationTTL: time.Nanosecond})).SecretID,
		"read":            s.grant(api.Grant{Role: api.RoleRead}).SecretID,
		"submit":          s.grant(api.Grant{Role: api.RoleSubmit}).SecretID,
		"owner":           owner.SecretID,
		"other-tenant":    s.tenant("b").SecretID,
		"other-namespace": s.grant(api.Grant{Role: api.RoleAdmin, Namespaces: []string{"other"}}).SecretID,
		"other-queue":     s.grant(api.Grant{Role: api.RoleAdmin, Queues: []string{"other"}}).SecretID,
		"queue-admin":     s.grant(api.Grant{Role: api.RoleAdmin, Queues: []string{"default"}}).SecretID,
		"admin":           s.root.SecretID,
	}
	require.ElementsMatch(t, strings.Fields(anyone), slices.Collect(maps.Keys(secrets)))

	a := s.as(owner)
	evaluation := a.submit(job("private-running", forever)).EvalID
	a.awaitRunning("private-running")
	timed := job("private-timed", forever)
	timed.Periodic = &nomad.PeriodicConfig{Spec: new("0 0 1 1 *")}
	for _, j := range []*nomad.Job{job("private-waiting", forever), job("private-stopped", forever), parameterized("private-parent", forever), timed} {
		a.submit(j)
	}
	allocation := a.allocationOf("private-running")
	servers := map[string]string{"the leader": s.URL, "a follower": s.addFollower(tokensOn)}

	for _, rule := range rules(allocation.ID, evaluation, allocation.NodeID) {
		method, path, _ := strings.Cut(rule.route, " ")
		if rule.path != "" {
			path = rule.path
		}
		var calls sync.WaitGroup
		for server, url := range servers {
			for caller, secret := range secrets {
				calls.Go(func() {
					got := ask(t, secret, method, url+path, rule.body)
					what := []any{"%s by %s at %s: %d %.200s", rule.route, caller, server, got.status, got.body}
					if !among(rule.allowed, caller) {
						assert.Equal(t, http.StatusForbidden, got.status, what...)
						assert.True(t, strings.HasPrefix(got.body, "Permission denied: "), what...)
						return
					}
					assert.Contains(t, []int{http.StatusOK, rule.status}, got.status, what...)
					if rule.shows != "" || !among(viewers, caller) {
						assert.Equal(t, among(rule.shows, caller), strings.Contains(got.body, private), what...)
					}
				})
			}
		}
		calls.Wait()
	}
}
