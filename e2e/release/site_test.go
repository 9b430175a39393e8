//go:build e2e

// Package release tries what users download, for this platform, outside the checkout.
package release

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	module   = "github.com/usher/usher"
	number   = "1.2.3-rc.1"
	platform = runtime.GOOS + "/" + runtime.GOARCH
	nobody   = 65534
)

// site is a folder that any user can read. It has a git repository of the
// checkout's files, which stands in for the public one.
type site struct {
	dir, origin string
	// The tag is on the last commit but one.
	tagged, latest string
	// env is for git and go. It lets neither reach a network.
	env []string
}

func newSite(t *testing.T) *site {
	dir, err := os.MkdirTemp("", "usher-release-")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	require.NoError(t, os.Chmod(dir, 0o755))
	s := &site{dir: dir, origin: filepath.Join(dir, "origin.git")}

	config := filepath.Join(dir, "gitconfig")
	settings := fmt.Sprintf("[user]\nname = Test\nemail = test@example.com\n[url %q]\ninsteadOf = https://%s\n", "file://"+s.origin, module)
	require.NoError(t, os.WriteFile(config, []byte(settings), 0o600))
	s.env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+config, "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file",
		"GOPROXY=off", "GOSUMDB=off", "GOFLAGS=-trimpath", "CGO_ENABLED=0") // As in a release, so that all builds share their work.

	s.run(t, dir, "git", "init", "-q", "--bare", s.origin)
	git := func(args ...string) string {
		return s.run(t, "../..", "git", append([]string{"--git-dir", s.origin, "--work-tree", "."}, args...)...)
	}
	git("add", "-A")
	git("commit", "-qm", "Release")
	git("tag", "v"+number)
	git("commit", "-qm", "Go on", "--allow-empty")
	s.tagged, s.latest = git("rev-parse", "--short=12", "HEAD^"), git("rev-parse", "--short=12", "HEAD")
	return s
}

// release runs "make release" in a new clone at a revision, after a line of shell, and returns the folder of its products.
func (s *site) release(t *testing.T, clone, revision, prelude string) string {
	clone = filepath.Join(s.dir, clone)
	s.run(t, s.dir, "sh", "-ec", prelude+`; git clone -q "$2" "$3"; git -C "$3" checkout -q "$1"; make -C "$3" release PLATFORMS="$4"`,
		"sh", revision, s.origin, clone, platform)
	dist := clone + "-dist"
	require.NoError(t, os.Rename(filepath.Join(clone, "dist"), dist))
	return dist
}

// fetching returns the environment of a go command that gets usher from the
// origin, and all else from this machine's module cache, which it leaves as it is.
func (s *site) fetching(t *testing.T) []string {
	cache := s.run(t, s.dir, "go", "env", "GOMODCACHE")
	return append(s.env[:len(s.env):len(s.env)], "GOPROXY=file://"+cache+"/cache/download", "GONOPROXY="+module,
		"GOMODCACHE="+filepath.Join(s.dir, "modules"), "GOFLAGS=-trimpath -modcacherw")
}

func (s *site) run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env = dir, s.env
	return succeed(t, cmd)
}

func succeed(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s:\n%s", cmd, out)
	return strings.TrimSpace(string(out))
}

// user is someone who is not root, with an empty home and a bare environment.
type user struct {
	home string
	env  []string
	// credential is nil if the test itself is not root.
	credential *syscall.Credential
}

func (s *site) newUser(t *testing.T) *user {
	home, err := os.MkdirTemp(s.dir, "")
	require.NoError(t, err)
	u := &user{home: home, env: []string{"HOME=" + home, "PATH=" + home + "/bin:/usr/bin:/bin:/usr/sbin:/sbin"}}
	if os.Geteuid() == 0 {
		u.credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		require.NoError(t, os.Chown(home, nobody, nobody))
	}
	require.NotEqual(t, "0", u.shell(t, "id -u"))
	return u
}

// shell runs a script in the user's home.
func (u *user) shell(t *testing.T, script string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "/bin/sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = u.home, u.env, &syscall.SysProcAttr{Credential: u.credential}
	return succeed(t, cmd)
}
