package website_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/manual"
	"github.com/usher/usher/internal/testkit/testbinary"
)

// typed lists the pages whose commands are run, each with the commands that it takes for granted.
// A page is never run unless it is here, since its commands may be meant for other machines.
var typed = map[string][]string{
	"README.md": nil,
	manual.Content + "guides/getting-started.md":       nil,
	manual.Content + "guides/configure-weights.md":     nil,
	manual.Content + "guides/choose-weights.md":        nil,
	manual.Content + "guides/share-gpus.md":            nil,
	manual.Content + "guides/departments-and-teams.md": nil,
	manual.Content + "guides/run-a-cluster.md":         nil,
	manual.Content + "guides/submit-many-jobs.md":      {"usher agent -dev"},
	manual.Content + "guides/run-scripts.md":           {"usher agent -dev"},
	manual.Content + "guides/run-a-pipeline.md":        {"usher agent -dev"},
	manual.Content + "guides/move-from-slurm.md":       {"usher agent -dev"},
	manual.Content + "guides/back-up.md":               {"usher agent -dev"},
	manual.Content + "allocators/yarnsim.md":           nil,
	manual.Content + "guides/recover-from-an-outage.md": {
		`echo 'data_dir = "/var/lib/usher"' > /etc/usher/usher.hcl`, "usher agent -config /etc/usher/usher.hcl", "stop_server",
	},
}

func isShell(block manual.Block) bool { return block.Language == "sh" || block.Language == "console" }

func notRun(block manual.Block) bool { return strings.HasPrefix(block.Note, "not run: ") }

// runByAnother reports whether a block is marked "run by: FOLDER TEST", and checks that there is such a test.
func runByAnother(t *testing.T, block manual.Block) bool {
	other, marked := strings.CutPrefix(block.Note, "run by: ")
	if marked {
		folder, test, _ := strings.Cut(other, " ")
		files, _ := filepath.Glob(filepath.Join(manual.Root(t), folder, "*_test.go"))
		assert.True(t, slices.ContainsFunc(files, func(file string) bool {
			source, err := os.ReadFile(file)
			return err == nil && strings.Contains(string(source), "\nfunc "+test+"(")
		}), "%s: %s has no %s", block.Where, folder, test)
	}
	return marked
}

func TestEveryCommandOfAGuideIsRunOrSaysWhyNot(t *testing.T) {
	var here, others, never int
	for _, page := range manual.All(t) {
		_, isTyped := typed[page.Path]
		for _, block := range page.Blocks {
			switch {
			case !isShell(block) || !isTyped && !strings.Contains(page.Path, "/guides/"):
			case runByAnother(t, block):
				others++
			case notRun(block):
				never++
				t.Logf("%s is %s", block.Where, block.Note)
			case isTyped:
				here++
			default:
				t.Errorf(`%s: add the page to typed, or put "<!-- run by: FOLDER TEST -->" or "<!-- not run: REASON -->" before the block`, block.Where)
			}
		}
	}
	t.Logf("%d blocks are run here, %d by other tests, and %d not at all", here, others, never)
}

func TestTheGuides(t *testing.T) {
	for _, page := range manual.All(t) {
		given, isTyped := typed[page.Path]
		if !isTyped {
			continue
		}
		t.Run(filepath.Base(page.Path), func(t *testing.T) {
			t.Parallel()
			var steps []step
			for _, command := range given {
				steps = append(steps, step{command: command})
			}
			for _, block := range page.Blocks {
				if !notRun(block) && !runByAnother(t, block) {
					steps = append(steps, stepsOf(block)...)
				}
			}
			require.Greater(t, len(steps), len(given))
			for i, output := range typeIn(t, steps) {
				assert.Regexp(t, steps[i].pattern(), output, "%s: %s no longer prints what the page shows", steps[i].where, steps[i].command)
			}
		})
	}
}

// step is something to type, and the lines that the page shows it to print.
type step struct {
	command, where string
	shown          []string
	exact          bool
}

