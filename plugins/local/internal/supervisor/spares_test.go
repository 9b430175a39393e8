package supervisor

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func testSpares(t *testing.T) (s *spares, folder string) {
	dir := t.TempDir()
	s, err := newSpares(filepath.Join(dir, "spares"))
	require.NoError(t, err)
	return s, filepath.Join(dir, "folder")
}

func TestAChangeIsSeenInFoldersThatAreNoLongerListed(t *testing.T) {
	for _, mess := range []string{
		"touch x", "touch main/x", "touch main/secrets/x", "mkdir alloc/data/x", "rmdir alloc/tmp", "chmod 755 main/local",
		"mv main/tmp main/other", "rmdir main/tmp; ln -s local main/tmp",
		"touch -r main/local ../time; touch main/local/x; touch -r ../time main/local",
	} {
		t.Run(mess, func(t *testing.T) {
			t.Parallel()
			s, folder := testSpares(t)
			whole := layout([]string{"main"})
			require.NoError(t, whole.create(folder, nil))
			const inner = 7
			require.Eventually(t, func() bool {
				return s.keep(whole, self, folder) && s.take(whole, self, folder) && len(s.counted) >= inner
			}, time.Minute, 10*time.Millisecond)

			task := exec.Command("sh", "-ec", mess)
			task.Dir = folder
			require.NoError(t, task.Run())
			require.False(t, s.keep(whole, self, folder))
		})
	}
}

func TestASpareGoesOnlyToItsOwnerAndLayout(t *testing.T) {
	s, folder := testSpares(t)
	whole := layout([]string{"main"})
	require.NoError(t, whole.create(folder, nil))
	require.True(t, s.keep(whole, self, folder))
	require.False(t, s.take(layout([]string{"other"}), self, folder))
	require.False(t, s.take(whole, owner{self.uid + 1, self.gid}, folder))
	require.True(t, s.take(layout([]string{"main"}), self, folder))
}

func TestSparesThatNobodyTakesMakeWayForNewOnes(t *testing.T) {
	s, folder := testSpares(t)
	numbered := func(i int) tree { return tree{strconv.Itoa(i): nil} }
	for i := range maxSpares + 1 {
		require.NoError(t, numbered(i).create(folder, nil))
		require.True(t, s.keep(numbered(i), self, folder))
	}
	left, err := os.ReadDir(s.dir)
	require.NoError(t, err)
	require.Len(t, left, maxSpares)
	require.False(t, s.take(numbered(0), self, folder))
	require.True(t, s.take(numbered(maxSpares), self, folder))
}
