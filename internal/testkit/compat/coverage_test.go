package compat

import (
	"io"
	"path/filepath"
	"testing"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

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
		inSnapshot = append(inSnapshot, kindsIn(rowsOf(t, snapshot))...)
		inBackup = append(inBackup, kindsIn(rowsOf(t, readSnapshot(t, read(t, dir, backupFile))))...)
	}
	const advice = "add them to the story in story_test.go, and run `make fixture`"
	rows := without(names(rowKinds), []string{"checksum"})
	assert.Empty(t, without(names(commandKinds), inLog), "no fixture's log has these commands: "+advice)
	assert.Empty(t, without(rows, inSnapshot), "no fixture's snapshot has these rows: "+advice)
	assert.Empty(t, without(rows, inBackup), "no fixture's backup has these rows: "+advice)
}

func names(kinds protoreflect.OneofDescriptor) (list []string) {
	for i := range kinds.Fields().Len() {
		list = append(list, string(kinds.Fields().Get(i).Name()))
	}
	return list
}

func latestSnapshot(t *testing.T, raftDir string) (*state.View, uint64) {
	store, err := raft.NewFileSnapshotStore(raftDir, 1, io.Discard)
	require.NoError(t, err)
	listed, err := store.List()
	require.NoError(t, err)
	require.NotEmpty(t, listed, "the data directory has no snapshot")
	meta, file, err := store.Open(listed[0].ID)
	require.NoError(t, err)
	defer file.Close()
	content, err := io.ReadAll(file)
	require.NoError(t, err)
	return readSnapshot(t, string(content)), meta.Index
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
