//go:build e2e

package plugins_test

import (
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

var sdk = flag.String("sdk", ".", "a checkout, such as that of a release, whose SDK the allocator is built against")

func TestAnAllocatorThatKnowsOfNoDevices(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	source, err := filepath.Abs("testdata/plain/main.go")
	require.NoError(t, err)
	output, err := exec.Command("go", "build", "-C", *sdk, "-o", filepath.Join(dir, "usher-allocator-plain"), source).CombinedOutput()
	require.NoError(t, err, "%s", output)

	a := testbinary.StartAgent(t, fmt.Sprintf("plugin_dir = %q\nqueue \"default\" {\n  allocator \"plain\" {}\n}", dir))
	submitted := a.RunWithInput(`job "train" {
  type = "batch"
  group "main" {
    task "main" {
      driver = "anything"
      resources {
        cores = 2
        device "nvidia/gpu" { count = 2 }
      }
    }
  }
}`, "job", "run", "-detach", "-")
	require.Zero(t, submitted.ExitCode, submitted.Stderr)
	a.MustRun("job", "wait", "train")
	require.Contains(t, a.MustRun("job", "status", "-json", "train"), "given 2000 MHz and 1 device blocks")
}
