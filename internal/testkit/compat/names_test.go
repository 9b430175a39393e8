package compat

import (
	"cmp"
	"go/ast"
	"regexp"
	"strings"
	"testing"
)

// commands lists commands, flags and variables from their reference page, which the commands' own tests hold to them.
func commands(t *testing.T, _ source) (lines []string) {
	var command string
	heading, term := regexp.MustCompile(`^#+ (usher .*)\n`), regexp.MustCompile("`(-[\\w-]+|[A-Z_]+)( [^`]+)?`")
	for line := range strings.Lines(read(t, root, "website/content/reference/cli.md")) {
		if match := heading.FindStringSubmatch(line); match != nil {
			command = match[1]
			lines = append(lines, command)
		} else if row, ok := strings.CutPrefix(line, "| "); ok {
			first, _, _ := strings.Cut(row, " | ")
			for _, match := range term.FindAllStringSubmatch(first, -1) {
				entry := cmp.Or(command, "variable") + " " + match[1]
				if match[2] != "" {
					entry += " VALUE"
				}
				lines = append(lines, entry)
			}
		}
	}
	return lines
}

// metaKeys lists the keys that mean something in a jobspec's meta.
func metaKeys(_ *testing.T, code source) (lines []string) {
	key := regexp.MustCompile(`^usher_\w+$`)
	for _, literal := range nodes[*ast.BasicLit](code, "internal/jobspec") {
		if key.MatchString(text(literal)) {
			lines = append(lines, text(literal))
		}
	}
	return lines
}
