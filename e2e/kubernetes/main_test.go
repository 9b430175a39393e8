//go:build e2e && linux

// Package kubernetes tests the Kubernetes allocator on one real control plane, under the shipped
// RBAC, with a stand-in for the kubelet: alone, and behind real usher servers.
package kubernetes

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/klog/v2"

	"github.com/usher/usher/e2e/kubernetes/controlplane"
	"github.com/usher/usher/e2e/kubernetes/kubelet"
	"github.com/usher/usher/internal/testkit/testbinary"
)

const manifests = "../../examples/kubernetes/"

var (
	plane = new(controlplane.Plane)
	nodes *kubelet.Kubelet
)

func TestMain(m *testing.M) {
	kubelet.Enter()
	klog.SetLogger(klog.Logger{})
	// The tests mostly wait.
	_ = flag.Set("test.parallel", "6")
	testbinary.Main(m)
}

// startCluster works in usher's folder, where testbinary.Main kills and deletes everything in the end.
var startCluster = sync.OnceValue(func() error {
	dir := filepath.Dir(testbinary.Path())
	if err := plane.Start(dir); err != nil {
		return err
	}
	nodes = kubelet.Start(plane, dir)
	return nil
})

// needCluster skips the test if this machine cannot run one, or fails it in CI.
func needCluster(t testing.TB) {
	t.Helper()
	var lacks error
	if os.Geteuid() != 0 {
		lacks = errors.New("the stand-in kubelet needs root")
	}
	for _, program := range controlplane.Programs {
		_, err := exec.LookPath(program)
		lacks = errors.Join(lacks, err)
	}
	if lacks != nil && os.Getenv("CI") != "true" {
		t.Skip(lacks)
	}
	require.NoError(t, lacks)
	require.NoError(t, startCluster())
}

func kubectl(t testing.TB, input string, args ...string) string {
	t.Helper()
	output, err := plane.Kubectl(input, args...)
	require.NoError(t, err)
	return output
}

func manifest(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(manifests + name)
	require.NoError(t, err)
	return string(text)
}
