package archive_test

import (
	"bytes"
	"crypto/rand"
	"io"
	"path/filepath"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/cluster/archive"
	"github.com/usher/usher/state"
)

func TestAStreamIsTakenOnlyIfItIsWhole(t *testing.T) {
	folder, err := archive.OpenFolder(filepath.Join(t.TempDir(), "archives"), hclog.NewNullLogger(), func(err error) { t.Error(err) })
	require.NoError(t, err)
	defer folder.Close()
	db, err := folder.New()
	require.NoError(t, err)
	value := []byte(rand.Text())
	db.Write([]state.Edit{{Key: []byte("key"), Value: value}})
	path, files, err := db.Copy()
	require.NoError(t, err)
	stream, size, err := archive.Stream(path)
	require.NoError(t, err)
	defer stream.Close()
	sent, err := io.ReadAll(stream)
	require.NoError(t, err)
	require.Len(t, sent, int(size))

	received, err := folder.FromStream(bytes.NewReader(sent), files)
	require.NoError(t, err)
	contents := received.Write(nil)
	require.Equal(t, value, contents.Get([]byte("key")))
	require.Nil(t, contents.Get([]byte("ke")))

	_, err = folder.FromStream(bytes.NewReader(sent[:len(sent)-1]), files)
	require.ErrorIs(t, err, io.EOF)
	_, err = folder.FromStream(bytes.NewReader(bytes.Replace(sent, value, bytes.ToLower(value), 1)), files)
	require.ErrorContains(t, err, "checksum")
	files.Files[0].Name = "../outside"
	_, err = folder.FromStream(bytes.NewReader(sent), files)
	require.ErrorContains(t, err, "no file's name")
}
