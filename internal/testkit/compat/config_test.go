package compat

import (
	"fmt"
	"go/ast"
	"go/types"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/agent/config"
)

// configKeys lists the server's settings and those of the built-in plugins.
func configKeys(t *testing.T, code source) []string {
	p, word := prober{t: t, file: filepath.Join(t.TempDir(), "probe.hcl")}, regexp.MustCompile(`^[a-z][a-z0-9_]*$`)
	for _, literal := range nodes[*ast.BasicLit](code, "internal/agent/config") {
		if candidate := text(literal); word.MatchString(candidate) && !slices.Contains(p.words, candidate) {
			p.words = append(p.words, candidate)
		}
	}
	return append(p.settingsIn(nil), pluginSettings(code)...)
}

// prober finds the settings by trying every word of the config reader's source
// in every block. What the reader says of a wrong value tells which it takes.
type prober struct {
	t     *testing.T
	file  string
	words []string
}

var wanted = regexp.MustCompile(`(\w+): must be (?:a |an )?(text|true or false|list|duration|whole number|number|\w+)`)

func (p prober) settingsIn(blocks []string) (lines []string) {
	if strings.Contains(p.faults(blocks, "any_name = [[]]"), "any_name: must be") {
		return nil // The block is a map, whose keys are the user's.
	}
	for _, word := range p.words {
		path := append(slices.Clone(blocks), word)
		faults := p.faults(blocks, word+" = [[]]")
		for _, match := range wanted.FindAllStringSubmatch(faults, -1) {
			if match[1] == word {
				lines = append(lines, strings.Join(path, " > ")+": "+match[2])
			}
		}
		if header, ok := p.header(blocks, word); ok {
			path[len(blocks)] = header
			// A block that nests in its like is the same at every depth.
			if lines = append(lines, strings.Join(path, " > ")+": block"); !slices.Contains(blocks, header) {
				lines = append(lines, p.settingsIn(path)...)
			}
		}
	}
	return lines
}

// header returns how a block begins, if the word names one. No block takes two labels.
func (p prober) header(blocks []string, word string) (string, bool) {
	faults := p.faults(blocks, word+` "a" "b" {}`)
	if strings.Contains(faults, "write this block as: "+word+` "NAME"`) {
		return word + ` "name"`, true
	}
	return word, strings.Contains(faults, "write this block as: "+word+" {")
}

func (p prober) faults(blocks []string, line string) string {
	for _, header := range slices.Backward(blocks) {
		line = header + " {\n" + line + "\n}"
	}
	require.NoError(p.t, os.WriteFile(p.file, []byte(line+"\n"), 0o600))
	_, err := config.Load(p.file)
	return fmt.Sprint(err)
}

// pluginSettings goes by the tags that a plugin's block is decoded with.
func pluginSettings(code source) (lines []string) {
	for dir, field := range nodes[*ast.Field](code, "plugins") {
		tag, ok := reflect.StructTag(text(field.Tag)).Lookup("hcl")
		name, kind, _ := strings.Cut(tag, ",")
		if !ok || name == "" {
			continue
		}
		setting := "plugin " + filepath.Base(dir) + " > " + name
		if kind == "block" {
			lines = append(lines, setting+": block")
			continue
		}
		lines = append(lines, setting+": "+strings.TrimPrefix(types.ExprString(field.Type), "*"))
		if kind == "optional" {
			lines = append(lines, setting+" may be left out")
		}
	}
	return lines
}
