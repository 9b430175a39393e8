//go:build e2e

package owners_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

// The steps are the install guide's. Like systemd, serve hands the data to the server's account.
func TestTheStarterConfigServesAdminsAndThenALab(t *testing.T) {
	starter, err := os.ReadFile("../../packaging/usher.hcl")
	require.NoError(t, err)
	config := regexp.MustCompile(`(?m)^(data|plugin)_dir .*`).ReplaceAllString(string(starter), "")

	a := start(t, service, config)
	userOf(t, a, alice).refused("token", "run", "--", "true")
	admin := userOf(t, a, bob).bootstrap()
	require.Equal(t, service, admin.whoRuns())
	member := admin.grant("-user", alice)
	member.refused("cannot become "+alice, "run", "--", "true")

	require.Zero(t, a.Stop())
	serve(t, "root", a, config).WaitForLeader()
	require.Equal(t, alice, member.whoRuns())
	require.Equal(t, "root", admin.whoRuns())
	userOf(t, a, alice).refused("token", "run", "--", "true")

	require.Zero(t, a.Stop())
	serve(t, "root", a, regexp.MustCompile(`(?s)acl \{.*?\}`).ReplaceAllString(config, "")).WaitForLeader()
	require.Equal(t, bob, userOf(t, a, bob).whoRuns())
}
