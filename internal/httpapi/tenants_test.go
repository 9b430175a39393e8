package httpapi_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/agent/audit"
	"github.com/usher/usher/internal/lib/account"
	"github.com/usher/usher/state"
)

// departments has room for two of the jobs of small.
func departments(ml, bio string) string {
	return queueHCL("default", fmt.Sprintf("%s\ntenant \"ml\" {\nshares = 3\n%s\n}\ntenant \"bio\" {\n%s\n}", usageWeight, ml, bio))
}

const teams = "tenant \"vision\" { shares = 2 }\ntenant \"speech\" {}\n"

func small(id, team, script string) *nomad.Job {
	j := job(id, script, "team", team)
	j.TaskGroups[0].Tasks[0].Resources = &nomad.Resources{CPU: new(50), MemoryMB: new(32)}
	return j
}

func (r *rig) usage(options api.UsageOptions) (names []string, rows map[string]api.UsageRow) {
	rows = map[string]api.UsageRow{}
	for _, row := range must(r.usher.Usage(r.t.Context(), options)) {
		names, rows[row.Name] = append(names, row.Name), row
	}
	return names, rows
}

func (r *rig) tree(owners bool) (names []string, rows map[string]api.Tenant) {
	rows = map[string]api.Tenant{}
	for _, row := range must(r.usher.TenantTree(r.t.Context(), api.ListOptions{}, owners)).Entries {
		name := row.Name + row.Owner
		names, rows[name] = append(names, name), row
	}
	return names, rows
}

func TestAQuotaBindsAndTheTreeChangesLive(t *testing.T) {
	t.Parallel()
	r, ctx := startWith(t, departments("quota { memory = 40 }\n"+teams, "")), t.Context()
	r.submit(small("first", "vision", forever))
	r.awaitRunning("first")
	r.submit(small("second", "speech", forever))
	r.submit(small("other", "bio", "true"))
	assert.Equal(t, api.Succeeded, r.wait("other").Outcome, "the quota blocks no other tenant")
	_, _, err := r.jobs.Register(job("huge", "true", "team", "speech"), nil)
	assertRefused(t, err, http.StatusBadRequest, `tenant "ml" has a quota`)

	waiting := must(r.usher.Explain(ctx, "second")).Waiting
	assert.Equal(t, "quota", waiting.Cause)
	assert.Contains(t, waiting.Reason, `tenant "ml" holds`)
	levels := waiting.Levels["usage"]
	require.Len(t, levels, 2)
	assert.Equal(t, []string{"ml", "speech"}, []string{levels[0].Name, levels[1].Name})
	assert.Equal(t, waiting.Factors["usage"].Factor, levels[1].Factor)

	names, tenants := r.tree(false)
	assert.Equal(t, []string{"bio", "ml", "speech", "vision"}, names)
	for name, due := range map[string]float64{"bio": 0.25, "ml": 0.75, "speech": 0.25, "vision": 0.5} {
		assert.InDelta(t, due, tenants[name].Due, 1e-9, name)
	}
	ml := tenants["ml"]
	assert.Equal(t, []int{1, 1}, []int{ml.Queued, ml.Running})
	assert.InDelta(t, 1, ml.Share+tenants["bio"].Share, 1e-6)
	assert.Equal(t, &api.Allowance{Amounts: map[string]float64{"memory": 40}, Held: map[string]float64{"memory": 32}}, ml.Quota)
	assert.Len(t, must(r.usher.TenantTree(ctx, api.ListOptions{Tenant: "ml"}, false)).Entries, 3)
	_, tenants = r.tree(true)
	assert.Equal(t, 1, tenants["vision"+account.Self().Name].Running)

	change := api.ApplyRequest{HCL: departments("quota { memory = 40 }\ntenant \"robots\" {}", `tenant "speech" {}`), DryRun: true}
	assert.Equal(t, []api.TenantMove{
		{Name: "robots", Change: "added", From: []string{"robots"}, To: []string{"ml", "robots"}},
		{Name: "speech", Change: "moved", From: []string{"ml", "speech"}, To: []string{"bio", "speech"}, Queued: 1},
		{Name: "vision", Change: "removed", From: []string{"ml", "vision"}, To: []string{"vision"}, Running: 1},
	}, must(r.usher.ApplyQueues(ctx, change)).Queues[0].TenantMoves)
	change.DryRun = false
	must(r.usher.ApplyQueues(ctx, change))
	r.awaitRunning("second")
	names, rows := r.usage(api.UsageOptions{})
	assert.Equal(t, []string{"bio", "speech", "ml", "robots", "vision"}, names)
	assert.Equal(t, []int{1, 2, 1}, []int{rows["bio"].Jobs, rows["bio"].Subtree.Jobs, rows["vision"].Jobs})
	assert.Positive(t, rows["vision"].CoreSeconds, "a removed tenant's running work counts")
}

