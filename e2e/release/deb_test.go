//go:build e2e

package release

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func testPackage(t *testing.T, s *site, dist, unpacked string) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux gets a package")
	}
	for _, program := range []string{"fakeroot", "systemd-sysusers"} {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") == "" {
			t.Skip("needs", program)
		}
	}
	deb := filepath.Join(dist, "usher_"+number+"_"+runtime.GOARCH+".deb")
	assert.Equal(t, "Version: 1.2.3~rc.1\nArchitecture: "+runtime.GOARCH, s.run(t, s.dir, "dpkg-deb", "--field", deb, "Version", "Architecture"))
	assert.Equal(t, `drwxr-xr-x root/root ./etc/usher/plugins/
-rw-r--r-- root/root ./etc/usher/usher.hcl
-rwxr-xr-x root/root ./usr/bin/usher
-rw-r--r-- root/root ./usr/lib/systemd/system/usher.service
-rw-r--r-- root/root ./usr/lib/sysusers.d/usher.conf
-rw-r--r-- root/root ./usr/share/bash-completion/completions/usher
-rw-r--r-- root/root ./usr/share/doc/usher/README.md
-rw-r--r-- root/root ./usr/share/doc/usher/THIRD-PARTY-NOTICES
-rw-r--r-- root/root ./usr/share/fish/vendor_completions.d/usher.fish
-rw-r--r-- root/root ./usr/share/zsh/vendor-completions/_usher`,
		s.run(t, s.dir, "sh", "-c", `dpkg-deb --contents "$0" | awk '/^-|plugins/ && !/LICENSE/ { print $1, $2, $6 }'`, deb))

	m := newMachine(t, s)
	assert.Contains(t, m.dpkg(t, "--install", deb), "systemctl enable --now usher")
	assert.Equal(t, "daemon-reload\n--quiet is-active usher.service", m.calls(t), "an install starts nothing")
	assert.Regexp(t, `(?m)^usher:x:\d{3}:\d{3}:.*:/var/lib/usher:.*nologin$`, read(t, m.root, "etc/passwd"))
	assert.NotContains(t, m.dpkg(t, "--verify", "usher"), "usr/")
	assert.True(t, read(t, unpacked, "usher") == read(t, m.root, "usr/bin/usher"), "the package and the archive hold one binary")
	assert.Contains(t, m.shell(t, `bash -c '. root/usr/share/bash-completion/completions/usher; complete -p usher'`), "-F ")
	unitFitsThePackage(t, m)

	m.shell(t, `echo '# edited' >> root/etc/usher/usher.hcl; touch active; mkdir -p root/var/lib/usher; echo jobs > root/var/lib/usher/data`)
	assert.Contains(t, m.dpkg(t, "--install", deb), "the old version runs until")
	assert.NotRegexp(t, "start|stop|disable", m.calls(t), "an upgrade leaves the server running")
	assert.Contains(t, read(t, m.root, "etc/usher/usher.hcl"), "# edited")

	m.dpkg(t, "--remove", "usher")
	assert.Equal(t, "disable --now usher.service\ndaemon-reload", m.calls(t))
	assert.NoFileExists(t, m.root+"/usr/bin/usher")
	assert.FileExists(t, m.root+"/etc/usher/usher.hcl")

	assert.Contains(t, m.dpkg(t, "--purge", "usher"), "kept /var/lib/usher")
	assert.NoDirExists(t, m.root+"/etc/usher")
	assert.Equal(t, "jobs\n", read(t, m.root, "var/lib/usher/data"))
}

func testBuildBetweenTags(t *testing.T, s *site) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux gets a package")
	}
	dist := s.release(t, "later clone", s.latest, "true")
	deb := "usher_1.2.3-dev_" + runtime.GOARCH + ".deb"
	assert.Equal(t, "SHA256SUMS\n"+deb+"\nusher_1.2.3-dev_linux_"+runtime.GOARCH+".tar.gz", s.run(t, dist, "env", "LC_ALL=C", "ls"))
	assert.Regexp(t, `^1\.2\.3~dev\.\d{14}\.g`+s.latest+"$", s.run(t, dist, "dpkg-deb", "--field", deb, "Version"))
}

func unitFitsThePackage(t *testing.T, m machine) {
	unit := read(t, m.root, "usr/lib/systemd/system/usher.service")
	assert.Contains(t, unit, "\nUser=usher\n")
	assert.Contains(t, unit, "\nStateDirectory=usher\n", "which is what makes the data_dir")
	assert.Regexp(t, `data_dir += "/var/lib/usher"`, read(t, m.root, "etc/usher/usher.hcl"))
	start := regexp.MustCompile(`\nExecStart=(\S+) agent -config (\S+)`).FindStringSubmatch(unit)
	require.NotNil(t, start, unit)
	m.shell(t, `"root$1" config validate "root$2"`, start[1], start[2])
}

// machine is an empty root for dpkg. Its user only seems to be root, so no
// fault in a script can touch the real system, and its systemctl only takes notes.
type machine struct {
	*user
	root string
}

const systemctl = `#!/bin/sh
echo "$*" >> "$HOME/calls"
[ "$2" != is-active ] || [ -e "$HOME/active" ]
`

func newMachine(t *testing.T, s *site) machine {
	u := s.newUser(t)
	u.shell(t, `mkdir -p bin root/var/lib/dpkg root/run/systemd/system; printf %s "$1" > bin/systemctl; chmod +x bin/systemctl`, systemctl)
	return machine{u, filepath.Join(u.home, "root")}
}

func (m machine) dpkg(t *testing.T, args ...string) string {
	t.Helper()
	return m.shell(t, `fakeroot dpkg --root "$HOME/root" --log /dev/null --force-script-chrootless --force-depends "$@"`, args...)
}

// calls returns what systemctl has been asked since the last time.
func (m machine) calls(t *testing.T) string { return m.shell(t, "cat calls; rm calls") }
