//go:build e2e

package ui

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/testkit/testbinary"
)

func TestStopSaysWhatWillFollowAndWhatDid(t *testing.T) {
	t.Parallel()
	l := startLone(t, localQueue("default", ""))
	parent := job("render", "lab", 3000, "exec sleep 600")
	parent.ParameterizedJob = &nomad.ParameterizedJobConfig{}
	l.submit(parent)
	children := must(l.client.DispatchBatch(l.ctx, "render", make([]api.Dispatch, 3)))
	l.submit(once("publish", 1, "true").SetMeta("usher_after", children[2].DispatchedJobID))
	l.submit(once("announce", 1, "true").SetMeta("usher_after", "publish"))
	l.submit(once("tidy", 1, "true").SetMeta("usher_after_any", "publish"))

	l.visitJob("publish")
	l.click("main button", "Stop")
	l.seeExactly("dialog .notice", "1 job waiting for it will be skipped: announce.")
	l.click("dialog button", "Cancel")

	l.visitJob("render")
	l.see(".heading", "2 wait, 1 run")
	l.click("main button", "Stop")
	l.see("dialog", "It has 2 waiting and 1 running, which go on unless you stop them too")
	l.see("dialog .notice", "2 jobs waiting for them will be skipped: publish, announce.")
	l.inspect("stop-parent")
	l.click("dialog button", "Stop its children too")
	l.see(".toast", "Stopped render. Stopped 3 of its children.")
	for _, child := range children {
		assert.Equal(t, api.Stopped, must(l.client.Wait(l.ctx, child.DispatchedJobID)).Outcome)
	}

	nightly := once("nightly", 1, "exec sleep 600")
	nightly.Periodic = &nomad.PeriodicConfig{Specs: []string{"0 3 1 1 *"}}
	l.submit(nightly)
	_, _, err := l.client.Nomad().Jobs().PeriodicForce("nightly", nil)
	require.NoError(t, err)
	l.visitJob("nightly")
	l.see(".heading", "0 wait, 1 run")
	l.click("main button", "Stop")
	l.click("dialog button", "Stop job")
	l.see(".toast", "Stopped nightly. Any children that it has go on.")
	l.click(".facts a", "List them")
	l.seeExactly("td .badge", "running")

	l.submit(once("quick", 1, l.gate("end")))
	l.visitJob("quick")
	l.click("main button", "Stop")
	l.see("dialog", "quick")
	l.openGate("end")
	must(l.client.Wait(l.ctx, "quick"))
	l.click("dialog button", "Stop job")
	l.see(".toast", "It had already finished: quick, succeeded.")

	l.submit(once("twice", 1, "exec sleep 600"))
	l.visitJob("twice")
	l.click("main button", "Stop")
	l.see("dialog", "twice")
	l.submit(once("twice", 1, "exec sleep 601"))
	l.click("dialog button", "Stop job")
	l.see(".toast", "submitted again meanwhile")
	assert.Empty(t, l.status("twice"))
}

func TestADoubleClickActsOnce(t *testing.T) {
	t.Parallel()
	l := startLone(t, localQueue("default", ""))
	require.NoError(t, l.client.PauseQueue(l.ctx, ""))
	l.submit(job("mine", "a", 100, "true"))
	l.submit(job("theirs", "b", 100, "true"))
	// The second click comes when the first has already changed what is under the pointer.
	doubleClick := func(selector string, changed func()) {
		l.see(selector, "Hold")
		at := evaluate[[]float64](l.browser, aim, selector, "Hold")
		run(l.browser, chromedp.MouseClickXY(at[0], at[1]))
		changed()
		run(l.browser, chromedp.MouseClickXY(at[0], at[1], chromedp.ClickCount(2)))
		l.awaitPolls()
	}
	l.visit("")
	doubleClick("td button", func() { l.seeExactly(jobNames, "theirs", "mine") })
	assert.Equal(t, []string{"held", ""}, []string{l.status("mine"), l.status("theirs")})
	l.visitJob("theirs")
	doubleClick("main button", func() { l.see("main button", "Release") })
	assert.Equal(t, "held", l.status("theirs"))
}

func TestCommandsActOnWhatThePageShows(t *testing.T) {
	t.Parallel()
	l := startLone(t, localQueue("default", "")+localQueue("night", `weight "age" { weight = 1 }`))
	bin := t.TempDir()
	require.NoError(t, os.Symlink(testbinary.Command(bin).Path, filepath.Join(bin, "usher")))
	// paste runs a page's command in a shell whose defaults all point elsewhere.
	paste := func(selector, verb string) string {
		l.see(selector, verb)
		shell := exec.Command("sh", "-c", strings.Replace(l.texts(selector)[0], "COMMAND", "true", 1))
		shell.Dir, shell.Env = l.dir, append(testbinary.Environ(), "PATH="+bin+":"+os.Getenv("PATH"), "USHER_ADDR=http://127.0.0.1:1")
		output, err := shell.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}
	for _, queue := range []string{"default", "night"} {
		require.NoError(t, l.client.PauseQueue(l.ctx, queue))
	}
	l.visit("?queue=night")
	paste(".notice code", "queue resume")
	assert.True(t, must(l.client.Queue(l.ctx, "default")).Paused)
	assert.False(t, must(l.client.Queue(l.ctx, "night")).Paused)
	paste(".empty code", "usher run")
	l.visit("finished?queue=night")
	l.see("td .badge", "succeeded")

	must(l.client.Nomad().Namespaces().Register(&nomad.Namespace{Name: "annex"}, nil))
	odd := once("it's;$odd", 2, "seq 60000; echo index $NOMAD_ALLOC_INDEX")
	odd.Namespace, odd.NodePool = new("annex"), new("night")
	l.submit(odd)
	l.see(jobNames, *odd.ID)
	l.click(jobNames, *odd.ID)
	l.click(jobNames, "group[1]")
	l.see(".log", "index 1")
	assert.True(t, strings.HasSuffix(paste(".notice code", "job logs"), "\nindex 1\n"))

	l.visit("weights?queue=night&weight.age=5")
	l.see("#hcl", "weight = 5")
	require.NoError(t, os.WriteFile(filepath.Join(l.dir, "night.hcl"), []byte(l.texts("#hcl")[0]), 0o600))
	paste("footer code", "queue apply")
	assert.Equal(t, 5.0, must(l.client.Queue(l.ctx, "night")).Weights["age"])
}

// It runs alone, since a script that is open for writing during a fork cannot be run.
func TestTheServersOwnAdviceNamesItsAddress(t *testing.T) {
	plugins := testbinary.TempDir(t)
	install := func(script string) {
		require.NoError(t, os.WriteFile(filepath.Join(plugins, "usher-allocator-frail"), []byte("#!/bin/sh\n"+script), 0o755))
	}
	install("exec " + testbinary.Path() + " -serve-plugin=allocator-local")
	l := startLone(t, fmt.Sprintf("plugin_dir = %q\nqueue \"default\" {\n  allocator \"frail\" {}\n}", plugins))
	must(l.client.RegisterHeld(l.ctx, &nomad.JobRegisterRequest{Job: once("stuck", 1, "true")}))
	l.server.Kill()
	install("exit 1")
	l.server.Start()
	l.server.WaitForLeader()
	must(l.client.Release(l.ctx, "stuck"))

	advice := "usher plugin status -address " + l.server.Address()
	l.visit("")
	l.see(".notice", advice)
	l.see("td.prose", advice)
	l.visitJob("stuck")
	l.see(".heading", advice)
	l.press("gs")
	l.see("tbody tr", "frailallocatordown")
}
