package local

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/lib/account"
	"github.com/usher/usher/plugins/allocator"
)

func TestCapabilitiesSayWhomTasksRunAs(t *testing.T) {
	open := allocator.Accounts_ACCOUNTS_SERVER
	if os.Geteuid() == 0 {
		open = allocator.Accounts_ACCOUNTS_OWNER
	}
	for config, want := range map[string]allocator.Accounts{"": open, `user = "nobody"`: allocator.Accounts_ACCOUNTS_FIXED} {
		capabilities, err := New().Configure(t.Context(), block(config))
		require.NoError(t, err)
		require.Equal(t, want, capabilities.Accounts)
	}
}

func TestOnlySomeOwnersRunAsTheServer(t *testing.T) {
	r := leadingRig(t, "")
	outcome := func(owner *allocator.Owner, handedOver bool) *allocator.Status {
		allocation := r.Place(command("true"))
		if allocation.Owner = owner; handedOver {
			r.Lead()
		} else {
			r.Start(allocation)
		}
		return r.Outcome(allocation.Id)
	}
	refused := map[string]*allocator.Owner{
		`its owner "token:ci" has no Unix account`:                             {Name: "token:ci"},
		`cannot run tasks as "no-such-user": this machine has no such account`: {Account: "no-such-user", Admin: true},
		`cannot run tasks as "{}"`:                                             {Account: "{}"},
	}
	if os.Geteuid() != 0 {
		refused[`cannot run tasks as "root", since the server is not root`] = &allocator.Owner{Account: "root"}
	}
	for _, handedOver := range []bool{false, true} {
		for _, owner := range []*allocator.Owner{nil, {Name: "token:ops", Admin: true}, {Account: account.Self().Name}} {
			require.Equal(t, succeeded, outcome(owner, handedOver).State, "%v", owner)
		}
		for want, owner := range refused {
			status := outcome(owner, handedOver)
			require.Equal(t, failed, status.State)
			require.Contains(t, status.Message, want)
			require.Empty(t, status.Tasks)
		}
	}
}

func TestAUserThatCannotBeHadIsAnOutage(t *testing.T) {
	require.Contains(t, newRig(t, `user = "no-such-user"`).Lead(), `cannot run tasks as "no-such-user"`)
}
