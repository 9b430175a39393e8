//go:build e2e && linux

package kubernetes

import (
	"testing"

	"github.com/usher/usher/e2e/kubernetes/kubelet"
	"github.com/usher/usher/plugins/allocator/conformance"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.addNode(kubelet.Real, "nvidia.com/gpu=2")
	s.lead("").Crash()
	conformance.Run(t, func(t *testing.T) conformance.Engine {
		t.Parallel()
		return s.engine(gates)
	})
}
