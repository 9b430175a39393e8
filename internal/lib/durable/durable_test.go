package durable

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// The null device takes any write, and cannot be synced.
func TestContentThatIsNotSyncedReplacesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, Replace(path, []byte("old")))
	require.NoError(t, os.Symlink(os.DevNull, path+".new"))
	require.ErrorContains(t, Replace(path, []byte("new")), "sync")
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, "old", string(content))
}
