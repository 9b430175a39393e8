package workdir

import (
	"io/fs"
	"math/rand/v2"
	"os"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/plugins/allocator"
)

func newDir(t *testing.T) Dir {
	dir := Dir(t.TempDir())
	_, err := dir.Create()
	require.NoError(t, err)
	return dir
}

func TestClaimsBehaveAsIfEachHadItsOwnFile(t *testing.T) {
	dir, random := newDir(t), rand.New(rand.NewPCG(1, 2))
	journal, open, said := dir.Journal(), map[string]*Claim{}, map[string]string{}
	for step := range 5000 {
		id := strconv.Itoa(random.IntN(120)) // Some are the start or the end of others.
		status := &allocator.Status{Message: "step " + strconv.Itoa(step) + "\n1 {}"}
		_, claimed := said[id]
		switch action := random.IntN(100); {
		case action == 0: // Another supervisor takes over.
			abandoned, err := dir.Abandoned(func(string) bool { return false })
			require.NoError(t, err)
			require.Len(t, abandoned, len(open))
			for claim, record := range abandoned {
				require.Equal(t, said[claim.name], record.Status.Message)
				require.NoError(t, open[claim.name].file.Close())
				open[claim.name] = claim
			}
			journal = dir.Journal()
		case !claimed:
			claim, err := journal.Claim(id)
			require.NoError(t, err)
			open[id], said[id] = claim, ""
		case action < 10:
			_, err := journal.Claim(id)
			require.ErrorIs(t, err, fs.ErrExist)
		case open[id] == nil: // Its tombstone expires.
			require.NoError(t, os.Remove(dir.join(ended, id)))
			delete(said, id)
		case action < 40:
			require.NoError(t, open[id].Save(Record{Status: status}))
			said[id] = status.Message
		default:
			require.NoError(t, open[id].End(status))
			said[id] = status.Message
			delete(open, id)
		}
		record, err := dir.ReadClaim(id)
		if want, claimed := said[id]; claimed {
			require.NoError(t, err)
			require.Equal(t, want, record.Status.Message, "step %d", step)
		} else {
			require.ErrorIs(t, err, fs.ErrNotExist)
		}
	}
}

func TestAResultOutlivesTheTornWriteOfAnotherClaim(t *testing.T) {
	for cause, torn := range map[string]string{"a power failure": "\x00\x00\x00", "a write in two parts": `RUNNING"}}`} {
		dir := newDir(t)
		journal := dir.Journal()
		claim, err := journal.Claim("a")
		require.NoError(t, err)
		other, err := journal.Claim("b")
		require.NoError(t, err)
		require.NoError(t, claim.End(&allocator.Status{State: allocator.State_STATE_SUCCEEDED}))
		_, err = other.file.WriteString(torn)
		require.NoError(t, err)

		record, err := dir.ReadClaim("a")
		require.NoError(t, err)
		require.Equal(t, allocator.State_STATE_SUCCEEDED, record.Status.State, cause)
	}
}

func TestClaimsShareInodes(t *testing.T) {
	dir := newDir(t)
	journal, inodes := dir.Journal(), map[uint64]bool{}
	for i := range 640 {
		claim, err := journal.Claim(strconv.Itoa(i))
		require.NoError(t, err)
		require.NoError(t, claim.End(new(allocator.Status)))
		info, err := os.Stat(dir.join(ended, claim.name))
		require.NoError(t, err)
		inodes[info.Sys().(*syscall.Stat_t).Ino] = true
	}
	require.Len(t, inodes, 10)
}

func TestAFolderThatHasPassedOnIsNotReadAsTheFirstOwners(t *testing.T) {
	dir := newDir(t)
	require.NoError(t, os.Mkdir(dir.Alloc("first"), 0o700))
	opened, err := os.OpenRoot(dir.Alloc("first"))
	require.NoError(t, err)
	defer opened.Close()
	require.NoError(t, os.Rename(dir.Alloc("first"), dir.Alloc("second")))
	require.False(t, dir.Log("first", "main", false).stillIn(opened))
	require.True(t, dir.Log("second", "main", false).stillIn(opened))
}
