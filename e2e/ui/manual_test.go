//go:build e2e

package ui

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/manual"
)

// serveManual builds the site, and serves it under a path, as a project's pages often are.
func serveManual(t *testing.T) (origin, prefix string) {
	if _, err := exec.LookPath("hugo"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("this needs hugo on the PATH")
	}
	site := t.TempDir()
	output, err := exec.Command("make", "-C", manual.Root(t), "website", "SITE="+site).CombinedOutput()
	require.NoError(t, err, "%s", output)
	server := httptest.NewServer(http.StripPrefix("/docs", http.FileServer(http.Dir(site))))
	t.Cleanup(server.Close)
	return server.URL, "/docs/"
}

// deadLinks lists those of a selector's links within the site that lead to no file, or to no element.
const deadLinks = `{
	const pages = new Map();
	const load = (url) => {
		const request = new XMLHttpRequest();
		request.open("GET", url, false);
		request.send();
		return request.status === 200 && new DOMParser().parseFromString(request.responseText, "text/html");
	};
	[...document.querySelectorAll(%s)].filter((link) => link.origin === origin).filter((link) => {
		if (!pages.has(link.pathname)) pages.set(link.pathname, load(link.pathname));
		const page = pages.get(link.pathname);
		return !page || (link.hash && !page.getElementById(link.hash.slice(1)));
	}).map((link) => link.href) }`

func TestTheManualsSite(t *testing.T) {
	t.Parallel()
	origin, prefix := serveManual(t)
	b := newBrowser(t)

	b.dress(phone, "dark")
	for _, page := range manual.All(t) {
		name, onSite := strings.CutPrefix(page.Path, manual.Content)
		if !onSite {
			continue
		}
		b.open(origin, prefix+strings.TrimPrefix(strings.TrimSuffix(name, ".md"), "_")+".html")
		assert.Equal(t, append([]string{}, page.Anchors...), evaluate[[]string](b, `[...document.querySelectorAll("article [id]")].map(e => e.id)`), name)
		assert.Empty(t, evaluate[[]string](b, deadLinks, "main a"), name)
		assert.LessOrEqual(t, evaluate[int64](b, "document.documentElement.scrollWidth"), phone.width, "%s does not fit a phone", name)
	}
	assert.Empty(t, evaluate[[]string](b, deadLinks, "a"))
	b.click("#menu", "")
	b.click("#pages a", "Configuration")
	b.see("h1", "Configuration")

	b.dress(desktop, "light")
	b.open(origin, prefix)
	b.seeExactly("article > ul:first-of-type a", "Configure queue weights", "Run a three-server cluster", "Write a weight plugin")
	b.click("article a", "Write a weight plugin")
	b.see(".chroma .kd", "func")

	const background = "getComputedStyle(document.body).backgroundColor"
	light := evaluate[string](b, background)
	b.click("#theme", "")
	dark := evaluate[string](b, background)
	assert.NotEqual(t, light, dark)

	b.press("/<blink>[")
	b.see("#results", "No section has")
	b.press(kb.Escape + "keytab KERBEROS")
	b.see("#results [aria-selected=true]", "YARN › Kerberos")
	b.press(kb.Enter)
	b.see("h2:target", "Kerberos")
	assert.Equal(t, dark, evaluate[string](b, background), "the choice of theme lasts")
}
