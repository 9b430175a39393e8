// Package testbinary runs usher in tests as users run it: as processes.
//
// Linking is the slow part of a build, so the test binary doubles as usher. It
// gets a second name, and under that name it does what main does. The agents
// of a test run with -race are therefore checked too.
package testbinary

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/command"
	"github.com/usher/usher/internal/leader/pluginhost"
)

// Patience bounds every wait. It allows for a machine that is very busy.
const Patience = 2 * time.Minute

var path string

// Main is the body of TestMain. With USHER_TEST_BINARY set, the tests run that
// file, a release for instance, instead of the test binary.
func Main(m *testing.M) {
	pluginhost.ServeBuiltin()
	self, err := os.Executable()
	if err == nil && filepath.Base(self) == "usher" {
		os.Exit(command.Main(os.Args[1:]))
	}
	if other := os.Getenv("USHER_TEST_BINARY"); other != "" {
		self, err = filepath.Abs(other)
	}
	if err == nil {
		path, err = install(self)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot install the usher binary:", err)
		os.Exit(1)
	}
	code := m.Run()
	if err := errors.Join(KillUnder(filepath.Dir(path)), os.RemoveAll(filepath.Dir(path))); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// install names the executable "usher" in a new directory that any user can read.
func install(executable string) (string, error) {
	dir, err := os.MkdirTemp("", "usher-bin-")
	if err == nil {
		err = os.Chmod(dir, 0o755)
	}
	if err != nil {
		return "", err
	}
	installed := filepath.Join(dir, "usher")
	if os.Link(executable, installed) == nil {
		return installed, nil
	}
	content, err := os.ReadFile(executable)
	if err != nil {
		return "", err
	}
	return installed, os.WriteFile(installed, content, 0o755)
}

// Path returns the usher executable.
func Path() string {
	if path == "" {
		panic("TestMain must call testbinary.Main")
	}
	return path
}

// Environ returns this process's environment with usher on the PATH, and
// without the settings that would point a command at a real server.
func Environ() []string {
	env := slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "USHER_") || strings.HasPrefix(v, "NOMAD_")
	})
	return append(env, "PATH="+filepath.Dir(Path())+string(os.PathListSeparator)+os.Getenv("PATH"))
}

// Result is what a command printed, and how it ended.
type Result struct {
	Stdout, Stderr string
	ExitCode       int
}

// Run runs usher to its end. A failing command does not fail the test.
func Run(t testing.TB, args ...string) Result {
	t.Helper()
	return run(t, Environ(), nil, args)
}

func run(t testing.TB, env []string, stdin io.Reader, args []string) Result {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, Path(), args...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = env, stdin, &stdout, &stderr, time.Second
	err := cmd.Run()
	require.NoError(t, ctx.Err(), "usher %q did not end:\n%s%s", args, &stdout, &stderr)
	require.NotNil(t, cmd.ProcessState, "usher %q: %v", args, err)
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Wait polls until done reports true, and fails the test if it never does.
func Wait(t testing.TB, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := 5 * time.Millisecond; !done(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s", Patience, what)
		}
		time.Sleep(pause)
	}
}
