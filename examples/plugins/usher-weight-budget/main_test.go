package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/plugins/weights"
	"github.com/usher/usher/plugins/weights/curve"
)

func TestFactorFollowsTheFile(t *testing.T) {
	sample, err := os.ReadFile("budgets.hcl")
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "budgets.hcl")
	require.NoError(t, os.WriteFile(path, sample, 0o600))
	client, err := weights.Open(weights.Configurable(configure), fmt.Sprintf("file = %q", path))
	require.NoError(t, err)

	var now weights.Instant
	ask := func(tenant string) weights.Answer {
		now.Queue = now.Queue.Add(time.Minute)
		answers, err := client.ScoreTenants(t.Context(), now, []weights.Tenant{{Name: tenant}})
		require.NoError(t, err)
		require.Equal(t, time.Minute, answers[0].AskAgain)
		return answers[0]
	}
	require.Equal(t, curve.Flat(0.75), ask("research").Curve)
	require.Equal(t, "750 of 1000 left", ask("research").Reason)
	require.Equal(t, curve.Flat(0), ask("stranger").Curve)

	require.NoError(t, os.WriteFile(path, []byte(`budget "research" {`), 0o600))
	require.ErrorContains(t, ask("research").Err, "budgets.hcl:1")
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	require.ErrorContains(t, ask("research").Err, "holds no budget")
	require.NoError(t, os.WriteFile(path, []byte("\ufeffbudget \"research\" { granted = 5 }\r\n"), 0o600))
	require.Equal(t, curve.Flat(1), ask("research").Curve)
}
