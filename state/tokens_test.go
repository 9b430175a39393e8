package state_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/state"
)

func createToken(id string, token *state.Token) *state.Command {
	token.Id, token.Hash = id, []byte(id)
	return &state.Command{Action: &state.Command_CreateToken{CreateToken: &state.CreateToken{Token: token}}}
}

func submitAs(token, id string) *state.Command {
	spec := &state.Spec{Queue: "default", Priority: 50, Groups: []*state.Group{{Name: "group", Count: 1}}}
	return &state.Command{TokenHash: []byte(token), Action: &state.Command_RegisterJob{RegisterJob: &state.RegisterJob{Namespace: "default", Id: id, Spec: spec}}}
}

func (f *fixture) refused(command *state.Command, kind error, message string) {
	f.t.Helper()
	_, err := f.try(command)
	require.ErrorIs(f.t, err, kind)
	require.ErrorContains(f.t, err, message)
}

func (f *fixture) reload() { require.NoError(f.t, f.Restore(bytes.NewReader(f.saved()))) }

// A server checks a token before it proposes a command, and much may come between.
func TestACommandIsHeldToItsTokenAsItIsApplied(t *testing.T) {
	f := newFixture(t)
	f.must(createToken("a", &state.Token{Role: state.Token_SUBMIT, Tenant: "a"}))
	f.must(createToken("b", &state.Token{Role: state.Token_SUBMIT, Tenant: "b", ExpireTime: (f.now + 1) * 1e6}))
	f.must(createToken("reader", &state.Token{}))
	f.reload()

	f.must(submitAs("b", "job"))
	f.refused(submitAs("a", "job"), state.ErrDenied, "another tenant")
	f.refused(submitAs("reader", "other"), state.ErrDenied, "role is read")
	promotion := createToken("admin", &state.Token{Role: state.Token_ADMIN})
	promotion.TokenHash = []byte("a")
	f.refused(promotion, state.ErrDenied, "admin token")
	sweep := &state.StopJobs{Jobs: []*state.JobKey{{Namespace: "default", Id: "job"}}, OnlyWaiting: true}
	require.Zero(t, f.must(&state.Command{TokenHash: []byte("a"), Action: &state.Command_StopJobs{StopJobs: sweep}}).Count)

	f.must(&state.Command{Action: &state.Command_RevokeToken{RevokeToken: &state.RevokeToken{Id: "a"}}})
	f.refused(submitAs("a", "other"), state.ErrDenied, "revoked")
	f.now++
	f.refused(submitAs("b", "other"), state.ErrDenied, "expired")
	f.now += (7 * 24 * time.Hour).Milliseconds()
	f.must(createToken("new", &state.Token{}))
	require.Len(t, slices.Collect(f.View().Tokens()), 2, "one that expired a week ago is forgotten")
}

func TestTheCountsBehindTheLimitsSurviveASnapshot(t *testing.T) {
	f := newFixture(t)
	limited := func(token, id string) *state.Command {
		command := submitAs(token, id)
		command.Limits = &state.Limits{MaxTenants: 2, MaxWaitingJobs: 3}
		return command
	}
	for i := range 3 {
		f.must(createToken(fmt.Sprint(i), &state.Token{Role: state.Token_SUBMIT, Tenant: fmt.Sprint(i)}))
	}
	f.must(limited("0", "first"))
	f.must(limited("1", "second"))
	f.reload()
	f.refused(limited("2", "third"), state.ErrLimit, "max_tenants of 2")
	f.must(limited("0", "third"))
	f.refused(limited("0", "fourth"), state.ErrLimit, "max_waiting_jobs of 3")

	update := limited("0", "third")
	update.GetRegisterJob().Spec.Priority++
	f.must(update)
	f.must(&state.Command{Action: &state.Command_StopJobs{StopJobs: &state.StopJobs{Jobs: []*state.JobKey{{Namespace: "default", Id: "first"}}}}})
	f.must(limited("0", "fourth"))
}

func TestASubmitterIsToldThatItsTokenOverridesItsMeta(t *testing.T) {
	f := newFixture(t)
	f.must(&state.Command{Action: &state.Command_ApplyQueue{ApplyQueue: &state.ApplyQueue{
		Config: &state.QueueConfig{Name: "default", HalfLifeMs: 1, TenantMetaKey: "team", SharedTenant: "shared"},
	}}})
	f.must(createToken("a", &state.Token{Role: state.Token_SUBMIT, Tenant: "a"}))
	warningsFor := func(team string) []string {
		command := submitAs("a", "for-"+team)
		command.GetRegisterJob().Spec.Meta = state.Pairs(map[string]string{"team": team})
		return f.must(command).Warnings
	}
	require.Empty(t, warningsFor(""))
	require.Empty(t, warningsFor("a"))
	require.Equal(t, []string{`the job counts under tenant "a", which a token fixed, whatever its meta key "team" says`}, warningsFor("b"))
}
