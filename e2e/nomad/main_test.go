//go:build e2e

// Package nomad tests the Nomad allocator on a real agent.
package nomad

import (
	"testing"

	"github.com/usher/usher/internal/testbinary"
)

func TestMain(m *testing.M) { testbinary.Main(m) }
