//go:build e2e

package ui

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/internal/lib/account"
)

func TestTheTreeAndTheReportAreDrawn(t *testing.T) {
	t.Parallel()
	l := startLone(t, localQueue("default", `weight "usage" { weight = 10 }
tenant "ml" {
  shares = 3
  quota { memory = 2048 }
  budget { gpu_hours = 100 }
  tenant "vision" { shares = 2 }
  tenant "<b>speech" {}
}
tenant "bio" {}`))
	l.submit(job("train", "vision", 1536, "exec sleep 600"))
	l.submit(job("more", "vision", 1024, "true"))
	l.submit(job("listen", "<b>speech", 1024, "true"))

	l.visit("tenants")
	l.click("[aria-label=View] a", "Tree")
	l.seeExactly("td.main", "bio", "ml", "<b>speech", "vision")
	l.seeExactly(".icicle:first-child .block", "bio 25%", "ml 75%", "<b>speech 25%", "vision 50%")
	l.seeExactly(".block.beyond", "ml 100%", "vision 100%")
	edges := evaluate[[]int](l.browser, `[...document.querySelectorAll(".icicle:first-child .block")].map((b) => Math.round(parseFloat(b.style.left)))`)
	assert.Equal(t, []int{0, 25, 25, 50}, edges, "children lie below their parent")
	l.see("td[data-label=Quota]", "1.5 GB of 2 GB")
	l.see("td[data-label=Budget]", "100 of 100 GPU-hours left")
	l.click("[aria-label=Detail] a", "With owners")
	l.see("tbody tr:last-child", account.Self().Name)
	l.inspect("tree")

	l.click("[aria-label=View] a", "Usage")
	l.see(".days .column", "")
	l.seeExactly("td[data-label=Jobs]", "0", "1", "0", "1")
	l.seeExactly("td[data-label=Due]", "25%", "75%", "25%", "50%")
	l.inspect("usage")
	l.click("[aria-label=By] a", "user")
	l.seeExactly("td.main", account.Self().Name)

	l.visitJob("more")
	l.see("main", `tenant "ml" holds`)
	l.seeExactly(".level", "ml", "vision")
	l.inspect("job-levels")
}
