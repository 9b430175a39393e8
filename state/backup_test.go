package state_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/state"
)

// clusterWith has been bootstrapped with the first of its tokens.
func clusterWith(t *testing.T, id string, tokens ...string) *fixture {
	f := newFixture(t)
	f.must(&state.Command{Action: &state.Command_SetIdentity{SetIdentity: &state.SetIdentity{ClusterId: id}}})
	for i, token := range tokens {
		command := createToken(token, &state.Token{Role: state.Token_ADMIN})
		if i == 0 {
			command.GetCreateToken().Bootstrap = new(uint64(0))
		}
		f.must(command)
	}
	return f
}

func TestARestoreUndoesNoRevocationAndOpensNoBootstrap(t *testing.T) {
	for name, c := range map[string]struct {
		backup *fixture
		want   []string
	}{
		"the same cluster":   {clusterWith(t, "ours", "first", "revoked"), []string{"first", "later"}},
		"never bootstrapped": {clusterWith(t, "theirs"), []string{"first", "later"}},
		"another cluster":    {clusterWith(t, "theirs", "saved"), []string{"saved"}},
	} {
		t.Run(name, func(t *testing.T) {
			c.backup.PrepareRestore(clusterWith(t, "ours", "first", "later").View(), c.backup.now)
			c.backup.reload()
			var found []string
			for token := range c.backup.View().Tokens() {
				found = append(found, token.Id)
			}
			require.ElementsMatch(t, c.want, found)
			require.NotZero(t, c.backup.View().Header().BootstrapIndex)
		})
	}
}

func TestARestorePausesTheQueuesWhoseClaimsMayHaveExpired(t *testing.T) {
	const hour = 3600_000
	f := newFixture(t)
	for name, retention := range map[string]int64{"default": hour, "patient": 3 * hour, "idle": hour} {
		queue, job := applyQueue(name, "local"), register("default", name, 1)
		queue.GetApplyQueue().Config.ClaimRetentionMs, job.GetRegisterJob().Spec.Queue = retention, name
		f.must(queue)
		f.must(job)
	}
	f.must(stop("idle", false))

	require.Empty(t, f.PrepareRestore(f.View(), f.now+hour))
	require.Equal(t, []string{"default"}, f.PrepareRestore(f.View(), f.now+hour+1))
	for queue := range f.View().Queues() {
		require.Equal(t, queue.Config.Name == "default", queue.Paused, queue.Config.Name)
	}
}
