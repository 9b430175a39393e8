package httpapi_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/state"
)

func TestBootstrapWorksOnceAndSecretsAreNotKept(t *testing.T) {
	s := startSecured(t, queueHCL("default", ""))
	_, err := s.usher.Bootstrap(t.Context())
	assertRefused(t, err, http.StatusConflict, fmt.Sprintf("write %d to the file acl-bootstrap-reset", s.root.CreateIndex))
	again := s.call("PUT", "/v1/acl/bootstrap", fmt.Sprintf(`{"BootstrapSecret": %q}`, s.root.SecretID))
	assert.Contains(t, again.body, s.root.AccessorID, "a repeat gets the same token")

	require.NoError(t, os.WriteFile(filepath.Join(s.Dir, "data", "acl-bootstrap-reset"), fmt.Appendln(nil, s.root.CreateIndex), 0o600))
	second := must(s.usher.Bootstrap(t.Context()))
	_, err = s.usher.Bootstrap(t.Context())
	assertRefused(t, err, http.StatusConflict, "bootstrapped already")
	assertRefused(t, s.usher.RevokeToken(t.Context(), second.SecretID), http.StatusBadRequest, "not a token's ID")

	s.Restart()
	tokens := must(s.as(second).usher.Tokens(t.Context()))
	require.Len(t, tokens, 2)
	assert.Empty(t, tokens[0].SecretID)
	kept := []byte(s.Log())
	require.NoError(t, filepath.WalkDir(s.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var content []byte
			content, err = os.ReadFile(path)
			kept = append(kept, content...)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // The allocator is starting, and renames files.
		}
		return err
	}))
	assert.True(t, bytes.Contains(kept, hashOf(second)))
	assert.False(t, bytes.Contains(kept, []byte(second.SecretID)) || bytes.Contains(kept, []byte(s.root.SecretID)))

	for body, fault := range map[string]string{
		`{}`:                                     "role must be read, submit or admin",
		`{"Role": "admin", "Tenant": "a"}`:       "for all tenants",
		`{"Role": "submit", "Tennant": "a"}`:     "unknown field",
		`{"Role": "submit", "MaxPriority": 101}`: "from 1 to 100",
		`{"Role": "read", "Namespaces": [""]}`:   "cannot name a namespace",
		`{"Role": "read", "Name": "\u001b[2J"}`:  "control character",
		`{"Role": "read", "ExpirationTTL": -1}`:  "above 0",
		`{"Role": "read", "SecretID": "secret"}`: "32 to 256",
	} {
		assert.Contains(t, ask(t, second.SecretID, "PUT", s.URL+"/v1/acl/token", body).body, fault)
	}
}

