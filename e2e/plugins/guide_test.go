//go:build e2e

package plugins_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/manual"
	"github.com/usher/usher/internal/testkit/testbinary"
	"github.com/usher/usher/plugins/weights/curve"
)

// guideBlocks returns the guide's code blocks in one language, under one heading.
func guideBlocks(t *testing.T, heading, language string) string {
	var code string
	for _, block := range manual.Read(t, "guides/write-a-weight-plugin.md").Blocks {
		if block.Heading == heading && block.Language == language {
			code += block.Text
		}
	}
	require.NotEmpty(t, code, "the guide has no %s under %q", language, heading)
	return code
}

// shell runs a script in dir, where an agent gets free ports instead of the usual ones.
func shell(t *testing.T, dir, script string) string {
	checkout, err := filepath.Abs("../..")
	require.NoError(t, err)
	port, ports := testbinary.FreePort(t), filepath.Join(dir, "ports.hcl")
	require.NoError(t, os.WriteFile(ports, fmt.Appendf(nil, "ports {\n http = %d\n raft = %d\n}", port, testbinary.FreePort(t)), 0o600))
	cmd := exec.Command("bash", "-ec", strings.ReplaceAll(script, "usher agent ", "usher agent -config "+ports+" ")+"\nwait")
	cmd.Dir = dir
	cmd.Env = append(testbinary.Environ(), "TMPDIR="+dir, "USHER_SRC="+checkout, fmt.Sprint("USHER_ADDR=http://127.0.0.1:", port))
	process := testbinary.Start(t, cmd)
	// Building or installing with a cold cache may outlast the usual patience.
	require.Eventually(t, func() bool { return !process.Running() }, 4*testbinary.Patience, 50*time.Millisecond)
	require.Zero(t, process.Wait(), process.Output())
	return process.Output()
}

func requireOvertaking(t *testing.T, output string) {
	require.Regexp(t, `ok +exit with parent`, output)
	require.Regexp(t, `(?ms)^ *1 +routine .*^ *2 +hotfix .*URGENT.*^ *1 +hotfix .*^ *2 +routine .*urgent .*healthy`, output)
}

func TestGuideInGo(t *testing.T) {
	t.Parallel()
	dir := testbinary.TempDir(t)
	output := shell(t, dir, guideBlocks(t, "In Go", "sh")+guideBlocks(t, "Run it", "sh"))
	require.Regexp(t, `ok\s+usher-weight-urgent`, output)
	requireOvertaking(t, output)

	source := filepath.Join(dir, "usher-weight-urgent", "main.go")
	scaffolded, err := os.ReadFile(source)
	require.NoError(t, err)
	require.Less(t, strings.Count(string(scaffolded), "\n"), 25)
	require.Equal(t, guideBlocks(t, "In Go", "go"), regexp.MustCompile(`(?m)^//.*\n`).ReplaceAllString(string(scaffolded), ""))

	require.NoError(t, os.WriteFile(source, []byte(guideBlocks(t, "Go further", "go")), 0o600))
	output = shell(t, dir, "cd usher-weight-urgent; go doc -all weights | grep 'func Serve'; go build; usher plugin test .")
	require.Regexp(t, `urgent +0.500 +0.5 now -> 1 in 1h00m +- +urgent`, output)
}

func TestGuideInPython(t *testing.T) {
	t.Parallel()
	if err := exec.Command("python3", "-c", "import ensurepip").Run(); err != nil && os.Getenv("CI") != "true" {
		t.Skip("this needs python3 with venv")
	}
	dir := testbinary.TempDir(t)
	requireOvertaking(t, shell(t, dir, guideBlocks(t, "In Python", "sh")+guideBlocks(t, "Run it", "sh")))

	const activate = ". usher-weight-urgent/.venv/bin/activate; "
	require.NoError(t, os.WriteFile(dir+"/printed", []byte(guideBlocks(t, "In Python", "python")), 0o600))
	require.Regexp(t, `urgent +1.000`, shell(t, dir, activate+"cp printed copy; chmod +x copy; usher plugin test copy"))

	t.Run("night example", func(t *testing.T) {
		examine := func(settings, flags string) string {
			config := "queue \"default\" {\n weight \"night\" {\n weight = 1\n " + settings + "\n }\n}"
			require.NoError(t, os.WriteFile(dir+"/night.hcl", []byte(config), 0o600))
			return shell(t, dir, activate+`usher plugin test "$USHER_SRC/examples/plugins/usher-weight-night" -config night.hcl `+flags)
		}
		require.Regexp(t, `night.hcl:4: .*Did you mean "dusk"`, examine("dsuk = 1", "|| true"))

		var report struct{ Answers []struct{ Curve curve.Curve } }
		require.NoError(t, json.Unmarshal([]byte(examine("dusk = 18", "-json")), &report))
		small, large := report.Answers[0].Curve, report.Answers[1].Curve
		require.Equal(t, curve.Flat(0), small)
		dawn := large[0].X
		for hours, want := range map[float64]float64{-1: 1, 1: 0, 11: 0, 13: 1, 25: 0} {
			require.Equal(t, want, large.At(dawn+3600*hours), "%g hours after dawn", hours)
		}
	})
}
