//go:build e2e

package ui

import (
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/lib/account"
	"github.com/usher/usher/internal/testkit/testbinary"
)

// anotherTab shares the browser's storage.
func (b *browser) anotherTab() *browser {
	tab := &browser{t: b.t}
	var closeTab func()
	tab.ctx, closeTab = chromedp.NewContext(b.ctx)
	b.t.Cleanup(closeTab)
	require.NoError(b.t, chromedp.Do(tab.ctx))
	return tab
}

func TestSigningOutEndsItEverywhere(t *testing.T) {
	t.Parallel()
	c, b := startCluster(t), newBrowser(t)
	b.expectRefusals(true)
	remember := func(server *testbinary.Agent) {
		b.open(server.Address(), "/ui/weights")
		b.click("label.row", "Remember")
		run(b, chromedp.Focus("#token"))
		b.signIn(c.secret)
		b.see("#hcl", "work_dir")
	}
	leader, absent := c.roles()
	third := c.servers[slices.IndexFunc(c.servers, func(s *testbinary.Agent) bool { return s != leader && s != absent })]
	remember(absent)
	remember(third)
	remember(leader)
	b.press("f")
	b.see("#pulse", "Frozen")
	absent.Kill()

	tab := b.anotherTab()
	tab.open(third.Address(), "/ui/")
	tab.click("#sign-out", "Sign out")
	tab.see("label", "Token")
	require.NoError(t, chromedp.Cancel(tab.ctx))
	b.see("label", "Token")
	assert.Empty(t, b.texts("#hcl"))

	// A server that was down then hears of it, and none forgets it in a restart.
	leader.Kill()
	third.Kill()
	for _, server := range c.servers {
		server.Start()
	}
	testbinary.Wait(t, "every server to know the token", func() bool {
		return !slices.ContainsFunc(c.servers, func(s *testbinary.Agent) bool {
			client := must(api.NewClient(api.Config{Address: s.Address(), Token: c.secret}))
			defer client.Close()
			_, err := client.Caller(t.Context())
			return err != nil
		})
	})
	b.open(absent.Address(), "/ui/weights")
	b.see("label", "Token")
	assert.Zero(t, evaluate[int](b, "sessionStorage.length + localStorage.length"))
	b.signIn(c.secret)
	b.awaitPolls()
	b.see("#hcl", "work_dir")
}

func TestAnotherAccountLooksButIsOfferedNothing(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		require.Empty(t, os.Getenv("CI"), "this test needs root")
		t.Skip("this test needs root")
	}
	server := testbinary.StartAgent(t, localQueue("default", ""))
	root := must(api.NewClient(api.Config{Address: server.Address()}))
	defer root.Close()
	visitor, home := must(account.Lookup("nobody")), testbinary.TempDir(t)
	require.NoError(t, os.Chown(home, int(visitor.UID), int(visitor.GID)))
	asVisitor := func(cmd *exec.Cmd) {
		cmd.Env = append(cmd.Environ(), "HOME="+home)
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: visitor.UID, Gid: visitor.GID}}
	}
	b := newBrowser(t, chromedp.UserDataDir(home), chromedp.ModifyCmdFunc(asVisitor))

	submit(t, root, job("roots-running", "lab", 4000, "echo hunter2; exec sleep 600"))
	must(root.RegisterHeld(t.Context(), &nomad.JobRegisterRequest{Job: job("roots-held", "lab", 100, "true")}))
	own := testbinary.Command(home, "run", "-address", server.Address(), "-detach", "-name", "own", "--", "true")
	asVisitor(own)
	output, err := own.CombinedOutput()
	require.NoError(t, err, "%s", output)

	b.open(server.Address(), "/ui/")
	b.seeExactly("#caller", "nobody")
	b.seeExactly("td[data-label=Owner]", "nobody", "root")
	b.seeExactly("td.actions", "HoldStop", "")
	b.click("a", "Only mine")
	b.seeExactly(jobNames, "own")
	b.open(server.Address(), "/ui/search?q=o&user=root")
	b.seeExactly(jobNames, "roots-held", "roots-running")
	b.open(server.Address(), "/ui/running")
	b.seeExactly("td[data-label=Owner]", "root")
	b.seeExactly("td.actions", "")
	b.click(jobNames, "roots-running")
	b.see(".notice", "This job belongs to root, and you are nobody")
	b.see(".empty", "This log is private")
	assert.Empty(t, b.texts("main button"))
	assert.NotContains(t, b.texts("main")[0], "hunter2")
	b.inspect("job-private")
	b.press("gs")
	b.see(".empty", "For admins only")

	_, _, err = root.Nomad().Jobs().Deregister("roots-running", false, nil)
	require.NoError(t, err)
	b.open(server.Address(), "/ui/finished")
	b.seeExactly("td[data-label=Owner]", "nobody", "root")
}
