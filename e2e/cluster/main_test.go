//go:build e2e

// Package cluster runs three real servers under faults, and checks the
// promises of the manual's page on guarantees.
package cluster

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

const sandboxed = "CLUSTER_TEST_SANDBOXED"

func TestMain(m *testing.M) {
	if self, err := os.Executable(); err == nil && filepath.Base(self) != "usher" && os.Getenv(sandboxed) == "" {
		enterSandbox(self)
	}
	testbinary.Main(m)
}

// enterSandbox runs the tests again in network and mount namespaces of their
// own, so that their addresses, firewalls and disks exist nowhere else and
// vanish with them. It returns only if this machine cannot do that.
func enterSandbox(self string) {
	const setUp = "ip link set lo up && mount -t tmpfs sandbox /run && nft list ruleset"
	args := []string{"unshare", "--net", "--mount"}
	if os.Geteuid() != 0 {
		args = append(args, "--map-root-user")
	}
	trial := exec.Command(args[0], append(args[1:], "sh", "-c", setUp)...)
	if trial.Run() == nil {
		args = append(append(args, "sh", "-c", setUp+` && exec "$@"`, "sh", self), os.Args[1:]...)
		_ = syscall.Exec(trial.Path, args, append(os.Environ(), sandboxed+"=true"))
	}
}

func needSandbox(t testing.TB) {
	if os.Getenv(sandboxed) != "" {
		return
	}
	const need = "this needs Linux with iproute2, nftables and the right to make namespaces"
	if os.Getenv("CI") == "true" {
		t.Fatal(need)
	}
	t.Skip(need)
}

// system runs a command that sets the sandbox up. No argument has a space.
func system(t testing.TB, line string) {
	t.Helper()
	words := strings.Fields(line)
	output, err := exec.Command(words[0], words[1:]...).CombinedOutput()
	require.NoError(t, err, "%s: %s", line, output)
}
