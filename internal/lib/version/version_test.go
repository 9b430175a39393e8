package version

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEveryWayOfBuildingIsDescribed(t *testing.T) {
	const (
		hash  = "0123456789abcdef0123456789abcdef01234567"
		short = "0123456789ab"
		date  = " 2026-03-04T05:06:07+01:00 "
	)
	clean := []debug.BuildSetting{{Key: "vcs.revision", Value: hash}, {Key: "vcs.modified", Value: "false"}}
	dirty := []debug.BuildSetting{{Key: "vcs.revision", Value: hash}, {Key: "vcs.modified", Value: "true"}}
	for name, c := range map[string]struct {
		module, exported string
		settings         []debug.BuildSetting
		// want is the number, the source and the revision.
		want [3]string
	}{
		"a clone at a tag":             {module: "v1.2.3", settings: clean, want: [3]string{"1.2.3", short, "v1.2.3"}},
		"the same, edited":             {module: "v1.2.3+dirty", settings: dirty, want: [3]string{"1.2.3", short + " (modified)", "v1.2.3"}},
		"a clone with no tag":          {module: "v0.0.0-20260304040607-" + short, settings: clean, want: [3]string{"0.1.0-dev", short, short}},
		"go install of a tag":          {module: "v1.2.3-rc.1", want: [3]string{"1.2.3-rc.1", "v1.2.3-rc.1", "v1.2.3-rc.1"}},
		"go install of a later commit": {module: "v1.2.4-0.20260304040607-" + short, want: [3]string{"1.2.4-dev", short, short}},
		"go run":                       {module: "(devel)", exported: "$unfilled a b$", want: [3]string{"0.1.0-dev", "unknown", ""}},
		"git archive of a tag":         {module: "(devel)", exported: hash + date + "v1.2.3", want: [3]string{"1.2.3", short, "v1.2.3"}},
		"git archive of a later one":   {module: "(devel)", exported: hash + date + "v1.2.3-7-g0123456", want: [3]string{"1.2.4-dev", short, short}},
		"git archive with no tag":      {module: "(devel)", exported: hash + date, want: [3]string{"0.1.0-dev", short, short}},
	} {
		b := describe(&debug.BuildInfo{Main: debug.Module{Version: c.module}, Settings: c.settings}, c.exported)
		assert.Equal(t, c.want, [3]string{b.Number, b.Source(), b.Revision()}, name)
	}
}