func stepsOf(block manual.Block) (steps []step) {
	if name := block.FileName(); name != "" && !isShell(block) {
		return []step{{command: fmt.Sprintf("cat > %s <<'END'\n%sEND", name, block.Text), where: block.Where}}
	} else if !isShell(block) {
		return nil
	}
	for line := range strings.SplitSeq(strings.ReplaceAll(block.Text, "\\\n", ""), "\n") {
		command, prompted := strings.CutPrefix(line, "$ ")
		switch {
		case line == "":
		case prompted || block.Language == "sh":
			steps = append(steps, step{command: command, where: block.Where, exact: block.Note == "exact"})
		default:
			steps[len(steps)-1].shown = append(steps[len(steps)-1].shown, line)
		}
	}
	return steps
}

// varying matches a word with a digit in it: a time, a size or an ID. It also matches the reader's account, ada.
var varying = regexp.MustCompile(`\S*\d\S*( MHz)?|\bada\b`)

// pattern matches an output that has the lines shown, in order and among any others.
func (s step) pattern() string {
	pattern := "(?m)"
	for _, line := range s.shown {
		line = regexp.QuoteMeta(strings.Join(strings.Fields(line), " "))
		if !s.exact {
			line = varying.ReplaceAllString(line, ".+")
		}
		pattern += `^ *` + strings.ReplaceAll(line, " ", " +") + ` *$(?s:.*)`
	}
	return pattern
}

// otherTerminal stands in for the one in which the reader leaves a server running, and stops it before starting the next.
const otherTerminal = `
stop_server() { if [ -n "$server" ]; then kill "$server"; wait "$server"; server=; fi; }
start_server() {
  stop_server
  rm -f server.log
  usher agent -config ports.hcl "$@" > server.log 2>&1 &
  server=$!
  until address=$(grep -os 'http://127.0.0.1:[0-9]*' server.log); do
    kill -0 "$server" || { cat server.log; exit 1; }
    sleep 0.05
  done
  export USHER_ADDR=$(echo "$address" | head -1)
  usher queue list > /dev/null
}
`

// typeIn runs the steps in one shell, in a home of its own and on free ports, and returns what each printed.
func typeIn(t *testing.T, steps []step) []string {
	const separator = "=== next step ==="
	home := testbinary.TempDir(t)
	require.NoError(t, os.CopyFS(home+"/examples", os.DirFS(filepath.Join(manual.Root(t), "examples"))))
	require.NoError(t, os.WriteFile(home+"/ports.hcl", []byte("ports {\n http = 0\n raft = 0\n}"), 0o600))

	here := strings.NewReplacer("/etc/usher", home, "/var/lib/usher", home+"/data")
	script := otherTerminal
	for _, step := range steps {
		command := here.Replace(step.command)
		if flags, serves := strings.CutPrefix(command, "usher agent "); serves {
			command = "start_server " + flags
		}
		script += fmt.Sprintf("%s\necho '%s'\n", command, separator)
	}
	cmd := exec.Command("bash", "-eo", "pipefail", "-c", script+"stop_server")
	// Until the page starts a server, commands must not find the developer's own.
	nobody := fmt.Sprint("USHER_ADDR=127.0.0.1:", testbinary.FreePort(t))
	cmd.Dir, cmd.Env = home, append(testbinary.Environ(), "HOME="+home, "TMPDIR="+home, nobody)
	shell := testbinary.Start(t, cmd)
	// A search for weights, on a busy machine, may outlast the usual patience.
	require.Eventually(t, func() bool { return !shell.Running() }, 3*testbinary.Patience, 20*time.Millisecond)
	outputs := strings.Split(shell.Output(), separator+"\n")
	last := steps[min(len(outputs), len(steps))-1]
	require.Zero(t, shell.Wait(), "%s: %s failed", last.where, last.command)
	return outputs[:len(steps)]
}
