package pluginhost

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPluginsSocketIsPrivate(t *testing.T) {
	dir := t.TempDir()
	for name, script := range map[string]string{
		"looks":   `ls -ld "$PLUGIN_UNIX_SOCKET_DIR" > "$0.folder"`,
		"network": `echo '1|1|tcp|127.0.0.1:0|grpc'; cat`,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "usher-weight-"+name), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	}
	h := newHost(t, Options{Dir: dir})
	_, err := h.CheckWeight(t.Context(), "network", block(""))
	assert.ErrorContains(t, err, "must use a Unix socket")

	_, err = h.CheckWeight(t.Context(), "looks", block(""))
	require.Error(t, err, "it is no plugin")
	listing, err := os.ReadFile(filepath.Join(dir, "usher-weight-looks.folder"))
	require.NoError(t, err)
	assert.Regexp(t, "^drwx------", string(listing))
}
