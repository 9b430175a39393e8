package config

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/manual"
)

func TestManualShowsValidConfigs(t *testing.T) {
	samples := manual.Read(t, "reference/config.md").Code("hcl")
	require.Len(t, samples, 2)
	inFolder(t, map[string]string{"first.hcl": samples[0]})
	first, err := Load("first.hcl")
	require.NoError(t, err)
	require.Empty(t, Warnings(first.Queues[0]))
	require.Equal(t, defaultQueue, samples[1])
}
