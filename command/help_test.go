package command

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/command/internal/cmdline"
)

// typed runs a command line in this process.
func typed(t *testing.T, args ...string) (stdout, stderr string, code int) {
	var out, errs strings.Builder
	code = execute(t.Context(), args, strings.NewReader(""), &out, &errs)
	return out.String(), errs.String(), code
}

func TestEveryCommandHasHelpWithAnExample(t *testing.T) {
	for _, cmd := range allCommands() {
		t.Run(cmd.CommandPath(), func(t *testing.T) {
			help, stderr, code := typed(t, append(strings.Fields(cmd.CommandPath())[1:], "-h")...)
			require.Zero(t, code, stderr)
			before, examples, _ := strings.Cut(help, "\nExamples:\n")
			assert.Contains(t, examples, cmd.CommandPath())
			assert.NotRegexp(t, `(?m)^\s+--\w`, before, "flags are shown with one dash")
			assert.Regexp(t, `^[A-Z].*[^.]$`, cmd.Short)
			for _, flag := range cmdline.FlagEntries(cmd) {
				assert.NotRegexp(t, ` (STRING|STRINGS|STRINGARRAY|INT|UINT)$`, flag.Term, "name the value, in backticks, in the flag's usage")
			}
		})
	}
}

var (
	exampleInvocation = regexp.MustCompile(`(?m)(?:^|[|(] ?)usher ((?:'[^']*'|"[^"]*"|[^|)>&#\n'"])*)`)
	exampleWord       = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|[^\s'"])+`)
)

func TestExamplesParse(t *testing.T) {
	for _, documented := range allCommands() {
		for _, invocation := range exampleInvocation.FindAllStringSubmatch(strings.ReplaceAll(documented.Example, "\\\n", ""), -1) {
			var args []string
			for _, word := range exampleWord.FindAllString(invocation[1], -1) {
				args = append(args, strings.Trim(word, `'"`))
			}
			root := newRootCommand()
			cmd, rest, err := root.Find(cmdline.DoubleDashes(root, args))
			require.NoError(t, err, invocation[0])
			assert.False(t, cmd.HasSubCommands(), "%s names no command", invocation[0])
			assert.NoError(t, cmd.ParseFlags(rest), invocation[0])
			assert.NoError(t, cmd.ValidateArgs(cmd.Flags().Args()), invocation[0])
		}
	}
}

// quotedCommand is a command that a message tells its reader to run.
var quotedCommand = regexp.MustCompile("[`\"]usher ([a-z][^`\"\n]*)[`\"]")

func TestMessagesNameRealCommandsAndFlags(t *testing.T) {
	checked := 0
	for _, folder := range []string{"../api", "../command", "../internal", "../state", "../scheduler", "../plugins"} {
		require.NoError(t, filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
			if err != nil {
				return err
			}
			for node := range ast.Preorder(file) {
				if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
					text, _ := strconv.Unquote(literal.Value)
					for _, quoted := range quotedCommand.FindAllStringSubmatch(text, -1) {
						checked++
						assert.NoError(t, isRealCommand(strings.Fields(quoted[1])), "%s: %s", path, quoted[0])
					}
				}
			}
			return nil
		}))
	}
	assert.Greater(t, checked, 40)
	assert.Error(t, isRealCommand([]string{"queue", "lists"}))
	assert.Error(t, isRealCommand([]string{"queue", "jobs", "-wach"}))
}

func isRealCommand(words []string) error {
	cmd := newRootCommand()
	for _, word := range words {
		switch name, isFlag := strings.CutPrefix(word, "-"); {
		case word == "--" || strings.Contains(word, "%"):
			return nil
		case isFlag && name != "h" && cmd.Flag(name) == nil:
			return fmt.Errorf("%s has no flag %s", cmd.CommandPath(), word)
		case !isFlag && cmd.HasSubCommands():
			if cmd = cmdline.Subcommand(cmd, word); cmd == nil {
				return fmt.Errorf("there is no command %q", word)
			}
		}
	}
	return nil
}

func TestDoubleDashes(t *testing.T) {
	for input, want := range map[string]string{
		"job status -json x":              "job status --json x",
		"job status x --json -limit=3":    "job status x --json --limit=3",
		"job logs -f -n 5 x":              "job logs --f --n 5 x",
		"job dispatch -meta -a=b x -":     "job dispatch --meta -a=b x -",
		"job stop -- -odd":                "job stop -- -odd",
		"job -h":                          "job --help",
		"run -wait ls -l -h":              "run --wait -- ls -l -h",
		"run -name -x -count 2 -- a -- b": "run --name -x --count 2 -- a -- b",
		"-version":                        "version",
	} {
		assert.Equal(t, want, strings.Join(cmdline.DoubleDashes(newRootCommand(), strings.Fields(input)), " "))
	}
}
