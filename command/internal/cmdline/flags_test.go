package cmdline

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMegabytes(t *testing.T) {
	for text, want := range map[string]MegabytesFlag{"300": 300, "512m": 512, "4G": 4096, "1.5 GiB": 1536, "1TB": 1 << 20} {
		var got MegabytesFlag
		require.NoError(t, got.Set(text), text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"", "0", "-1", "G", "4K", "4B", "1,5G", "NaN", "1e99"} {
		assert.Error(t, new(MegabytesFlag).Set(text), text)
	}
}
