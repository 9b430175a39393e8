package httpapi_test

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/httpapi"
)

func init() {
	openapi3filter.RegisterBodyDecoder("application/gzip", openapi3filter.FileBodyDecoder)
	openapi3filter.RegisterBodyDecoder("application/octet-stream", openapi3filter.FileBodyDecoder)
}

// operations returns the OpenAPI file's, by "METHOD PATTERN".
func operations(t *testing.T) map[string]*routers.Route {
	spec, err := openapi3.NewLoader().LoadFromFile(openAPIFile)
	require.NoError(t, err)
	require.NoError(t, spec.Validate(t.Context()))
	// Clients must allow for new fields, but this version must send none that the file lacks.
	for _, schema := range spec.Components.Schemas {
		schema.Value.AdditionalProperties.Has = new(false)
	}
	found := map[string]*routers.Route{}
	for path, item := range spec.Paths.Map() {
		for method, operation := range item.Operations() {
			found[method+" "+path] = &routers.Route{Spec: spec, Path: path, PathItem: item, Method: method, Operation: operation}
		}
	}
	return found
}

func TestOpenAPIHasEveryRouteWithItsRole(t *testing.T) {
	described := map[string]string{}
	for name, route := range operations(t) {
		described[name], _ = route.Operation.Extensions["x-role"].(string)
		assert.Equal(t, described[name] == "none", route.Operation.Security != nil, "%s: only routes that take no token have security: []", name)
	}
	assert.Equal(t, httpapi.RouteRoles(), described, "%s and routes.go differ", openAPIFile)
}

// contract holds a server's answers, and the requests that it accepts, to the OpenAPI file.
type contract struct {
	t      *testing.T
	url    string
	routes map[string]*routers.Route
	// succeeded has the routes that have answered 200.
	succeeded map[string]bool
}

func (c *contract) check(secret string, call rule) {
	route := c.routes[call.route]
	require.NotNil(c.t, route, "%s is not in %s", call.route, openAPIFile)
	path := cmp.Or(call.path, route.Path)
	if path == "/v1/event/stream" {
		path += "?index=1" // Or it would wait for news.
	}
	response := open(c.t, secret, route.Method, c.url+path, call.body)
	defer response.Body.Close()
	input := &openapi3filter.RequestValidationInput{
		Request: must(http.NewRequest(route.Method, c.url+path, strings.NewReader(call.body))), Route: route,
		PathParams: map[string]string{"id": "any", "name": "any", "profile": "any"},
		Options:    &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, RejectWhenRequestBodyNotSpecified: true},
	}
	if response.StatusCode == http.StatusOK {
		c.succeeded[call.route] = true
		if body := route.Operation.RequestBody; body != nil {
			for contentType := range body.Value.Content {
				input.Request.Header.Set("Content-Type", contentType)
			}
		}
		assert.NoError(c.t, openapi3filter.ValidateRequest(c.t.Context(), input), "%s %s", route.Method, path)
	}
	for _, body := range messages(response) {
		if described := route.Operation.Responses.Status(response.StatusCode); described != nil && described.Value.Content == nil {
			assert.Empty(c.t, body, "%s %s", route.Method, path)
		}
		assert.NoError(c.t, openapi3filter.ValidateResponse(c.t.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: input, Status: response.StatusCode, Header: response.Header, Body: io.NopCloser(bytes.NewReader(body)),
		}), "%s %s: %d", route.Method, path, response.StatusCode)
	}
}

// messages returns an answer's body or, of the event stream, its lines up to the first about an allocation.
func messages(response *http.Response) (lines [][]byte) {
	if response.StatusCode != http.StatusOK || response.Request.URL.Path != "/v1/event/stream" {
		return [][]byte{must(io.ReadAll(response.Body))}
	}
	for stream := bufio.NewReader(response.Body); ; {
		line := must(stream.ReadBytes('\n'))
		if lines = append(lines, line); bytes.Contains(line, []byte(`"Topic":"Allocation"`)) {
			return lines
		}
	}
}

