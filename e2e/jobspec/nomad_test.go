//go:build e2e

// Package jobspec_test holds usher's reading of jobspecs to that of Nomad's own CLI.
package jobspec_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/e2e/nomadagent"
	"github.com/usher/usher/internal/jobspec"
)

const testdata = "../../internal/jobspec/testdata/"

// nomadOutput needs no agent: with -output, Nomad only parses.
func nomadOutput(t *testing.T, path string, environ []string, flags ...string) ([]byte, error) {
	command := exec.CommandContext(t.Context(), nomadagent.Binary(t), append(append([]string{"job", "run", "-output"}, flags...), filepath.Base(path))...)
	command.Dir, command.Env = filepath.Dir(path), append([]string{"HOME=" + t.TempDir()}, environ...)
	stderr := new(strings.Builder)
	command.Stderr = stderr
	output, err := command.Output()
	if err != nil {
		t.Log(stderr)
	}
	return output, err
}

// requireSame compares the jobs as written, before either has its defaults.
func requireSame(t *testing.T, output []byte, path string, options jobspec.Options) *jobspec.File {
	theirs, err := jobspec.Parse("nomad.json", output, jobspec.Options{})
	require.NoError(t, err)
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	options.AllowFiles = true
	file, err := jobspec.Parse(path, text, options)
	require.NoError(t, err)
	encoded, err := json.Marshal(file.Job)
	require.NoError(t, err)
	ours, err := jobspec.Parse("usher.json", encoded, jobspec.Options{})
	require.NoError(t, err)
	if diff := cmp.Diff(theirs.Job, ours.Job, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("-nomad +usher:\n%s", diff)
	}
	if fromHCL, err := file.Compile(); err == nil {
		fromNomad, err := theirs.Compile()
		require.NoError(t, err)
		require.Equal(t, string(fromNomad.Spec.Source), string(fromHCL.Spec.Source), "the same file, sent by Nomad's CLI, would count as a change")
	}
	return file
}

func TestJobspecsReadAsNomadReadsThem(t *testing.T) {
	for _, pattern := range []string{testdata + "*.nomad.hcl", "../../examples/jobs/*.nomad.hcl"} {
		paths, _ := filepath.Glob(pattern)
		require.NotEmpty(t, paths)
		for _, path := range paths {
			t.Run(filepath.Base(path), func(t *testing.T) {
				output, err := nomadOutput(t, path, nil)
				require.NoError(t, err)
				requireSame(t, output, path, jobspec.Options{})
			})
		}
	}
}

func TestVariablesTakeNomadsPrecedence(t *testing.T) {
	path, varFile := testdata+"language.nomad.hcl", filepath.Join(t.TempDir(), "site.vars")
	require.NoError(t, os.WriteFile(varFile, []byte("colour = \"file\"\nzones = [\"file\"]\n"), 0o600))
	environ := []string{"NOMAD_VAR_size=7", "NOMAD_VAR_colour=env", "NOMAD_VAR_undeclared=1"}
	output, err := nomadOutput(t, path, environ, "-var-file", varFile, "-var", `zones=["flag"]`)
	require.NoError(t, err)
	requireSame(t, output, path, jobspec.Options{Environ: environ, VarFiles: []string{varFile}, Vars: map[string]string{"zones": `["flag"]`}})
}

// TestOtherJobspecs tries files of your own: USHER_JOBSPECS='/jobs/*.nomad'.
func TestOtherJobspecs(t *testing.T) {
	paths, _ := filepath.Glob(os.Getenv("USHER_JOBSPECS"))
	if len(paths) == 0 {
		t.Skip("USHER_JOBSPECS matches no file")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			output, err := nomadOutput(t, path, nil)
			if err != nil {
				t.Skip("Nomad cannot parse it")
			}
			if _, err := requireSame(t, output, path, jobspec.Options{}).Compile(); err != nil {
				t.Logf("refused: %v", err)
			}
		})
	}
}
