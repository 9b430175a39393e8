package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// moduleWith returns a package in the folder "linked/deep" of a module that has these files.
func moduleWith(t *testing.T, files map[string]string) linkedPackage {
	dir := t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "linked/deep"), 0o755))
	for name, content := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	}
	return linkedPackage{Dir: filepath.Join(dir, "linked/deep"), Module: &linkedModule{Path: "example.com/m", Version: "v1.0.0", Dir: dir}}
}

func TestNoticesHoldTheTermsOfWhatIsLinked(t *testing.T) {
	theirs := moduleWith(t, map[string]string{
		"Licence.md": "at the root", "NOTICE.txt": "a notice", "linked/COPYING": "of borrowed code",
		"unlinked/LICENSE": "unwanted", "license.go": "unwanted",
	})
	ours := moduleWith(t, map[string]string{"LICENSE": "unwanted", "linked/deep/fonts/LICENSE": "of a font"})
	ours.Module.Main, ours.EmbedFiles = true, []string{"fonts/serif.woff"}

	text, err := notices([]linkedPackage{theirs, ours})
	require.NoError(t, err)
	for _, want := range []string{"example.com/m v1.0.0: linked/COPYING", "at the root", "a notice", "of borrowed code", "of a font"} {
		assert.Contains(t, string(text), want)
	}
	assert.NotContains(t, string(text), "unwanted")
}

func TestAModuleWithNoLicenceFailsTheBuild(t *testing.T) {
	for name, files := range map[string]map[string]string{
		"nothing":             nil,
		"an empty one":        {"LICENSE": "\n"},
		"only a notice":       {"NOTICE": "thanks"},
		"only someone else's": {"linked/LICENSE": "of borrowed code"},
	} {
		_, err := notices([]linkedPackage{moduleWith(t, files)})
		assert.ErrorContains(t, err, "example.com/m v1.0.0 has no licence", name)
	}
}
