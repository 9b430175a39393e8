package account

import (
	"os"
	"os/user"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLookupAgreesWithTheStandardLibrary(t *testing.T) {
	want, err := user.Lookup("daemon")
	require.NoError(t, err)
	groups, err := want.GroupIds()
	require.NoError(t, err)
	for _, name := range []string{want.Username, want.Uid} {
		got, err := Lookup(name)
		require.NoError(t, err)
		require.Equal(t, []string{want.Username, want.Uid, want.Gid, want.HomeDir}, []string{got.Name, decimal(got.UID), decimal(got.GID), got.Home})
		require.Len(t, got.Groups, len(groups))
	}
	require.EqualValues(t, os.Geteuid(), Self().UID)
}

func TestANameIsOnlyAName(t *testing.T) {
	for _, name := range []string{"no-such-account", "-u", "root; echo", "$(echo root)", "root\nroot", "4000000123"} {
		_, err := Lookup(name)
		require.ErrorIs(t, err, ErrUnknown, name)
	}
}
