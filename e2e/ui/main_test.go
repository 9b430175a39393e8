//go:build e2e

// Package ui goes through the dashboard, on real servers, and the manual's site in a real browser.
package ui

import (
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

var screenshot = flag.String("screenshot", "", "a file for a picture of the demo's queue")

func TestMain(m *testing.M) { testbinary.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestTheBrowserNoticesWhatItShould(t *testing.T) {
	t.Parallel()
	outside := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer outside.Close()
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write([]byte(`<html><link rel=icon href="data:,"><img src="` + outside.URL + `/"><img src="/?usher_x"><img src="/gone"><script>console.error("oh"); null.x</script>`))
	}))
	defer page.Close()

	b := newBrowser(t)
	b.open(page.URL, "/")
	var faults string
	testbinary.Wait(t, "every kind of fault", func() bool {
		faults += strings.Join(b.takeFaults(), "\n")
		kinds := []string{"outside request:", "token in an address:", "log:", "console:", "exception:"}
		return !slices.ContainsFunc(kinds, func(kind string) bool { return !strings.Contains(faults, kind) })
	})
}

func TestAClickFollowsAnElementThatMoves(t *testing.T) {
	t.Parallel()
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(`<html><link rel=icon href="data:,"><body onclick="document.title += event.target.tagName">` +
			`<p onmousedown="this.style.marginLeft = '80%'">Moving</p>`))
	}))
	defer page.Close()
	b := newBrowser(t)
	b.open(page.URL, "/")
	b.click("p", "Moving")
	assert.Equal(t, "P", evaluate[string](b, "document.title"), "it is clicked once, and nothing else is")
}

// The demo has no tokens, so nobody signs in and everyone has the controls.
func TestDemo(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	demo := testbinary.Start(t, testbinary.Command(testbinary.TempDir(t), "demo", "-ui"))
	demo.WaitFor("Ctrl-C")
	b.open(regexp.MustCompile(`http://[\d.:]+`).FindString(demo.Output()), "/")
	b.until("a busy queue", func() bool { return len(b.texts("tbody tr")) > 12 })
	b.see(".actions button", "Hold")
	assert.Empty(t, b.texts("#sign-out"))
	b.see(".segment.negative", "")

	if *screenshot != "" {
		b.until("every weight to show in the picture", func() bool {
			return len(b.texts("tr:nth-child(-n+10) .segment.negative")) > 0 && regexp.MustCompile(`[345]\ds`).MatchString(strings.Join(b.texts("td.number"), " "))
		})
		require.NoError(t, os.WriteFile(*screenshot, run(b, chromedp.CaptureScreenshot()), 0o644))
	}
	b.inspect("demo-queue")
	b.press("gt")
	b.click("[aria-label=Span] a", "10m")
	for _, tenant := range []string{"analytics", "media", "platform", "research"} {
		b.see("figcaption a", tenant)
	}
	b.inspect("demo-tenants")
	b.press("gw")
	b.see("#hcl", `weight "spare"`)
	b.inspect("demo-weights")
	downloads := t.TempDir()
	must(chromedp.CallBrowser(b.ctx, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: downloads}))
	b.click("button", "Download")
	testbinary.Wait(t, "the download", func() bool {
		saved, _ := os.ReadFile(filepath.Join(downloads, "default.hcl"))
		return slices.Contains(b.texts("#hcl"), string(saved))
	})

	b.expectRefusals(true)
	demo.Signal(os.Interrupt)
	assert.Zero(t, demo.Wait())
	b.see("#pulse", "Disconnected")
}
