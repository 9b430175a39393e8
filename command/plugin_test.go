package command_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

// builtinAsFile returns an executable that serves a built-in weight.
func builtinAsFile(t *testing.T, name string) string {
	path := filepath.Join(t.TempDir(), "usher-weight-"+name)
	script := fmt.Sprintf("#!/bin/sh\nexec '%s' -serve-plugin=weight-%s\n", testbinary.Path(), name)
	require.NoError(t, os.WriteFile(path, []byte(script), 0o700))
	return path
}

func besidePlugin(t *testing.T, plugin, name, text string) string {
	path := filepath.Join(filepath.Dir(plugin), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestPluginTestPrintsCurvesForSamples(t *testing.T) {
	result := testbinary.Run(t, "plugin", "test", builtinAsFile(t, "age"))
	require.Zero(t, result.ExitCode, result)
	require.Regexp(t, `ok +exit with parent`, result.Stdout)
	require.Regexp(t, `waited-6h +0.250 +0 \(6h00m ago\) -> 1 in 18h00m`, result.Stdout)

	result = testbinary.Run(t, "plugin", "test", builtinAsFile(t, "usage"))
	require.Regexp(t, `research +1.000 +1 at 0% -> 0 at 100% .*\nreports `, result.Stdout)
}

func TestPluginTestTakesAConfigAndAJobspec(t *testing.T) {
	plugin := builtinAsFile(t, "size")
	const queue = "queue \"default\" {\n  weight \"small\" {\n    plugin = \"size\"\n    weight = 1\n    max_size = %d\n  }\n}\n"
	job := besidePlugin(t, plugin, "job.hcl", `job "report" {
  type = "batch"
  task "t" {
    driver = "raw_exec"
    config { command = "true" }
    resources {
      cpu    = 100
      memory = 150
    }
  }
}`)
	result := testbinary.Run(t, "plugin", "test", plugin, "-json", "-job", job, "-config", besidePlugin(t, plugin, "good.hcl", fmt.Sprintf(queue, 1000)))
	require.Zero(t, result.ExitCode, result)
	var report struct{ Answers json.RawMessage }
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &report))
	require.JSONEq(t, `[{"Name": "report", "Curve": [{"X": 0, "Y": 0.75}]}]`, string(report.Answers))

	result = testbinary.Run(t, "plugin", "test", plugin, "-config", besidePlugin(t, plugin, "bad.hcl", fmt.Sprintf(queue, 0)))
	require.Equal(t, 1, result.ExitCode)
	require.Regexp(t, `FAIL +config +\S*bad.hcl:5,.*Invalid max_size`, result.Stdout)
}

func TestPluginCommandsSayWhatIsWrong(t *testing.T) {
	for want, args := range map[string][]string{
		"pass -config":          {"test", builtinAsFile(t, "meta")},
		"build the plugin":      {"test", "usher-weight-absent"},
		"-weight needs -config": {"test", "x", "-weight", "age"},
		"-lang is go or python": {"new", "x", "-lang", "cobol"},
		"pass -sdk":             {"new", "x", "-sdk", t.TempDir()},
	} {
		result := testbinary.Run(t, append([]string{"plugin"}, args...)...)
		require.Equal(t, 1, result.ExitCode, args)
		require.Contains(t, result.Stdout+result.Stderr, want)
	}
}
