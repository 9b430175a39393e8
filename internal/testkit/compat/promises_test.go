package compat

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

func TestMain(m *testing.M) { testbinary.Main(m) }

var record = flag.Bool("record", false, "add what is new to the lists of promises")

// TestPromises compares each list with what this version offers. A line holds
// all of a thing that must not change, so a change shows as a loss.
func TestPromises(t *testing.T) {
	code := parseSource(t)
	for name, list := range map[string]func(*testing.T, source) []string{
		"go": goAPI, "routes": routes, "commands": commands, "config": configKeys,
		"meta": metaKeys, "metrics": metrics, "protobuf": protocols,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			offered := list(t, code)
			require.NotEmpty(t, offered)
			lost, added, err := compare(filepath.Join("testdata/promises", name+".txt"), offered, *record)
			require.NoError(t, err)
			if len(lost) > 0 {
				t.Errorf("Users rely on these, which are gone or have changed. Put them back:\n%s", strings.Join(lost, "\n"))
			}
			if len(added) > 0 {
				t.Errorf("These are new. If they are to be kept for good, run `make promises`:\n%s", strings.Join(added, "\n"))
			}
		})
	}
}

// compare returns the lines that only the file has, and those that it lacks.
// With add, it records the latter instead, unless something was lost: half of a change is no addition.
func compare(file string, offered []string, add bool) (lost, added []string, err error) {
	text, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	offered = slices.Compact(slices.Sorted(slices.Values(offered)))
	lost, added = without(promised, offered), without(offered, promised)
	if !add || len(lost) > 0 || len(added) == 0 {
		return lost, added, nil
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return nil, nil, err
	}
	return nil, nil, os.WriteFile(file, []byte(strings.Join(offered, "\n")+"\n"), 0o644)
}

func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(line string) bool { return slices.Contains(some, line) })
}

func TestRecordingOnlyAdds(t *testing.T) {
	file := filepath.Join(t.TempDir(), "list.txt")
	for _, step := range []struct {
		offered           string
		add               bool
		lost, added, file string
	}{
		{offered: "b a", add: true, file: "a\nb\n"},
		{offered: "a b c", added: "c", file: "a\nb\n"},
		{offered: "a", lost: "b", file: "a\nb\n"},
		{offered: "a c", add: true, lost: "b", added: "c", file: "a\nb\n"},
		{offered: "a b c", add: true, file: "a\nb\nc\n"},
	} {
		lost, added, err := compare(file, strings.Fields(step.offered), step.add)
		require.NoError(t, err)
		assert.Equal(t, []string{step.lost, step.added, step.file}, []string{strings.Join(lost, " "), strings.Join(added, " "), read(t, file)})
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(content)
}