func TestTenantsAreKeptApart(t *testing.T) {
	s := startSecured(t, queueHCL("default", ""))
	ctx := t.Context()
	tokenA, tokenB := s.tenant("a"), s.grant(api.Grant{Role: api.RoleSubmit, Tenant: "b", MaxPriority: 30})
	a, b := s.as(tokenA), s.as(tokenB)
	require.NoError(t, s.usher.PauseQueue(ctx, "default"))
	row := func(id string) *state.Job { return s.Store.View().Job("default", id) }

	// The token fixes the tenant and bounds the priority, whatever the job says.
	a.submit(job("private", forever))
	assert.Contains(t, b.submit(job("mine", forever, "team", "a")).Warnings, "priority 50 is lowered to 30")
	assert.Contains(t, must(b.usher.SetPriority(ctx, "mine", 100)).Warnings[0], "lowered to 30")
	order := must(b.usher.QueueJobs(ctx, api.ListOptions{})).Entries
	require.Len(t, order, 2)
	assert.Equal(t, []any{"", "a", 50, "mine", "b", 30}, []any{order[0].ID, order[0].Tenant, order[0].BasePriority, order[1].ID, order[1].Tenant, order[1].BasePriority})
	assert.Empty(t, must(b.usher.QueueJobs(ctx, api.ListOptions{Filter: `ID == "private"`})).Entries)

	s.submit(job("private", "true"))
	assert.Equal(t, "a", row("private").FixedTenant, "an admin's update leaves the tenant")
	_, _, err := b.jobs.Register(job("follows", "true", "usher_after", "private"), nil)
	assertRefused(t, err, http.StatusForbidden, `job "private" belongs to another tenant`)
	assert.NotContains(t, err.Error(), " to "+row("private").Owner.Name, "the owner of a job out of reach")
	_, _, err = b.jobs.Register(job("nightly/periodic-1900000000", "true"), nil)
	assertRefused(t, err, http.StatusForbidden, "kept for the children")

	// A shared parent gives each tenant its own children, under the same idempotency token and request ID.
	s.submit(parameterized("shared", "true"))
	children := map[string]bool{}
	for _, token := range []*api.Token{tokenA, tokenB, tokenA} {
		got := s.call("PUT", "/v1/job/shared/dispatch?idempotency_token=same", `{"Meta": {"team": "c"}}`, "X-Nomad-Token", token.SecretID, api.RequestIDHeader, "same")
		require.Equal(t, http.StatusOK, got.status, got.body)
		id := strings.Split(got.body, `"`)[3]
		children[id] = true
		assert.Equal(t, token.Tenant, row(id).FixedTenant)
		assert.LessOrEqual(t, row(id).Priority, map[string]int32{"a": 50, "b": 30}[token.Tenant])
	}
	assert.Len(t, children, 2)
	assert.Len(t, read(b.jobs.List(nil)), 3, "its job, the parent and its child")
	_, _, err = b.jobs.Register(parameterized("shared", "false"), nil)
	assertRefused(t, err, http.StatusForbidden, "belongs to another tenant")
	assert.Equal(t, 1, must(b.usher.StopWaiting(ctx, api.StopRequest{Parent: "shared"})).Stopped)

	// What is left of a purged job is its tenant's too.
	_, _, err = a.jobs.Deregister("private", true, nil)
	require.NoError(t, err)
	for _, route := range []string{"result", "explain"} {
		assert.Equal(t, http.StatusOK, ask(t, tokenA.SecretID, "GET", s.URL+"/v1/job/private/"+route, "").status)
		assert.Equal(t, http.StatusNotFound, ask(t, tokenB.SecretID, "GET", s.URL+"/v1/job/private/"+route, "").status)
	}

	// Of tenants that race for an ID, one gets it.
	var racers sync.WaitGroup
	winners := make(chan string, 8)
	for i := range cap(winners) {
		token := s.tenant(fmt.Sprint("racer", i))
		racers.Go(func() {
			if ask(t, token.SecretID, "PUT", s.URL+"/v1/jobs", jobBody(job("prize", "echo "+token.Tenant))).status == http.StatusOK {
				winners <- token.Tenant
			}
		})
	}
	racers.Wait()
	require.Len(t, winners, 1)
	assert.Equal(t, <-winners, row("prize").FixedTenant)
}

