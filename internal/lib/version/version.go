// Package version says which build of usher this is. It goes by what the go
// command records, so a release is made by its tag and needs no linker flag.
package version

import (
	"cmp"
	"runtime/debug"
	"strings"
	"time"

	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/usher/usher/state"
)

// Format is the newest version of stored data that this build reads.
const Format = state.Format

// exported is filled in by "git archive", whose files come with no repository.
const exported = "$Format:%H %cI %(describe:tags,match=v[0-9]*)$"

// Current is the running build.
var Current = current()

// Number is the running build's number.
var Number = Current.Number

// Build describes a binary.
type Build struct {
	// Number is the tag without its v. Between tags, it is the next one with -dev added.
	Number string
	// Commit is empty if it is not recorded, as when "go install" is given a tag.
	Commit string
	// Time is the commit's, if that is recorded.
	Time time.Time
	// Modified says that the source had changes beyond the commit.
	Modified bool
	// Tag is set if the commit has one.
	Tag string
}

func current() Build {
	info, _ := debug.ReadBuildInfo()
	return describe(cmp.Or(info, new(debug.BuildInfo)), exported)
}

func describe(info *debug.BuildInfo, exported string) Build {
	b := Build{Number: "0.1.0-dev"}
	if fields := strings.Fields(exported); !strings.HasPrefix(exported, "$") && len(fields) >= 2 {
		b.readExport(fields)
	} else {
		b.readModule(info.Main.Version)
		b.readRepository(info.Settings)
	}
	b.Commit = b.Commit[:min(12, len(b.Commit))]
	if b.Tag != "" {
		b.Number = strings.TrimPrefix(b.Tag, "v")
	}
	return b
}

// readModule takes a tag, or a pseudo-version such as v0.2.1-0.TIME-COMMIT for a commit after v0.2.0.
func (b *Build) readModule(version string) {
	version = semver.Canonical(version)
	if !module.IsPseudoVersion(version) {
		b.Tag = version
		return
	}
	// These fail only on what is no pseudo-version.
	b.Commit, _ = module.PseudoVersionRev(version)
	b.Time, _ = module.PseudoVersionTime(version)
	if base, _ := module.PseudoVersionBase(version); base != "" {
		b.Number = strings.TrimPrefix(strings.TrimSuffix(version, semver.Prerelease(version)), "v") + "-dev"
	}
}

func (b *Build) readRepository(settings []debug.BuildSetting) {
	for _, setting := range settings {
		switch setting.Key {
		case "vcs.revision":
			b.Commit = setting.Value
		case "vcs.time":
			b.Time, _ = time.Parse(time.RFC3339, setting.Value)
		case "vcs.modified":
			b.Modified = setting.Value == "true"
		}
	}
}

// readExport takes a commit, its time and, unless there is no tag at all, TAG or TAG-DISTANCE-gCOMMIT.
func (b *Build) readExport(fields []string) {
	b.Commit = fields[0]
	b.Time, _ = time.Parse(time.RFC3339, fields[1])
	if len(fields) < 3 {
		return
	}
	tag, _, later := strings.Cut(fields[2], "-g"+b.Commit[:4])
	if later {
		tag = module.PseudoVersion("", tag[:strings.LastIndex(tag, "-")], b.Time, b.Commit)
	}
	b.readModule(tag)
}

// Revision is what git and the go command call this build's source. It is empty if that is unknown.
func (b Build) Revision() string { return cmp.Or(b.Tag, b.Commit) }

// Source names the commit for people.
func (b Build) Source() string {
	source := cmp.Or(b.Commit, b.Tag, "unknown")
	if b.Modified {
		source += " (modified)"
	}
	return source
}
