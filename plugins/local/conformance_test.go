package local

import (
	"testing"

	"github.com/usher/usher/plugins/allocator/conformance"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	conformance.Run(t, func(t *testing.T) conformance.Engine {
		t.Parallel()
		return conformance.Engine{New: New, Config: listedCards}
	})
}