func TestAReasonNamesNoGangOfAnotherNamespace(t *testing.T) {
	s := startSecured(t, queueHCL("default", "overdue_after = \"1s\"\ntenant \"a\" { max_running = 2 }"))
	must(s.nomad.Namespaces().Register(&nomad.Namespace{Name: "other"}, nil))
	small := func(id string, meta ...string) *nomad.Job {
		j := job(id, forever, append(meta, "team", "a")...)
		j.TaskGroups[0].Tasks[0].Resources = &nomad.Resources{CPU: new(20), MemoryMB: new(20)}
		return j
	}
	for _, id := range []string{"running", "filler"} {
		s.submit(small(id))
		s.awaitRunning(id)
	}
	gang := small("private-gang", "usher_gang", "true")
	gang.Namespace, gang.TaskGroups[0].Count = new("other"), new(2)
	s.submit(gang)
	s.submit(small("mine"))
	require.Eventually(t, func() bool {
		waiting := must(s.usher.Explain(t.Context(), "mine")).Waiting
		return waiting != nil && waiting.Waited > time.Second
	}, time.Minute, 50*time.Millisecond)
	s.stop("filler")
	require.Eventually(t, func() bool {
		return strings.Contains(must(s.usher.Explain(t.Context(), "mine")).Summary, "private-gang")
	}, time.Minute, 50*time.Millisecond)

	token := s.grant(api.Grant{Name: "reader", Role: api.RoleRead, Namespaces: []string{"default"}})
	for _, path := range []string{"/v1/job/mine/explain", "/v1/queue/jobs", "/v1/queue/overview", "/v1/queue/preview", "/v1/job/mine/evaluations"} {
		body := ask(t, token.SecretID, "GET", s.URL+path, "").body
		assert.Contains(t, body, "for overdue gang (hidden)", path)
		assert.NotContains(t, body, private, path)
	}
}

func TestEventsAndReasonsNameNoJobOfAnotherTenant(t *testing.T) {
	s := startSecured(t, queueHCL("default", `overdue_after = "1s"`))
	tokenB := s.tenant("b")
	a, b := s.as(s.tenant("a")), s.as(tokenB)
	a.submit(job("private-running", forever))
	a.awaitRunning("private-running")
	a.submit(job("private-overdue", forever))
	urgent := job("mine", forever)
	urgent.Priority = new(90)
	evaluation := b.submit(urgent).EvalID
	require.Eventually(t, func() bool {
		return strings.Contains(must(s.usher.Explain(t.Context(), "mine")).Summary, "private-overdue")
	}, time.Minute, 50*time.Millisecond)
	for _, path := range []string{"/v1/job/mine/explain", "/v1/queue/jobs", "/v1/job/mine/evaluations", "/v1/evaluation/" + evaluation} {
		body := ask(t, tokenB.SecretID, "GET", s.URL+path, "").body
		assert.Contains(t, body, "behind overdue job (hidden)", path)
		assert.NotContains(t, body, private, path)
	}

	events := open(t, tokenB.SecretID, "GET", s.URL+"/v1/event/stream", "")
	defer events.Body.Close()
	for lines := bufio.NewReader(events.Body); ; {
		line := must(lines.ReadString('\n'))
		require.NotContains(t, line, private)
		if strings.Contains(line, `"mine"`) {
			break
		}
	}
}

func TestRevocationAndExpiryEndWhatIsOpen(t *testing.T) {
	s := startSecured(t, queueHCL("default", ""))
	s.submit(job("talker", "echo hello; "+forever))
	s.awaitRunning("talker")
	logs := "/v1/client/fs/logs/" + s.allocationOf("talker").ID + "?task=task&type=stdout&follow&plain"
	servers := []string{s.URL, s.addFollower(tokensOn)}

	// hold returns once the streams are open.
	hold := func(token *api.Token, held *sync.WaitGroup) {
		for _, url := range servers {
			for _, path := range []string{"/v1/jobs?index=1000000", "/v1/jobs?index=1000000&stale"} {
				held.Go(func() {
					assert.Equal(t, http.StatusForbidden, ask(t, token.SecretID, "GET", url+path, "").status, path)
				})
			}
			for _, path := range []string{"/v1/event/stream", logs} {
				stream := open(t, token.SecretID, "GET", url+path, "")
				held.Go(func() {
					defer stream.Body.Close()
					if _, err := io.ReadAll(stream.Body); stream.StatusCode == http.StatusOK {
						assert.ErrorIs(t, err, io.ErrUnexpectedEOF, path)
					} else {
						assert.False(t, token.ExpirationTime.IsZero() || time.Now().Before(token.ExpirationTime), "%s: %s", path, stream.Status)
					}
				})
			}
		}
	}
	var held sync.WaitGroup
	revoked := s.grant(api.Grant{Role: api.RoleAdmin})
	hold(revoked, &held)
	require.NoError(t, s.usher.RevokeToken(t.Context(), revoked.AccessorID))
	hold(must(s.usher.CreateToken(t.Context(), api.TokenRequest{Grant: api.Grant{Role: api.RoleAdmin}, ExpirationTTL: 2 * time.Second})), &held)
	held.Wait()
}

