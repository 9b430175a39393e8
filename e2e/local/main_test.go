//go:build e2e

// Package local_test tries the local allocator with real accounts, and under servers started in odd ways.
package local_test

import (
	"os"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

func TestMain(m *testing.M) { testbinary.Main(m) }

func needRoot(t *testing.T) {
	if os.Geteuid() != 0 || runtime.GOOS != "linux" {
		require.Empty(t, os.Getenv("CI"), "this test needs root on Linux")
		t.Skip("this test needs root on Linux")
	}
}