func TestAGrantLetsAJobStartAndIsAudited(t *testing.T) {
	s := startSecured(t, departments("budget {\nperiod = \"year\"\ncore_hours = 0\n}\n"+teams, ""))
	ctx := t.Context()
	s.submit(small("train", "vision", "true").SetMeta("usher_time_limit", "1h"))
	assert.Equal(t, "budget", must(s.usher.Explain(ctx, "train")).Waiting.Cause)
	for tenant, refusal := range map[string]struct {
		grant  api.BudgetGrant
		status int
		says   string
	}{
		"vision": {api.BudgetGrant{CoreHours: 1}, http.StatusNotFound, "of its own"},
		"ml":     {api.BudgetGrant{GPUHours: 1}, http.StatusNotFound, "for gpu"},
		"bio":    {api.BudgetGrant{CoreHours: 1e18}, http.StatusBadRequest, "at most"},
		"speech": {api.BudgetGrant{}, http.StatusBadRequest, "how much"},
	} {
		_, err := s.usher.GrantBudget(ctx, "", tenant, refusal.grant)
		assertRefused(t, err, refusal.status, refusal.says)
	}

	budget := must(s.usher.GrantBudget(ctx, "", "ml", api.BudgetGrant{CoreHours: 2.5}))
	assert.Equal(t, 2.5, budget.CoreHours.Granted)
	assert.Equal(t, time.Date(time.Now().UTC().Year()+1, 1, 1, 0, 0, 0, 0, time.UTC), budget.Renews)
	assert.Equal(t, api.Succeeded, s.wait("train").Outcome)
	_, tenants := s.tree(false)
	_, rows := s.usage(api.UsageOptions{})
	assert.InDelta(t, rows["ml"].Subtree.CoreSeconds/3600, tenants["ml"].Budget.CoreHours.Spent, 1e-12)
	assert.True(t, slices.ContainsFunc(s.auditLog(), func(e audit.Entry) bool {
		return e.Action == "queue.grant-budget" && e.Status == http.StatusOK && e.Tenant == "ml" && e.Detail == "core_hours=2.5 gpu_hours=0"
	}))
}

func TestTheReportAddsUpAndKeepsToATokensScope(t *testing.T) {
	s := startSecured(t, departments(teams, ""))
	sweep := small("sweep", "vision", "sleep 0.05")
	sweep.TaskGroups[0].Count = new(3)
	var gbSeconds float64
	for _, j := range []*nomad.Job{sweep, small("own", "ml", "sleep 0.05"), small("assay", "bio", "sleep 0.05")} {
		s.submit(j)
		s.wait(*j.ID)
		for _, stub := range read(s.jobs.Allocations(*j.ID, true, nil)) {
			gbSeconds += 32.0 / 1024 * state.Duration(s.Store.View().Allocation(stub.ID).HeldMs).Seconds()
		}
	}
	require.Positive(t, gbSeconds)
	for _, by := range []string{"tenant", "user", "queue", "day"} {
		var total api.Consumption
		for _, row := range must(s.usher.Usage(t.Context(), api.UsageOptions{By: by, Since: "yesterday"})) {
			total.GBSeconds, total.Jobs = total.GBSeconds+row.GBSeconds, total.Jobs+row.Jobs
		}
		assert.InDelta(t, gbSeconds, total.GBSeconds, 1e-9, by)
		assert.Equal(t, 3, total.Jobs, by)
	}
	_, rows := s.usage(api.UsageOptions{})
	assert.InDelta(t, 1, rows["ml"].Share+rows["bio"].Share, 1e-9)
	assert.InDelta(t, 0.75*2/4, rows["vision"].Due, 1e-9, "the department's own jobs have one share")
	assert.JSONEq(t, "[]", ask(t, s.root.SecretID, "GET", s.URL+"/v1/report/usage?month=2001-01", "").body)
	_, err := s.usher.Usage(t.Context(), api.UsageOptions{Since: "1/2/2030"})
	assertRefused(t, err, http.StatusBadRequest, `since "1/2/2030"`)

	for _, c := range []struct {
		grant   api.Grant
		tenants []string
		jobs    int
	}{
		{api.Grant{Tenant: "ml"}, []string{"ml", "speech", "vision"}, 2},
		{api.Grant{Tenant: "vision"}, []string{"vision"}, 1},
		{api.Grant{Tenant: "speech"}, nil, 0},
		{api.Grant{Namespaces: []string{"other"}}, nil, 0},
		{api.Grant{Queues: []string{"other"}}, nil, 0},
	} {
		c.grant.Role = api.RoleRead
		reader := s.as(s.grant(c.grant))
		names, _ := reader.usage(api.UsageOptions{})
		assert.Equal(t, c.tenants, names, c.grant)
		_, rows := reader.usage(api.UsageOptions{By: "queue"})
		assert.Equal(t, c.jobs, rows["default"].Jobs, c.grant)
		names, _ = reader.usage(api.UsageOptions{Tenant: "bio", By: "user"})
		assert.Empty(t, names, c.grant)
	}
	var withOwners []string
	for _, row := range must(s.as(s.tenant("ml")).usher.TenantTree(t.Context(), api.ListOptions{}, true)).Entries {
		if row.Owner != "" {
			withOwners = append(withOwners, row.Name)
		}
	}
	assert.Equal(t, []string{"ml", "vision"}, withOwners)
}
