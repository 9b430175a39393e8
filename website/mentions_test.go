package website_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/internal/testkit/manual"
	"github.com/usher/usher/internal/testkit/testbinary"
)

var (
	// mention is a command line, up to where the shell or a task's own command takes over.
	mention  = regexp.MustCompile(`(?m)(?:^|\$ |\$\(|\| |bin/)usher((?: [a-z][a-z-]*\b)+)(.*?)(?: -- | [|>#;&]|\)|$)`)
	flagName = regexp.MustCompile(` (-[a-z][a-z-]*)`)
)

// TestEveryCommandThatIsNamedExists covers what no test types: commands within sentences, and blocks that are not run.
func TestEveryCommandThatIsNamedExists(t *testing.T) {
	t.Parallel()
	helps := map[string]string{}
	help := func(words ...string) string {
		name := strings.Join(words, " ")
		if _, known := helps[name]; !known {
			helps[name] = testbinary.Run(t, append(slices.Clone(words), "-h")...).Stdout
		}
		return helps[name]
	}
	for _, page := range manual.All(t) {
		for _, text := range slices.Concat(page.Spans, page.Code("sh"), page.Code("console")) {
			for _, match := range mention.FindAllStringSubmatch(text, -1) {
				var command []string
				for _, word := range strings.Fields(match[1]) {
					if !strings.Contains(help(command...), "\nCommands:\n") {
						break // The rest are arguments.
					}
					assert.Contains(t, help(command...), "\n  "+word+" ", "%s: %s", page.Path, match[0])
					command = append(command, word)
				}
				for _, flag := range flagName.FindAllStringSubmatch(match[2], -1) {
					// The TLS flags, which every client takes, are listed once.
					listed := regexp.MustCompile(`\s` + flag[1] + `[\s,]`).MatchString(help(command...) + help("tls"))
					assert.True(t, listed || flag[1] == "-h", "%s: %s: there is no flag %s", page.Path, match[0], flag[1])
				}
			}
		}
	}
	assert.Greater(t, len(helps), 40, "commands are no longer being found")
}
