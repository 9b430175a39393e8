//go:build e2e

package release

import (
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/manual"
)

const (
	folder  = "usher_" + number + "_" + runtime.GOOS + "_" + runtime.GOARCH
	demoEnd = "How long B waited"
)

func TestRelease(t *testing.T) {
	if _, err := exec.LookPath("goreleaser"); err != nil && os.Getenv("CI") == "" {
		t.Skip("needs goreleaser")
	}
	s := newSite(t)
	dist := s.release(t, "clone", "v"+number, "umask 022")
	unpacked := filepath.Join(s.dir, folder)
	s.run(t, s.dir, "tar", "-xzf", filepath.Join(dist, folder+".tar.gz"))

	for name, test := range map[string]func(*testing.T){
		"the archive runs the demo": func(t *testing.T) {
			u := s.newUser(t)
			u.shell(t, `cp "$1"/*.tar.gz "$1"/SHA256SUMS .`, dist)
			assert.Contains(t, u.shell(t, archiveSteps(t)), demoEnd)
			assert.Regexp(t, versionText(number, s.tagged), u.shell(t, folder+"/usher version"))
		},
		"go install runs the demo": func(t *testing.T) {
			u := s.newUser(t)
			// The test's own user compiles, since another has neither the modules nor a build cache.
			install := exec.CommandContext(t.Context(), "go", "install", module+"@"+s.latest)
			install.Dir, install.Env = u.home, append(s.fetching(t), "GOBIN="+u.home+"/bin")
			succeed(t, install)
			assert.Contains(t, u.shell(t, "usher demo"), demoEnd)
			assert.Regexp(t, versionText("1.2.3-dev", s.latest), u.shell(t, "usher version"))
		},
		"another clone gives the same bytes": func(t *testing.T) {
			again := s.release(t, "another clone", "v"+number, "umask 077; export TZ=Asia/Tokyo GOFLAGS='-trimpath -tags=other'")
			assert.Equal(t, read(t, dist, "SHA256SUMS"), read(t, again, "SHA256SUMS"))
		},
		"the archive holds one folder": func(t *testing.T) {
			assert.Equal(t, `-rw-r--r-- root/root README.md
-rw-r--r-- root/root THIRD-PARTY-NOTICES
-rw-r--r-- root/root completions/_usher
-rw-r--r-- root/root completions/usher.bash
-rw-r--r-- root/root completions/usher.fish
-rwxr-xr-x root/root usher
-rw-r--r-- root/root usher.hcl
-rw-r--r-- root/root usher.service`, archiveListing(t, s, dist))
		},
		"a build between tags has the next number": func(t *testing.T) { testBuildBetweenTags(t, s) },
		"the notices name all that is linked":      func(t *testing.T) { namesAllThatIsLinked(t, unpacked) },
		"a plugin needs no checkout":               func(t *testing.T) { scaffoldsPlugins(t, s, unpacked) },
		"the Debian package":                       func(t *testing.T) { testPackage(t, s, dist, unpacked) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func archiveListing(t *testing.T, s *site, dist string) string {
	if runtime.GOOS != "linux" {
		t.Skip("needs GNU tar")
	}
	return s.run(t, dist, "sh", "-c", `tar -tvzf "$0.tar.gz" | awk '!/LICENSE/ { print $1, $2, $6 }' | sed "s|$0/||" | LC_ALL=C sort -k 3`, folder)
}

func read(t *testing.T, dir, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	return string(content)
}

// archiveSteps returns the first commands of the guide, for this platform.
func archiveSteps(t *testing.T) string {
	steps := manual.Read(t, "guides/install.md").Code("sh")[0]
	return strings.ReplaceAll(steps, "linux_amd64", runtime.GOOS+"_"+runtime.GOARCH)
}

func versionText(number, commit string) string {
	return fmt.Sprintf(`^usher %s\ncommit %s\ndata format [1-9]`, regexp.QuoteMeta(number), commit)
}

func namesAllThatIsLinked(t *testing.T, unpacked string) {
	info, err := buildinfo.ReadFile(filepath.Join(unpacked, "usher"))
	require.NoError(t, err)
	want := map[string]bool{"Go " + info.GoVersion: true}
	for _, linked := range info.Deps {
		want[linked.Path+" "+linked.Version] = true
	}
	notices, got := read(t, unpacked, "THIRD-PARTY-NOTICES"), map[string]bool{}
	for _, heading := range regexp.MustCompile(`(?m)^={80}\n(\S+ \S+): `).FindAllStringSubmatch(notices, -1) {
		got[heading[1]] = true
	}
	assert.Equal(t, want, got)
	assert.Contains(t, notices, "Mozilla Public License")
}

// scaffoldsPlugins types the steps that "usher plugin new" prints, up to starting a server.
func scaffoldsPlugins(t *testing.T, s *site, unpacked string) {
	shell := func(dir, script string) string {
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
		cmd.Dir, cmd.Env = dir, append(s.fetching(t), "PATH="+unpacked+":"+os.Getenv("PATH"))
		return succeed(t, cmd)
	}
	dir := t.TempDir()
	steps := regexp.MustCompile(`(?s)cd usher-weight-urgent.*usher plugin test \S+`).FindString(shell(dir, "usher plugin new urgent"))
	assert.Regexp(t, `ok +exit with parent`, shell(dir, steps))
	assert.Contains(t, read(t, dir, "usher-weight-urgent/go.mod"), module+" v"+number)

	assert.Contains(t, shell(dir, "usher plugin new night -lang python"), "pip install 'git+https://"+module+"@v"+number+"#subdirectory=sdk/python'")
}
