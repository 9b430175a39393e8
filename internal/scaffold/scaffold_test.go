package scaffold

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/config"
)

func TestFindCheckout(t *testing.T) {
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	for _, dir := range []string{"", root, root + "/sdk/python/"} {
		found, err := FindCheckout(dir)
		require.NoError(t, err)
		require.Equal(t, root, found)
	}
	for _, dir := range []string{".", root + "/absent"} {
		_, err := FindCheckout(dir)
		require.ErrorContains(t, err, "pass -sdk")
	}
}

func TestGoPluginResolvesItsImportsAsWritten(t *testing.T) {
	checkout, err := FindCheckout("")
	require.NoError(t, err)
	parent := filepath.Join(t.TempDir(), `my "${odd}" folder`)
	require.NoError(t, os.Mkdir(parent, 0o700))
	p := Plugin{Name: "urgent", Language: Go, Checkout: checkout, Parent: parent}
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
