package compat

import (
	"io"
	"path/filepath"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/usher/usher/internal/cluster/archive"
	"github.com/usher/usher/internal/cluster/raftlog"
	"github.com/usher/usher/state"
)

var commandKinds = new(state.Command).ProtoReflect().Descriptor().Oneofs().ByName("action")

func TestFixturesHoldEveryKindOfCommandAndRow(t *testing.T) { holdEveryKind(t, fixtures(t)...) }

func holdEveryKind(t *testing.T, fixtures ...string) {
	var inLog, inSnapshot, inBackup []string
	for _, fixture := range fixtures {
		dir := unpack(t, fixture)
		raftDir := filepath.Join(dir, dataDir, "raft")
		snapshot, index := latestSnapshot(t, raftDir)
		inLog = append(inLog, commandsAfter(t, raftDir, index)...)
		inSnapshot = append(inSnapshot, snapshot...)
		inBackup = append(inBackup, kindsIn(rowsOf(t, readSnapshot(t, read(t, dir, backupFile))))...)
	}
	const advice = "add them to the story in story_test.go, and run `make fixture`"
	rows := without(names(rowKinds), []string{"checksum"})
	assert.Empty(t, without(names(commandKinds), inLog), "no fixture's log has these commands: "+advice)
	assert.Empty(t, without(rows, inSnapshot), "no fixture's snapshot has these rows: "+advice)
	assert.Empty(t, without(rows, append(inBackup, "archived", "archived_spec")), "no fixture's backup has these rows: "+advice)
}

func names(kinds protoreflect.OneofDescriptor) (list []string) {
	for i := range kinds.Fields().Len() {
		list = append(list, string(kinds.Fields().Get(i).Name()))
	}
	return list
}

// latestSnapshot returns the kinds of its rows, archived or not.
func latestSnapshot(t *testing.T, raftDir string) (kinds []string, index uint64) {
	store, err := raft.NewFileSnapshotStore(raftDir, 1, io.Discard)
	require.NoError(t, err)
	listed, err := store.List()
	require.NoError(t, err)
	require.NotEmpty(t, listed, "the data directory has no snapshot")
	meta, file, err := store.Open(listed[0].ID)
	require.NoError(t, err)
	defer file.Close()
	folder, err := archive.OpenFolder(filepath.Join(t.TempDir(), "archives"), hclog.NewNullLogger(), func(err error) { panic(err) })
	require.NoError(t, err)
	defer folder.Close()

	loaded := state.NewStore(nil)
	require.NoError(t, loaded.RestoreFrames(func(yield func(*state.Frame, error) bool) {
		for frame, err := range state.Frames(file) {
			require.NoError(t, err)
			if kinds = append(kinds, string(frame.ProtoReflect().WhichOneof(rowKinds).Name())); !yield(frame, nil) {
				return
			}
		}
	}, func(files *state.ArchiveFiles) (state.Archive, error) {
		if files == nil {
			return folder.New()
		}
		return folder.FromCopy(filepath.Join(raftDir, "snapshots", meta.ID, "archive", files.Id), files)
	}))
	kinds = append(kinds, kindsIn(rowsOf(t, loaded.View()))...)
	return kinds, meta.Index
}

// commandsAfter leaves out the entries that a snapshot has replaced, since no server reads those.
func commandsAfter(t *testing.T, raftDir string, index uint64) (kinds []string) {
	log, err := raftlog.Open(filepath.Join(raftDir, "log"))
	require.NoError(t, err)
	defer log.Close()
	last, err := log.LastIndex()
	require.NoError(t, err)
	for index++; index <= last; index++ {
		var entry raft.Log
		require.NoError(t, log.GetLog(index, &entry))
		if command := new(state.Command); entry.Type == raft.LogCommand {
			require.NoError(t, proto.Unmarshal(entry.Data, command))
			kind := command.ProtoReflect().WhichOneof(commandKinds)
			require.NotNil(t, kind, "entry %d has a command that this version does not know", index)
			kinds = append(kinds, string(kind.Name()))
		}
	}
	return kinds
}
