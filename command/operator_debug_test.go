package command_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

func gunzip(t *testing.T, data []byte) []byte {
	reader, err := gzip.NewReader(bytes.NewReader(data))
	require.NoError(t, err)
	data, err = io.ReadAll(reader)
	require.NoError(t, err)
	return data
}

// unpack returns an archive's files by their paths below its folder, with the profiles unzipped.
func unpack(t *testing.T, path string) map[string]string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	files := map[string]string{}
	for archive := tar.NewReader(bytes.NewReader(gunzip(t, data))); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		require.NoError(t, err)
		data, err := io.ReadAll(archive)
		require.NoError(t, err)
		if strings.HasSuffix(header.Name, ".prof") {
			data = gunzip(t, data)
		}
		_, name, _ := strings.Cut(header.Name, "/")
		files[name] = string(data)
	}
}

func TestDebugNamesTheServersThatItMisses(t *testing.T) {
	t.Parallel()
	agents, addresses := startCluster(t, "")
	testbinary.Wait(t, "every server to be known", func() bool { return strings.Count(agents[1].MustRun("server", "members"), "alive") == 3 })
	agents[0].Kill()
	agents[2].Kill()
	file := filepath.Join(agents[1].Dir, "debug.tar.gz")
	result := testbinary.Run(t, "operator", "debug", "-address", addresses, "-duration", "1s", "-output", file)
	require.Equal(t, 2, result.ExitCode, result.Stderr)
	files := unpack(t, file)
	for _, dead := range []*testbinary.Agent{agents[0], agents[2]} {
		assert.Contains(t, result.Stderr, "no answer from "+dead.Address())
		assert.Contains(t, files["index.json"], "no answer from "+dead.Address())
	}
	folder := "servers/" + regexp.MustCompile(`from (\S+)\.\n`).FindStringSubmatch(result.Stdout)[1] + "/"
	assert.Contains(t, files[folder+"raft.json"], agents[0].RaftAddress())
	assert.Contains(t, files[folder+"cpu.prof"], "nanoseconds")
}

func TestDebugHoldsNoSecret(t *testing.T) {
	t.Parallel()
	const secret = "sesame"
	agent := testbinary.StartAgent(t, `
acl { enabled = true }
plugin "age" { env = { KEY = "sesame" } }
queue "default" {
  half_life = "7h"
  allocator "local" { task_env = { PASSWORD = "sesame" } }
  weight "age" { weight = 3 }
}`)
	token := regexp.MustCompile(`"SecretID": "(.*)"`).FindStringSubmatch(agent.MustRun("acl", "bootstrap", "-json"))[1]
	asAdmin := func(args ...string) {
		cmd := testbinary.Command(agent.Dir, args...)
		cmd.Env = append(cmd.Env, "USHER_ADDR="+agent.Address(), "USHER_TOKEN="+token)
		require.Zero(t, testbinary.Start(t, cmd).Wait())
	}
	asAdmin("run", "-wait", "-name", secret, "echo", secret)
	file := filepath.Join(agent.Dir, "debug.tar.gz")
	assert.Contains(t, agent.Run("operator", "debug", "-output", file).Stderr, "Permission denied")
	assert.NoFileExists(t, file)
	asAdmin("operator", "debug", "-duration", "1s", "-output", file)

	files := unpack(t, file)
	assert.Len(t, files, 14)
	assert.Regexp(t, `half_life += "7h"`, files["queues.hcl"])
	assert.Contains(t, files["plugins.json"], `"healthy"`)
	for name, content := range files {
		assert.NotEmpty(t, content, name)
		assert.False(t, strings.Contains(content, secret) || strings.Contains(content, token), name)
	}
}
