package pluginhost

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/leader/pluginhost/rogue"
	"github.com/usher/usher/plugins/weights"
)

func TestReloadSwapsInANewExecutableWithoutAGap(t *testing.T) {
	t.Parallel()
	h, w, plugin := startRogue(t, Options{}, rogue.Behave)
	require.NoError(t, w.Ready(t.Context()))
	require.Equal(t, "1", h.Status()[0].Version)

	plugin.Release(t, "2")
	h.Reload(filepath.Dir(plugin.Path), nil)
	for len(w.Changed()) == 0 {
		require.NoError(t, scoreOne(t, w, half).Err)
	}
	require.Equal(t, "2", h.Status()[0].Version)
	require.Equal(t, 1, plugin.Alive(t))
}

func TestReloadKeepsTheOldProcessIfTheNewOneFails(t *testing.T) {
	t.Parallel()
	h, w, plugin := startRogue(t, Options{}, rogue.Behave)
	require.NoError(t, w.Ready(t.Context()))
	plugin.Set(t, rogue.Stillborn)
	plugin.Release(t, "2")
	h.Reload(filepath.Dir(plugin.Path), nil)
	eventually(t, func(c *assert.CollectT) {
		assert.Regexp(c, "old process still serves.*no licence", h.Status()[0].LastError)
	})
	require.Equal(t, "1", h.Status()[0].Version)
	require.NoError(t, scoreOne(t, w, half).Err)
}

func TestPluginGetsItsSettingsAndACleanEnvironment(t *testing.T) {
	t.Setenv("SECRET", "leaked")
	settings := map[string]Settings{"rogue": {Env: map[string]string{"A": "1"}, Args: []string{"-x", "y"}}}
	h, w, plugin := startRogue(t, Options{Plugins: settings}, rogue.Behave)
	ask := weights.Job{Meta: map[string]string{"say": "launch"}}
	require.Equal(t, "[-x y] A=1 SECRET=", scoreOne(t, w, ask).Reason)

	h.Reload(filepath.Dir(plugin.Path), map[string]Settings{"rogue": {Env: map[string]string{"A": "2"}}})
	awaitChange(t, w)
	require.Equal(t, "[] A=2 SECRET=", scoreOne(t, w, ask).Reason)
}

func TestChecksumMustMatch(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	plugin := rogue.Install(t, dir, "rogue")
	content, err := os.ReadFile(plugin.Path)
	require.NoError(t, err)
	pinned := Settings{SHA256: fmt.Sprintf("%X", sha256.Sum256(content))}
	h := newHost(t, Options{Dir: dir, Plugins: map[string]Settings{"rogue": pinned, "age": pinned}})
	_, err = h.CheckWeight(t.Context(), "rogue", block(""))
	require.NoError(t, err)

	plugin.Release(t, "2")
	_, err = h.CheckWeight(t.Context(), "rogue", block(""))
	require.ErrorContains(t, err, "plugin block expects "+pinned.SHA256)
	_, err = h.CheckWeight(t.Context(), "age", block(""))
	require.ErrorIs(t, err, ErrNotInstalled, "a built-in must not stand in for a pinned file")
}

func TestDiscovery(t *testing.T) {
	dir := t.TempDir()
	own := rogue.Install(t, dir, "age")
	require.NoError(t, os.WriteFile(dir+"/usher-weight-plain", nil, 0o600))
	require.NoError(t, os.WriteFile(dir+"/usher-weight-age.bak", nil, 0o700))
	require.NoError(t, os.WriteFile(dir+"/usher-weight-crlf", []byte("#!/bin/sh\r\n"), 0o700))
	require.NoError(t, os.WriteFile(dir+"/usher-weight-text", []byte("print(1)\n"), 0o700))
	require.NoError(t, os.Mkdir(dir+"/usher-weight-folder", 0o700))
	h := newHost(t, Options{Dir: dir})

	installed := h.Installed()
	require.Contains(t, installed, api.InstalledPlugin{Kind: "weight", Name: "age", Path: own.Path})
	require.Contains(t, installed, api.InstalledPlugin{Kind: "weight", Name: "size"})
	require.False(t, strings.Contains(fmt.Sprint(installed), ".bak"))
	for name, advice := range map[string]string{
		"plain": "run chmod +x", "folder": "is not a file", "crlf": "CRLF", "text": "begin a script with a #! line",
		"absent": "put usher-weight-absent in " + dir,
	} {
		_, err := h.CheckWeight(t.Context(), name, block(""))
		require.ErrorContains(t, err, advice)
	}
}
