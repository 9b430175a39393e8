package scaffold

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/agent/config"
)

func TestFindSDK(t *testing.T) {
	root, err := filepath.Abs("../../..")
	require.NoError(t, err)
	for _, dir := range []string{"", root, root + "/sdk/python/"} {
		found, err := FindSDK(dir, "v1.2.3")
		require.NoError(t, err)
		require.Equal(t, SDK{Checkout: root}, found)
	}

	t.Chdir(t.TempDir())
	for _, dir := range []string{".", root + "/absent"} {
		_, err := FindSDK(dir, "v1.2.3")
		require.ErrorContains(t, err, "pass -sdk")
	}
	found, err := FindSDK("", "v1.2.3")
	require.NoError(t, err)
	require.Equal(t, SDK{Revision: "v1.2.3"}, found)
	_, err = FindSDK("", "")
	require.ErrorContains(t, err, "git clone")
}

func TestGoPluginResolvesItsImportsAsWritten(t *testing.T) {
	sdk, err := FindSDK("", "")
	require.NoError(t, err)
	parent := filepath.Join(t.TempDir(), `my "${odd}" folder`)
	require.NoError(t, os.Mkdir(parent, 0o700))
	p := Plugin{Name: "urgent", Language: Go, SDK: sdk, Parent: parent}
	require.NoError(t, p.Write())

	list := exec.Command("go", "list", "-deps", "-test", ".")
	list.Dir = p.Dir()
	out, err := list.CombinedOutput()
	require.NoError(t, err, "%s", out)
	required, err := os.ReadFile(p.Dir() + "/go.mod")
	require.NoError(t, err)
	require.NotRegexp(t, "raft|memdb", string(required))

	loaded, err := config.Load(p.Dir() + "/usher.hcl")
	require.NoError(t, err)
	require.Equal(t, p.Dir(), loaded.PluginDir)
	require.ErrorContains(t, p.Write(), "already exists")
}

func TestANameCannotLeaveTheFolder(t *testing.T) {
	p := Plugin{Name: "x/../../y", Language: Python, Parent: t.TempDir()}
	require.ErrorContains(t, p.Write(), "cannot name a plugin")
}
