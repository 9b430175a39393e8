package httpapi_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPagesOfOtherSitesAreRefused(t *testing.T) {
	t.Parallel()
	r := startWith(t, `allowed_hosts = ["Usher.example.com"]`+"\n"+queueHCL("default", ""))
	for _, c := range []struct {
		host, origin string
		want         int
	}{
		{"", "", 200},
		{"localhost:1", "", 200},
		{"[::1]", "", 200},
		{"usher.example.com.:443", "", 200},
		{"", r.URL, 200},
		{"", "https://usher.example.com", 200},
		{"rebound.example.com", "", 403},
		{"rebound.example.com", "http://rebound.example.com", 403},
		{"localhost.example.com", "", 403},
		{"192.0.2.1", "", 403},
		{"", "http://other.example.com", 403},
		{"", "http://127.0.0.1:1", 403},
		{"", "null", 403},
	} {
		for _, call := range [][2]string{{"GET", "/v1/jobs"}, {"POST", "/v1/queue/resume"}} {
			got := r.call(call[0], call[1], "", "Host", c.host, "Origin", c.origin)
			assert.Equal(t, c.want, got.status, "%+v", c)
			assert.Equal(t, c.want == 403, strings.Contains(got.body, "allowed_hosts"), got.body)
		}
	}
}

func TestBadRequestsAreToldWhy(t *testing.T) {
	r := start(t, "")
	r.submit(job("there", "true"))
	for _, c := range []struct {
		method, path, body string
		status             int
		want               string
	}{
		{"GET", "/v2/jobs", "", 404, "has no route"},
		{"GET", "/v1/job/", "", 404, "has no route"},
		{"GET", "/v1/job/there/versions", "", 501, "keeps only a job's latest version"},
		{"GET", "/v1/deployments", "", 501, "batch jobs only"},
		{"GET", "/v1/client/fs/ls/x", "", 501, "cannot reach into a running task"},
		{"GET", "/v1/job/there/hold", "", 405, "takes POST, PUT, not GET"},
		{"GET", "/v1/jobs?index=soon", "", 400, "index must be a whole number"},
		{"GET", "/v1/jobs?index=1&wait=5", "", 400, "wait must be a duration"},
		{"GET", "/v1/jobs?per_page=-1", "", 400, "per_page must be a whole number"},
		{"GET", "/v1/jobs?next_token=made-up", "", 400, "did not come from this list"},
		{"GET", "/v1/jobs?reverse=true", "", 400, "one order only"},
		{"GET", "/v1/jobs?prefix=%zz", "", 400, "cannot read the query string"},
		{"GET", "/v1/jobs?filter=Status", "", 400, "cannot use the filter"},
		{"GET", "/v1/jobs?filter=" + url.QueryEscape(`Stats == "dead"`), "", 400, "Stats"},
		{"GET", "/v1/jobs?filter=" + strings.Repeat("(", 2000), "", 400, "cannot use the filter"},
		{"GET", "/v1/jobs?filter=" + strings.Repeat("x", 5000), "", 400, "limit of 4096 bytes"},
		{"GET", "/v1/queue/jobs?next_token=9223372036854775807&per_page=100000", "", 200, "[]"},
		{"GET", "/v1/queue/history?reverse&next_token=9223372036854775807&tenant=none", "", 200, "[]"},
		{"GET", "/v1/allocation/none", "", 404, "not found"},
		{"GET", "/v1/evaluation/none", "", 404, "not found"},
		{"DELETE", "/v1/job/there?purge=yes", "", 400, "purge must be true or false"},
		{"DELETE", "/v1/job/none", "", 404, "not found"},
		{"PUT", "/v1/jobs", "", 400, "invalid JSON"},
		{"PUT", "/v1/jobs", `job "a" {}`, 400, "line 1: invalid JSON"},
		{"PUT", "/v1/jobs", `{"ID": "a"}`, 400, "has no job"},
		{"PUT", "/v1/jobs", `{"Job": {"ID": "a"}}`, 400, `type = "batch"`},
		{"PUT", "/v1/jobs", `{"Job": {"ID": "a", "Type": "batch", "TaskGroups": [null, {"Tasks": [null]}]}}`, 400, "a"},
		{"PUT", "/v1/jobs", `{"Job": {"Priority": "high"}}`, 400, "Priority must be a whole number"},
		{"PUT", "/v1/jobs", strings.Repeat("[", 100_000), 400, "must be an object"},
		{"PUT", "/v1/queues", `{"HCL": "", "Dry": true}`, 400, `unknown field "Dry"`},
		{"PUT", "/v1/queues", `{"HCL": 1}`, 400, "HCL must be a string, not 1"},
		{"PUT", "/v1/queues", `{} {}`, 400, "after top-level value"},
		{"PUT", "/v1/namespace/a", `{"Name": "b"}`, 400, "the body names"},
	} {
		got := r.call(c.method, c.path, c.body)
		assert.Equal(t, c.status, got.status, "%s %.60s %.60s: %s", c.method, c.path, c.body, got.body)
		assert.Contains(t, got.body, c.want, "%s %.60s", c.method, c.path)
		assert.Equal(t, "nosniff", got.header.Get("X-Content-Type-Options"))
	}
}

func TestBodyLimit(t *testing.T) {
	r := start(t, "")
	const limit = 4 << 20
	for _, path := range []string{"/v1/jobs/parse", "/v1/jobs/stop"} {
		for _, encoding := range []string{"", "chunked"} {
			padded := func(size int) int {
				return r.call("PUT", path, strings.Repeat(" ", size), "Transfer-Encoding", encoding).status
			}
			assert.Equal(t, http.StatusBadRequest, padded(limit), "at the limit, a body is read")
			assert.Equal(t, http.StatusRequestEntityTooLarge, padded(limit+1))
		}
	}
}

func TestMetrics(t *testing.T) {
	r := start(t, "")
	r.submit(job("counted", "true"))
	assert.Contains(t, r.call("GET", "/v1/metrics", "").body, `"Counters"`)
	assert.Contains(t, r.call("GET", "/v1/metrics?format=prometheus", "").body, "# TYPE usher_")
}
