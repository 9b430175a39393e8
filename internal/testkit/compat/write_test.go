package compat

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

var fixtureName = flag.String("fixture", "", "keep the fixture that this version writes, under this name")

// TestWriteFixture runs even when it keeps nothing, so that the story still works on the day that it is needed.
func TestWriteFixture(t *testing.T) {
	t.Parallel()
	kept := filepath.Join(fixtureDir, *fixtureName+".zip")
	require.NoFileExists(t, kept, "a fixture is never replaced: choose another name")

	draft := filepath.Join(t.TempDir(), "fixture.zip")
	writeFixture(t, draft)
	holdEveryKind(t, draft)
	opensWhole(t, draft)
	if *fixtureName != "" && !t.Failed() {
		require.NoError(t, os.MkdirAll(fixtureDir, 0o755))
		require.NoError(t, os.WriteFile(kept, []byte(read(t, draft)), 0o644))
	}
}

func writeFixture(t *testing.T, path string) {
	s, dir := newStory(t), t.TempDir()
	backup := filepath.Join(dir, backupFile)

	// The first chapter is read from raft's snapshot and its archive, and the second from the log.
	s.chapter("first")
	s.MustRun("operator", "snapshot", "save", s.file("first.snap"))
	s.MustRun("operator", "snapshot", "restore", s.file("first.snap")) // This archives all that can be.
	s.takeSnapshot()
	s.chapter("second")
	running := s.leaveWork()

	answers := s.answers("first", "second")
	s.MustRun("operator", "snapshot", "save", backup)
	require.Zero(t, s.Stop())
	s.endTheTask(running)

	recorded, err := json.MarshalIndent(facts{s.secret, rowsOf(t, readSnapshot(t, read(t, backup))), answers}, "", " ")
	require.NoError(t, err)
	require.NoError(t, errors.Join(
		os.WriteFile(filepath.Join(dir, factsFile), recorded, 0o600),
		os.Rename(s.ConfigFile, filepath.Join(dir, configFile)),
		os.Rename(s.DataDir, filepath.Join(dir, dataDir)),
	))
	file, err := os.Create(path)
	require.NoError(t, err)
	archive := zip.NewWriter(file)
	require.NoError(t, errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close(), file.Close()))
}

// takeSnapshot restarts the server twice, since only its config can make it take one.
func (s story) takeSnapshot() {
	usual := read(s.t, s.ConfigFile)
	eager := strings.Replace(usual, "server {", "server {\nsnapshot_interval = \"10ms\"\nsnapshot_threshold = 1", 1)
	require.NoError(s.t, os.WriteFile(s.ConfigFile, []byte(eager), 0o600))
	s.Restart()
	s.MustRun("namespace", "apply", "between")
	testbinary.Wait(s.t, "a snapshot with an archive", func() bool {
		copies, _ := filepath.Glob(s.DataDir + "/raft/snapshots/*[0-9]/archive")
		return len(copies) > 0
	})
	require.NoError(s.t, os.WriteFile(s.ConfigFile, []byte(usual), 0o600))
	s.Restart()
}

// answers asks what does not change with time, nor with the work that leaveWork leaves.
func (s story) answers(namespaces ...string) map[string]any {
	paths := []string{"/v1/namespaces", "/v1/acl/tokens"}
	for _, namespace := range namespaces {
		in := "?namespace=" + namespace
		paths = append(paths, "/v1/queue/history"+in)
		for _, job := range s.list("/v1/jobs" + in) {
			path := "/v1/job/" + url.PathEscape(job["ID"].(string))
			paths = append(paths, path+in, path+"/result"+in)
		}
		for _, allocation := range s.list("/v1/allocations" + in) {
			for task := range allocation["TaskStates"].(map[string]any) {
				logs := fmt.Sprintf("/v1/client/fs/logs/%s%s&task=%s&plain=true&type=", allocation["ID"], in, task)
				paths = append(paths, logs+"stdout", logs+"stderr")
			}
		}
	}
	answers := map[string]any{}
	for _, path := range paths {
		answers[path] = s.get(path)
	}
	return answers
}

// endTheTask leaves no claim open, since one would name a process ID, which on another day is a stranger's.
func (s story) endTheTask(allocation string) {
	require.NoError(s.t, os.WriteFile(s.file("gate"), nil, 0o600))
	testbinary.Wait(s.t, "the task's claim to end", func() bool {
		ended, _ := filepath.Glob(s.DataDir + "/tasks/*/*/ended/" + allocation)
		return len(ended) == 1
	})
	// The supervisor would wait for a leader to take the result.
	require.NoError(s.t, testbinary.KillUnder(s.DataDir))
	require.NoError(s.t, filepath.WalkDir(s.DataDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type() == fs.ModeSocket {
			err = os.Remove(path)
		}
		return err
	}))
}
