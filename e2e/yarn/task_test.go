//go:build e2e

package yarn_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/allocator/conformance"
)

func output(t *testing.T, rig *conformance.Rig, allocation *allocator.Allocation) string {
	rig.Start(allocation)
	rig.Await(allocation.Id, succeeded)
	var out bytes.Buffer
	require.NoError(t, rig.Logs(&allocator.LogsRequest{AllocationId: allocation.Id, Task: "main"}, &out))
	return out.String()
}

func (c cluster) inputArrivesByteForByte(t *testing.T) {
	awkward := []string{
		"", " two  words ", `"double" 'single'`, "$(echo no) `echo no` $HOME", `back\slash\`, "line\nbreak\r\n", "{{PWD}} <LOG_DIR> <CPS>",
		"* ? ; & | > < ! #", "naïve ✓ \x1b[31m", "-n", strings.Repeat(`"'$`, 20_000),
	}
	task := shell(`printf '%s\0' "$@" "$ALL"; cat "$NOMAD_TASK_DIR/in/put"`, awkward...)
	task.Env = map[string]string{"ALL": strings.Join(awkward, "")}
	task.DispatchPayload = &nomad.DispatchPayloadConfig{File: "in/put"}
	rig := c.lead(t)
	allocation := rig.Place(task)
	for b := range 256 {
		allocation.Payload = append(allocation.Payload, byte(b))
	}
	want := strings.Join(append(awkward, task.Env["ALL"], string(allocation.Payload)), "\x00")
	require.Equal(t, want, output(t, rig, allocation))
}

func tarball(t *testing.T, name, content string) []byte {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	require.NoError(t, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))}))
	_, err := archive.Write([]byte(content))
	require.NoError(t, err)
	require.NoError(t, archive.Close())
	require.NoError(t, compressor.Close())
	return packed.Bytes()
}

func (c cluster) artifacts(t *testing.T) {
	dir := t.TempDir()
	write := func(name string, content []byte) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), content, 0o644))
	}
	code := tarball(t, "bin/run", "#!/bin/sh\ncat local/web.txt data/disk.txt checked/bin/run | head -n 3\n")
	write("code.tar.gz", code)
	write("web.txt", []byte("first\n"))
	write("disk.txt", []byte("from disk\n"))
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()

	task := func(artifacts ...*nomad.TaskArtifact) *nomad.Task {
		return &nomad.Task{Name: "main", Driver: "raw_exec", Config: map[string]any{"command": "local/bin/run"}, Artifacts: artifacts}
	}
	all := task(
		&nomad.TaskArtifact{GetterSource: new(server.URL + "/code.tar.gz")},
		&nomad.TaskArtifact{GetterSource: new(server.URL + "/web.txt")},
		&nomad.TaskArtifact{GetterSource: new("file://" + dir + "/disk.txt"), RelativeDest: new("data")},
		&nomad.TaskArtifact{
			GetterSource: new(server.URL + "/code.tar.gz"), RelativeDest: new("checked"),
			GetterOptions: map[string]string{"checksum": fmt.Sprintf("sha256:%x", sha256.Sum256(code))},
		},
	)
	rig := c.lead(t)
	require.Equal(t, "first\nfrom disk\n#!/bin/sh\n", output(t, rig, rig.Place(all)))

	// Of three more tasks on two nodes, one or other meets a node that has the old file cached.
	write("web.txt", []byte("second\n"))
	web := shell("cat local/web.txt")
	web.Artifacts = all.Artifacts[1:2]
	for range 3 {
		require.Equal(t, "second\n", output(t, rig, rig.Place(web)))
	}

	missing := rig.Place(task(&nomad.TaskArtifact{GetterSource: new(server.URL + "/missing.txt")}))
	rig.Start(missing)
	require.Regexp(t, `FileNotFoundException: \S+/missing.txt$`, rig.Await(missing.Id, failed).Message)
}
