//go:build e2e && linux

package kubernetes

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/e2e/kubernetes/kubelet"
	"github.com/usher/usher/internal/testkit/manual"
	"github.com/usher/usher/internal/testkit/testbinary"
)

// The guide's queue takes every node, so this runs alone.
func TestTheGuide(t *testing.T) {
	s, page := newSite(t), manual.Read(t, "guides/run-on-kubernetes.md")
	node := s.addNode(kubelet.Real, "")
	dir, port := testbinary.TempDir(t), testbinary.FreePort(t)
	require.NoError(t, os.Symlink(filepath.Join(manual.Root(t), "examples"), filepath.Join(dir, "examples")))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "usher.hcl"), []byte(page.File(t, "usher.hcl")), 0o600))
	command := func(script string) *exec.Cmd {
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir, cmd.Env = dir, append(testbinary.Environ(), "HOME="+dir, "TMPDIR="+dir, "KUBECONFIG="+plane.Kubeconfig, fmt.Sprint("USHER_ADDR=127.0.0.1:", port))
		return cmd
	}
	typeIn := func(script string) string {
		output, err := command(script).CombinedOutput()
		require.NoError(t, err, "%s\n%s", script, output)
		return string(output)
	}
	steps := page.Code("sh")
	typeIn(steps[0])
	require.NoError(t, plane.Create(t.Context(), "namespaces/usher-jobs/serviceaccounts", &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}))
	testbinary.Start(t, command(fmt.Sprintf("exec %s -port %d", strings.TrimSpace(steps[1]), port))).WaitFor("allocator ready")

	var script, shown string
	for line := range strings.Lines(page.Code("console")[0]) {
		if typed, ok := strings.CutPrefix(line, "$ "); ok {
			script += typed
		} else {
			shown += line
		}
	}
	output := typeIn(script)
	require.Contains(t, output, node)
	require.Contains(t, output, "\n"+shown)
	require.Contains(t, typeIn(steps[4]), "secret/usher-tls created")
}
