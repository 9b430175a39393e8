//go:build e2e

package ui

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
)

func (v tour) roles() {
	become := func(secret string) {
		v.click("#sign-out", "Sign out")
		v.see("label", "Token")
		assert.Zero(v.t, evaluate[int](v.browser, "sessionStorage.length + localStorage.length"))
		v.signIn(secret)
		v.see("#pulse", "Live")
	}
	v.press("gq")
	become(v.cluster.token(api.Grant{Name: "viewer", Role: api.RoleRead}).SecretID)
	v.click(jobNames, "lab/small")
	v.see("h1", "lab/small")
	assert.Empty(v.t, v.texts("main button"))
	v.press("gs")
	v.see(".empty", "For admins only")
	v.press("gw")
	v.see(".notice", "Send this page's address to an admin")
	v.press("gq")
	v.see(jobNames, "lab/small")
	assert.Empty(v.t, v.texts("main button"))

	member := v.cluster.token(api.Grant{Name: "ada", Role: api.RoleSubmit, Tenant: "lab"})
	become(member.SecretID)
	v.seeExactly("td.main", "Someone else's job", "lab/large", "lab/small")
	v.seeExactly("td.actions", "", "", "")
	v.open(v.origin, "/ui/finished?tenant=another")
	v.see(".empty", "only the jobs within its reach")

	v.expectRefusals(true)
	require.NoError(v.t, v.cluster.admin.RevokeToken(v.ctx, member.AccessorID))
	v.see("[role=alert]", "Permission denied")
	v.signIn(v.cluster.secret)
	v.see("#pulse", "Live")
	v.expectRefusals(false)
}

func (v tour) failover() {
	// On a busy machine there may have been an election since the tour began.
	v.click("#sign-out", "Sign out")
	v.see("label", "Token")
	leader, own := v.cluster.roles()
	v.origin = own.Address()
	v.open(v.origin, "/ui/jobs/printer")
	v.signIn(v.cluster.secret)
	v.see(".log", "two")
	v.expectRefusals(true)
	killed := time.Now()
	leader.Kill()
	v.print("three")
	v.seeExactly(".log", htmlLine+"\ntwo\nthree\n")
	v.awaitPolls()
	v.see("#pulse", "Live")
	v.press("gs")
	v.see(".heading", "2 of 3 voters are alive. The cluster cannot lose another.")
	v.see("tbody tr", leader.Name+"failed")
	assert.True(v.t, must(v.cluster.admin.ShareHistory(v.ctx, "", "", time.Hour)).Times[0].Before(killed), "the new leader has the past")

	// Now the page's own server goes, and comes back.
	leader.Start()
	v.see(".heading", "3 of 3 voters are alive")
	v.press("gq")
	v.see(jobNames, "lab/small")
	v.expectRefusals(true)
	own.Kill()
	v.see("#pulse", "Disconnected")
	v.see(".trouble", "What you see is from")
	assert.Len(v.t, v.texts(".elsewhere a"), 2)
	assert.Len(v.t, v.texts("main.stale tbody tr"), 3)
	v.inspect("disconnected")
	own.Start()
	v.see("#pulse", "Live")
	v.expectRefusals(false)

	// With the machine free, the rest run, and their pages outlive them.
	v.open(v.origin, "/ui/jobs/printer")
	v.click("button", "Stop")
	v.click("dialog button", "Stop job")
	v.see("h1 .badge", "stopped")
	v.see(".card .badge", "ended")
	v.press("gq")
	v.see(".empty", "Nothing is waiting")
	must(v.cluster.admin.Wait(v.ctx, htmlJob))
	require.NoError(v.t, v.cluster.admin.Nomad().System().GarbageCollect())
	v.press("3")
	v.click(jobNames, htmlJob)
	v.see(".notice", "Only its record is left")
}

func TestALoadThatAnOutageCutShortIsMadeAgain(t *testing.T) {
	t.Parallel()
	q, b := startLongQueue(t), newBrowser(t)
	b.expectRefusals(true)
	b.open(q.Address(), "/ui/jobs/late")
	b.see(".empty", "Not found")
	submit(t, q.client, job("late", "team-1", 100, "true"))
	q.Kill()
	b.see("#pulse", "Disconnected")
	evaluate[any](b, `document.querySelector(".empty button").click()`)
	from := b.asked("/v1/caller")
	b.until("two more rounds to fail", func() bool { return b.asked("/v1/caller") > from+1 })
	q.Start()
	b.see("h1", "late")
	b.see("#pulse", "Live")
}
