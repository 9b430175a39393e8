package website_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/manual"
	"github.com/usher/usher/internal/testkit/testbinary"
)

const (
	inQueue = "queue \"default\" {\n%s}\n"
	inTask  = "job \"j\" {\ntype = \"batch\"\ntask \"t\" {\ndriver = \"raw_exec\"\nconfig { command = \"true\" }\n%s}\n}\n"
)

// checks says, by the type of a sample's first block, what surrounds it in a file and which command checks that. Any other is a config.
var checks = map[string]struct{ frame, command string }{
	"job":       {"%s", "job"},
	"variable":  {"%s", "job"},
	"artifact":  {inTask, "job"},
	"allocator": {inQueue, "config"},
	"weight":    {inQueue, "config"},
	"tenant":    {inQueue, "config"},
}

// elsewhere matches the faults that say only that this is not the reader's machine, and the advice that follows them.
var elsewhere = regexp.MustCompile(`no such file or directory|^Check the path`)

func TestEveryHCLBlockIsValid(t *testing.T) {
	for _, page := range manual.All(t) {
		for _, block := range page.Blocks {
			if block.Language == "hcl" {
				t.Run(block.Where, func(t *testing.T) {
					t.Parallel()
					validate(t, block)
				})
			}
		}
	}
}

func validate(t *testing.T, block manual.Block) {
	parsed, diagnostics := hclsyntax.ParseConfig([]byte(block.Text), block.Where, hcl.InitialPos)
	require.Empty(t, diagnostics)
	if runByAnother(t, block) {
		return // It is for another program.
	}
	text, command := block.Text, "config"
	if inner := parsed.Body.(*hclsyntax.Body).Blocks; len(inner) > 0 {
		if check, ok := checks[inner[0].Type]; ok {
			text, command = fmt.Sprintf(check.frame, text), check.command
		}
	}
	dir := testbinary.TempDir(t)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "sample.hcl"), []byte(text), 0o600))
	if output, err := testbinary.Command(dir, command, "validate", "sample.hcl").CombinedOutput(); err != nil {
		_, faults, found := strings.Cut(string(output), "Error: ")
		require.True(t, found, "%v: %s", err, output)
		for fault := range strings.Lines(faults) {
			assert.Regexp(t, elsewhere, fault)
		}
		t.Log(faults)
	}
}
