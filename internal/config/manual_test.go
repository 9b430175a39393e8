package config

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestManualShowsValidConfigs(t *testing.T) {
	page, err := os.ReadFile("../../website/content/reference/config.md")
	require.NoError(t, err)
	samples := regexp.MustCompile("(?s)```hcl\n(.*?)```").FindAllSubmatch(page, -1)
	require.Len(t, samples, 2)
	inFolder(t, map[string]string{"first.hcl": string(samples[0][1])})
	first, err := Load("first.hcl")
	require.NoError(t, err)
	require.Empty(t, Warnings(first.Queues[0]))
	require.Equal(t, defaultQueue, string(samples[1][1]))
}