func TestALeaderWithoutTokensChecksForAFollowerWithThem(t *testing.T) {
	r := start(t, "")
	r.Configure(`server { server_stabilization_time = "1h" }` + "\n" + queueHCL("default", ""))
	r.Restart()
	assert.Contains(t, r.call("PUT", "/v1/acl/bootstrap", "").body, "tokens are not in use")
	assert.Equal(t, http.StatusForbidden, ask(t, api.NewSecret(), "GET", r.addFollower(tokensOn)+"/v1/jobs", "").status)
}

func TestAuditLogSaysWhoDidWhat(t *testing.T) {
	s := startSecured(t, queueHCL("default", ""))
	ctx, token := t.Context(), s.tenant("a")
	follower := must(api.NewClient(api.Config{Address: s.addFollower(tokensOn), Token: token.SecretID}))
	defer follower.Close()
	require.NoError(t, s.usher.PauseQueue(ctx, "default"))
	read(follower.Nomad().Jobs().Register(job("report", "true"), nil))
	must(follower.Hold(ctx, "report"))
	must(follower.SetPriority(ctx, "report", 70))
	read(follower.Nomad().Jobs().List(nil))
	require.Error(t, follower.ResumeQueue(ctx, "default"))
	read(follower.Nomad().Jobs().DeregisterOpts("report", &nomad.DeregisterOptions{Purge: true}, nil))
	must(s.usher.ApplyQueues(ctx, api.ApplyRequest{File: "new.hcl", HCL: queueHCL("default", "max_priority = 60")}))
	s.call("DELETE", "/v1/job/stranger", "")
	s.call("PUT", "/v1/job/x%0A%1B%C2%9B/hold", "", "X-Nomad-Token", token.SecretID, "X-Usher-Client", "forged")

	entries := s.auditLog()
	require.Greater(t, len(entries), 3)
	assert.Equal(t, []string{"queue.apply", "token.bootstrap", "token.create"}, []string{entries[0].Action, entries[1].Action, entries[2].Action})
	assert.Contains(t, entries[2].Detail, token.AccessorID)
	var lines []string
	for _, e := range entries[3:] {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintln(e.TokenName, e.Action, e.Status, e.Namespace, e.Job, e.Queue, e.Detail)), " "))
		assert.True(t, strings.HasPrefix(e.Client, "127.0.0.1:") && e.Token != "" && e.RequestID != "", "%+v", e)
	}
	assert.Equal(t, []string{
		"bootstrap queue.pause 200 default",
		"a's job.submit 200 default report default",
		"a's job.hold 200 default report",
		"a's job.priority 200 default report priority 70",
		"a's queue.resume 403 default Permission denied: this takes the admin role, and the token's is submit",
		"a's job.stop 200 default report purge",
		"bootstrap queue.apply 200 default version 2 from new.hcl",
		"a's job.hold 404 default x \x1b\u009b",
	}, lines)
	assert.False(t, bytes.ContainsAny(must(os.ReadFile(filepath.Join(s.Dir, "data", "audit.log"))), "\x1b\u009b"))

	began := time.Now()
	for range 50 {
		require.Error(t, follower.ResumeQueue(ctx, "default"))
	}
	assert.LessOrEqual(t, float64(len(s.auditLog())-len(entries)), 5+5*time.Since(began).Seconds(), "denials are logged at a bounded rate")
}
