//go:build e2e

// Package owners_test shares one server among real Unix accounts.
package owners_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/lib/account"
	"github.com/usher/usher/internal/testkit/testbinary"
)

// Every Linux has these accounts.
const alice, bob, service = "daemon", "nobody", "bin"

const tokensOn = "acl { enabled = true }\n"

// requestVariable makes the test binary send one request, so that any account can.
const requestVariable = "OWNERS_TEST_REQUEST"

func TestMain(m *testing.M) {
	if line := os.Getenv(requestVariable); line != "" {
		sendRequest(line)
		return
	}
	testbinary.Main(m)
}

func sendRequest(line string) {
	fields := strings.Fields(line)
	request, _ := http.NewRequest(fields[0], fields[1], os.Stdin)
	for _, header := range fields[2:] {
		name, value, _ := strings.Cut(header, ":")
		request.Header.Set(name, value)
	}
	request.Header.Set("X-Nomad-Token", os.Getenv("USHER_TOKEN"))
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		fmt.Println(err)
		return
	}
	defer response.Body.Close()
	fmt.Println(response.StatusCode)
	_, _ = io.Copy(os.Stdout, response.Body)
}

func needRoot(t *testing.T) {
	if os.Geteuid() != 0 || runtime.GOOS != "linux" {
		require.Empty(t, os.Getenv("CI"), "this test needs root on Linux")
		t.Skip("this test needs root on Linux")
	}
	t.Parallel()
}

func as(t *testing.T, name string, cmd *exec.Cmd) *exec.Cmd {
	found, err := account.Lookup(name)
	require.NoError(t, err)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: found.UID, Gid: found.GID}}
	return cmd
}

// serve starts a server under an account, in a folder that only that account may enter.
func serve(t *testing.T, name string, a *testbinary.Agent, hcl string) *testbinary.Agent {
	a.Configure(hcl)
	require.NoError(t, exec.Command("chown", "-R", name, a.Dir).Run())
	a.Process = testbinary.Start(t, as(t, name, testbinary.Command(a.Dir, "agent", "-config", a.ConfigFile)))
	return a
}

func start(t *testing.T, name, hcl string) *testbinary.Agent {
	needRoot(t)
	a := serve(t, name, testbinary.NewAgent(t), hcl)
	a.WaitForLeader()
	return a
}

// user is a person at a shell.
type user struct {
	t                       *testing.T
	account, token, address string
}

func userOf(t *testing.T, a *testbinary.Agent, account string) user {
	return user{t: t, account: account, address: a.Address()}
}

func (u user) command(program string, args ...string) *exec.Cmd {
	cmd := as(u.t, u.account, exec.CommandContext(u.t.Context(), program, args...))
	cmd.Dir = "/"
	cmd.Env = append(testbinary.Environ(), "USHER_ADDR="+u.address, "NOMAD_ADDR="+u.address, "USHER_TOKEN="+u.token, "HOME=/")
	return cmd
}

// try returns both of a command's streams, and whether it succeeded.
func (u user) try(input string, args ...string) (string, bool) {
	cmd := u.command(testbinary.Path(), args...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	return string(out), err == nil
}

func (u user) must(args ...string) string {
	u.t.Helper()
	var stderr bytes.Buffer
	cmd := u.command(testbinary.Path(), args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(u.t, err, "%s: usher %q: %s", u.account, args, &stderr)
	return strings.TrimSpace(string(out))
}

func (u user) refused(why string, args ...string) {
	u.t.Helper()
	out, ok := u.try("", args...)
	require.False(u.t, ok, "%s: usher %q: %s", u.account, args, out)
	require.Contains(u.t, out, why)
	if u.token == "" {
		require.NotContains(u.t, out, "Set USHER_TOKEN", "no token would help")
	}
}

func (u user) submit(jobspec string) {
	u.t.Helper()
	out, ok := u.try(jobspec, "job", "run", "-")
	require.True(u.t, ok, out)
}

// request prints the status and then the body of the answer.
func (u user) request(line, body string) *exec.Cmd {
	cmd := u.command(testbinary.Path())
	cmd.Env, cmd.Stdin = append(cmd.Env, requestVariable+"="+line), strings.NewReader(body)
	return cmd
}

func (u user) ask(method, path, body string, headers ...string) string {
	out, err := u.request(method+" "+u.address+path+" "+strings.Join(headers, " "), body).Output()
	require.NoError(u.t, err)
	return string(out)
}

func (u user) whoRuns() string { return u.must("run", "-wait", "--", "id", "-un") }

func (u user) bootstrap() user {
	u.refused("run this with sudo", "acl", "bootstrap")
	u.token = user{t: u.t, account: "root", address: u.address}.must("acl", "bootstrap")
	return u
}

// grant returns a caller with a new submit token.
func (u user) grant(flags ...string) user {
	u.token = u.must(append([]string{"acl", "token", "create", "-role", "submit"}, flags...)...)
	return u
}

func promises(t *testing.T, list string) []string {
	text, err := os.ReadFile(filepath.Join("../../internal/testkit/compat/testdata/promises", list+".txt"))
	require.NoError(t, err)
	return strings.Split(string(text), "\n")
}
