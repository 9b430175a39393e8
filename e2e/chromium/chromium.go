//go:build e2e

// Package chromium starts a headless browser that can reach nothing but loopback.
package chromium

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

// Start returns the context of a browser's first tab, which closes with the test. observe is given the tab's events.
func Start(t testing.TB, observe func(event any), more ...chromedp.ExecAllocatorOption) context.Context {
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("this needs chromium on the PATH")
	}
	require.NoError(t, err)
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path), chromedp.UserDataDir(testbinary.TempDir(t)), chromedp.WSURLReadTimeout(testbinary.Patience),
		chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("hide-scrollbars", true),
		// With these and the defaults, Chromium calls nobody on its own account.
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	}, more)
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, _ := chromedp.NewContext(allocator, chromedp.WithListener(observe))
	t.Cleanup(func() {
		_ = chromedp.Cancel(ctx) // If it does not close, stop kills it.
		stop()
	})
	require.NoError(t, chromedp.Do(ctx))
	return ctx
}

// Expect opens an address in a new browser, and waits until each selector finds its text.
func Expect(t testing.TB, address string, texts map[string]string) {
	t.Helper()
	ctx := Start(t, func(any) {})
	_, err := chromedp.Run(ctx, chromedp.Navigate(address))
	require.NoError(t, err)
	read := func(selector string) string {
		quoted, _ := json.Marshal(selector)
		found, err := chromedp.Run(ctx, chromedp.Evaluate[string](fmt.Sprintf(`document.querySelector(%s)?.textContent ?? ""`, quoted)))
		require.NoError(t, err)
		return found
	}
	defer func() { t.Log("the page says:", read("main")) }()
	for selector, text := range texts {
		testbinary.Wait(t, fmt.Sprintf("%q in %s", text, selector), func() bool { return strings.Contains(read(selector), text) })
	}
}
