package appmaster

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

// quotation is where YARN's diagnostics go on to the ends of a task's logs, or its command lines.
var quotation = regexp.MustCompile(`Last \d+ bytes of |Dump of the process-tree`)

// ownWords returns the part of the diagnostics that a task has had no hand in, and that anyone may see.
func ownWords(diagnostics string) string {
	return quotation.Split(diagnostics, 2)[0]
}

// quotesStderr is true only of a container that got as far as usher's command, which makes that file.
func quotesStderr(diagnostics string) bool { return strings.Contains(diagnostics, "bytes of stderr") }

var kills = []struct {
	says   *regexp.Regexp
	status int32
}{
	{regexp.MustCompile(`(?i)beyond (the ')?physical'? memory limit`), protocol.ExitPhysicalMemory},
	{regexp.MustCompile(`(?i)beyond (the ')?virtual'? memory limit`), protocol.ExitVirtualMemory},
	{regexp.MustCompile(`is logging beyond`), protocol.ExitExcessLogs},
	{regexp.MustCompile(`Container killed by the ApplicationMaster`), protocol.ExitStoppedByMaster},
	{regexp.MustCompile(`Container Killed by ResourceManager`), protocol.ExitKilledByManager},
}

// killedFor returns the status that stands for why a node killed a container, or 0 if it does not say that it did.
func killedFor(words string) int32 {
	for _, kill := range kills {
		if kill.says.MatchString(words) {
			return kill.status
		}
	}
	return 0
}

// badSource matches the failures to fetch an artifact that every node would meet.
var badSource = regexp.MustCompile(`FileNotFoundException: https?://|HTTP response code: 4\d\d|changed on src filesystem`)

// noise is what YARN's diagnostics hold besides the facts: stack frames, times,
// and headings over the ends of logs.
var noise = regexp.MustCompile(`(?m)^\s+(at \S+\(.*\)|\.\.\. \d+ more)$|\[\d{4}-[\d :.-]+\]|^Last \d+ bytes of prelaunch.err :$|` +
	`Exception from container-launch\.|^Container id: .*|^Exit code: .*| ?Error file: prelaunch.err\.`)

// condense keeps each fact in YARN's diagnostics once, and of a chain of exceptions the root.
func condense(diagnostics string) string {
	const cause = "\nCaused by: "
	if i := strings.LastIndex(diagnostics, cause); i >= 0 && !quotesStderr(diagnostics) {
		diagnostics = diagnostics[i+len(cause):]
	}
	var lines []string
	for line := range strings.Lines(noise.ReplaceAllString(diagnostics, "")) {
		if line = strings.TrimSpace(line); !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return oneLine(strings.Join(lines, " "))
}

// oneLine makes text fit a status. The cause is usually at its start, and a
// task's last words at its end.
func oneLine(text string) string {
	const kept = 150
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) <= 2*kept {
		return string(line)
	}
	return string(line[:kept]) + " ... " + string(line[len(line)-kept:])
}
