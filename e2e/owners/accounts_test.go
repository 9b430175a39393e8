//go:build e2e

package owners_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

func runAs(account string) string {
	return fmt.Sprintf("queue \"default\" {\nallocator \"local\" { user = %q }\n}\n", account)
}

func TestAServerThatIsNotRootServesItsOwnAccount(t *testing.T) {
	a := start(t, service, "")
	require.Equal(t, service, userOf(t, a, service).whoRuns())
	for _, other := range []string{alice, "root"} {
		userOf(t, a, other).refused("takes jobs from that account alone", "run", "--", "true")
	}
	userOf(t, a, alice).refused("administers", "queue", "pause")
	require.Contains(t, userOf(t, a, alice).must("job", "status"), service)
}

func TestRootsServerRunsEachTaskAsItsCaller(t *testing.T) {
	a := start(t, "root", "audit { enabled = true }")
	for _, name := range []string{alice, bob, "root"} {
		require.Equal(t, name, userOf(t, a, name).whoRuns())
	}
	u := userOf(t, a, bob)
	u.refused("Permission denied", "run", "-wait", "--", "ls", a.DataDir)
	u.refused("only root administers", "queue", "pause")
	require.NotContains(t, u.must("queue", "show"), "work_dir")

	for _, listing := range [][]string{{"job", "status"}, {"queue", "history"}} {
		out := u.must(append(listing, "-user", alice)...)
		require.Len(t, strings.Split(out, "\n"), 2, out)
		require.Contains(t, out, alice)
	}
	audit, err := os.ReadFile(filepath.Join(a.DataDir, "audit.log"))
	require.NoError(t, err)
	require.Regexp(t, `"job.submit".*"user":"daemon".*"owner":"daemon"`, string(audit))

	// Nomad's CLI knows nothing of this.
	program, err := exec.LookPath("nomad")
	require.NoError(t, err)
	binary, err := os.ReadFile(program)
	require.NoError(t, err)
	copied := filepath.Join(filepath.Dir(testbinary.Path()), "nomad")
	require.NoError(t, os.WriteFile(copied, binary, 0o755))
	cmd := u.command(copied, "job", "run", "-detach", "-")
	cmd.Env, cmd.Stdin = append(cmd.Env, "NOMAD_DISABLE_CHECKPOINT=1"), strings.NewReader(jobspec("from-nomad", "id -un", ""))
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	u.must("job", "wait", "from-nomad")
	require.Equal(t, bob, u.must("job", "logs", "from-nomad"))
}

func TestAScriptsFilesAreOpenedAsItsOwner(t *testing.T) {
	u, dir := userOf(t, start(t, "root", ""), alice), testbinary.TempDir(t)
	require.NoError(t, os.Chmod(dir, 0o777))
	roots := filepath.Join(dir, "roots")
	require.NoError(t, os.WriteFile(roots, []byte(secret), 0o600))
	require.NoError(t, os.Symlink(roots, dir+"/link"))

	out, ok := u.try("#!/bin/sh\nid -un", "submit", "-wait", "-out", dir+"/new/out")
	require.True(t, ok, out)
	seen, err := exec.Command("sh", "-c", `cd "$0" && stat -c %U new new/out && cat new/out`, dir).Output()
	require.NoError(t, err)
	require.Equal(t, strings.Repeat(alice+"\n", 3), string(seen))

	for _, flag := range []string{"-out", "-err", "-stdin"} {
		u.refused("permission denied", "run", "-wait", flag, dir+"/link", "--", "cat")
	}
	kept, err := os.ReadFile(roots)
	require.NoError(t, err)
	require.Equal(t, secret, string(kept))
}

func TestTheAllocatorsUserComesFirst(t *testing.T) {
	a := start(t, "root", runAs(service))
	require.Equal(t, service, userOf(t, a, alice).whoRuns())
	require.Equal(t, service, userOf(t, a, "root").whoRuns())
}

func TestATokenNamesTheAccount(t *testing.T) {
	admin := userOf(t, start(t, "root", tokensOn), bob).bootstrap()
	require.Equal(t, "root", admin.whoRuns())
	require.Equal(t, alice, admin.grant("-user", alice).whoRuns())
	admin.grant("-name", "ci").refused("a token with -user", "run", "--", "true")
	admin.grant("-user", "no-such-account").refused("no such account", "run", "--", "true")

	out, ok := admin.try(runAs(service), "queue", "apply", "-")
	require.True(t, ok, out)
	require.Equal(t, service, admin.grant("-name", "ci").whoRuns())
	require.Equal(t, service, admin.grant("-user", alice).whoRuns())
}

func TestAServerThatIsNotRootRunsNoOtherUsersToken(t *testing.T) {
	admin := userOf(t, start(t, service, tokensOn), bob).bootstrap()
	require.Equal(t, service, admin.whoRuns())
	admin.grant("-user", alice).refused("cannot become "+alice, "run", "--", "true")
}

func TestAChildRunsAsWhoeverMayBeTrustedWithIt(t *testing.T) {
	a := start(t, "root", "")
	root, first, second := userOf(t, a, "root"), userOf(t, a, alice), userOf(t, a, bob)
	whoRuns := func(u user, parent string) string {
		id := strings.Fields(u.must("job", "dispatch", parent))
		child := strings.Trim(id[len(id)-1], ".")
		u.must("job", "wait", child)
		return u.must("job", "logs", child)
	}
	root.submit(jobspec("service", "id -un", "parameterized {}"))
	require.Equal(t, bob, whoRuns(second, "service"))
	first.submit(jobspec("hers", "id -un", "parameterized {}"))
	require.Equal(t, alice, whoRuns(root, "hers"))
	second.refused("belongs to "+alice, "job", "dispatch", "hers")

	root.submit(secretJobspec("keyed", "id -un", "parameterized {}"))
	second.refused("usher_shared", "job", "dispatch", "keyed")
	root.submit(secretJobspec("keyed", "id -un", "parameterized {}\nmeta { usher_shared = true }"))
	require.Equal(t, bob, whoRuns(second, "keyed"))
}

func TestAFollowerPassesTheCallerOn(t *testing.T) {
	needRoot(t)
	leader := serve(t, "root", testbinary.NewAgent(t), `server { server_stabilization_time = "1h" }`)
	leader.WaitForLeader()
	follower := serve(t, "root", testbinary.NewAgent(t), fmt.Sprintf("server { retry_join = [%q] }", leader.RaftAddress()))
	follower.WaitForLeader()
	u := userOf(t, follower, bob)
	require.Equal(t, bob, u.whoRuns())
	u.refused("only root administers", "queue", "pause")
	require.Contains(t, u.ask("PUT", "/v1/queue/pause", "", "X-Usher-Caller:name=root&admin=true&submit=true"), "403")

	// Nor is the raft port a way round.
	u.address = "http://" + leader.RaftAddress()
	require.Contains(t, u.ask("PUT", "/v1/queue/pause", "", "Host:server.usher.invalid"), "not trusted")
}