func TestRealAnswersFitOpenAPI(t *testing.T) {
	t.Parallel()
	weights := `weight "age" { weight = 1 }` + "\n" + `default_time_limit = "1h"` + "\ntenant \"a\" {\nquota { cores = 100 }\nbudget { core_hours = 100 }\n}"
	s := &secured{rig: startWith(t, tokensOn+queueHCL("default", weights)+queueHCL("spare", ""))}
	c := &contract{t: t, url: s.URL, routes: operations(t), succeeded: map[string]bool{}}
	root := &api.Token{SecretID: api.NewSecret()}
	c.check("", rule{route: "PUT /v1/acl/bootstrap", body: `{"BootstrapSecret": "` + root.SecretID + `"}`})
	s.rig = s.as(root)

	s.submit(job("ended", "echo output"))
	s.wait("ended")
	evaluation := s.submit(job("private-running", "echo output; "+forever)).EvalID
	s.awaitRunning("private-running")
	timed := job("private-timed", forever)
	timed.Periodic = &nomad.PeriodicConfig{Spec: new("0 0 1 1 *")}
	for _, j := range []*nomad.Job{job("private-waiting", forever, "team", "a"), job("private-stopped", forever), parameterized("private-parent", forever), timed} {
		s.submit(j)
	}
	running, ended := s.allocationOf("private-running"), s.allocationOf("ended").ID
	snapshot := ask(t, root.SecretID, "GET", s.URL+"/v1/operator/snapshot", "").body
	reweighed := string(must(json.Marshal(api.ApplyRequest{HCL: queueHCL("default", `weight "age" { weight = -1 }`), DryRun: true})))

	// The rules call every route. These add the answers that they do not get.
	calls := append([]rule{
		{route: "GET /v1/job/{id}/explain", path: "/v1/job/ended/explain"},
		{route: "PUT /v1/job/{id}/stop-indices", path: "/v1/job/private-waiting/stop-indices", body: `{"Indices": "0"}`},
		{route: "GET /v1/job/{id}/outcomes", path: "/v1/job/private-waiting/outcomes?all=true"},
		{route: "PUT /v1/job/{id}/retry", path: "/v1/job/private-waiting/retry"},
		{route: "GET /v1/allocation/{id}", path: "/v1/allocation/" + ended},
		{route: "GET /v1/allocations", path: "/v1/allocations?resources=true&per_page=1"},
		{route: "GET /v1/nodes", path: "/v1/nodes?resources=true"},
		{route: "GET /v1/client/allocation/{id}/stats", path: "/v1/client/allocation/" + ended + "/stats"},
		{route: "GET /v1/client/fs/logs/{id}", path: "/v1/client/fs/logs/" + ended + "?task=task&type=stdout"},
		{route: "GET /v1/client/fs/logs/{id}", path: "/v1/client/fs/logs/" + ended + "?task=task&type=stdout&plain=true"},
		{route: "GET /v1/metrics", path: "/v1/metrics?format=prometheus"},
		{route: "PUT /v1/jobs/parse", body: `{"JobHCL": "job \"empty\" {}", "Canonicalize": true}`},
		{route: "PUT /v1/job/{id}/plan", path: "/v1/job/new/plan", body: `{"Diff": true, ` + jobBody(job("new", forever))[1:]},
		{route: "PUT /v1/queues", body: reweighed},
		{route: "GET /v1/queue/tenants", path: "/v1/queue/tenants?order=tree&owners=true"},
		{route: "DELETE /v1/queue", path: "/v1/queue?node_pool=spare"},
		{route: "DELETE /v1/acl/token/{id}", path: "/v1/acl/token/" + s.tenant("a").AccessorID},
		{route: "PUT /v1/operator/raft/transfer-leadership", path: "/v1/operator/raft/transfer-leadership?id=test"},
	}, rules(running.ID, evaluation, running.NodeID)...)
	for _, call := range append(calls, rule{route: "PUT /v1/operator/snapshot", body: snapshot}) {
		c.check("", call)
		c.check(root.SecretID, call)
	}
	c.check(root.SecretID, rule{route: "PUT /v1/queue/drains", body: `{"Duration": 3600000000000, "Deadline": 60000000000}`})
	c.check(root.SecretID, rule{route: "GET /v1/queue/drains"})
	c.check(root.SecretID, rule{route: "DELETE /v1/queue/drains", path: fmt.Sprint("/v1/queue/drains?id=", must(s.usher.Drains(t.Context(), ""))[0].ID)})
	t.Run("a follower comes and goes", func(t *testing.T) { (&rig{Agent: s.Agent, t: t}).addFollower(tokensOn) })
	c.check(root.SecretID, rule{route: "DELETE /v1/operator/raft/peer", path: "/v1/operator/raft/peer?id=follower"})

	for name := range c.routes {
		assert.True(t, c.succeeded[name], "%s never answered 200: add a call that succeeds", name)
	}
}
