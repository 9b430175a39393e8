package exit

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
)

// advisedError is a failure together with what to do about it.
type advisedError struct {
	error
	advice string
}

func (e advisedError) Unwrap() error { return e.error }

// Advise adds to err, if there is one, a sentence that says what to do next.
func Advise(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	return advisedError{err, fmt.Sprintf(format, args...)}
}

func AdviceFor(cmd *cobra.Command, err error) string {
	if advised, ok := errors.AsType[advisedError](err); ok {
		return advised.advice
	}
	if _, ok := errors.AsType[usageError](err); ok {
		return fmt.Sprintf("Run `%s -h` for help and examples.", cmd.CommandPath())
	}
	if refusal, ok := errors.AsType[*api.Error](api.Cause(err)); ok {
		return adviceForRefusal(cmd, refusal)
	}
	for _, fault := range fileFaults {
		if errors.Is(err, fault.kind) {
			return fault.advice
		}
	}
	return ""
}

var fileFaults = []struct {
	kind   error
	advice string
}{
	{fs.ErrNotExist, "Check the path. A relative one starts from the current folder."},
	{fs.ErrPermission, "Change who may use it, choose another path, or run usher as its owner."},
	{syscall.EISDIR, "Name a file, not a folder."},
	{syscall.ENOTDIR, "A part of the path is a file: choose another path."},
	{syscall.EROFS, "Choose a path on a disk that can be written to."},
	{syscall.ENOSPC, "Make room on the disk, and try again."},
}

// ownRemedies mark the denials that say what to do. To advise a token as well would mislead: tokens may be off.
var ownRemedies = []string{"ask them", "ask an admin", "choose another", "turn tokens on", "with sudo"}

// adviceForRefusal adds only what the server cannot know. Its refusals say what to do, in words that suit any client.
func adviceForRefusal(cmd *cobra.Command, refusal *api.Error) string {
	says := func(words string) bool { return strings.Contains(refusal.Message, words) }
	switch status := refusal.StatusCode; {
	case status == http.StatusServiceUnavailable && says("may or may not have been applied"):
		return "Check whether it took effect before you repeat it. `usher server members` shows which servers are up."
	case says(`"usher `) || says("USHER_"):
		return ""
	case status == http.StatusServiceUnavailable:
		return "Try again shortly. `usher server members` shows which servers are up."
	case status == http.StatusBadGateway || status == http.StatusGatewayTimeout:
		return "Check USHER_ADDR, and any proxy on the way."
	case status >= http.StatusInternalServerError:
		return "The server's log may say more."
	case says("max_queued"):
		return "`usher queue tenants` shows the limits."
	case strings.HasPrefix(refusal.Message, "Permission denied") && slices.ContainsFunc(ownRemedies, says):
		return ""
	case strings.HasPrefix(refusal.Message, "Permission denied"):
		return "Set USHER_TOKEN to a token that may do this. An admin makes one with `usher acl token create`."
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return "Check USHER_ADDR and USHER_TOKEN."
	case status == http.StatusConflict && cmd.Parent().Name() == "raft":
		return "`usher server members` shows which servers are up."
	case status == http.StatusNotFound && says("not found in namespace"):
		return "`usher job status -namespace '*'` lists the jobs of every namespace."
	case cmd.Name() == "dispatch" && (says("meta key") || says("requires a payload") || says("takes no payload")):
		return "Give what its parameterized block asks for, with -meta KEY=VALUE and a PAYLOAD-FILE. `usher job status -json JOB` shows the block."
	case says("job modify index"):
		return "`usher job status JOB` shows the job as it is now, and the -check-index to give."
	case says("cannot use the filter"):
		return `Write it like 'Field == "text"', with a field that -json shows.`
	case status == http.StatusConflict && strings.HasPrefix(refusal.Message, "queue "):
		return "`usher queue jobs QUEUE` lists the jobs that wait there."
	}
	return ""
}
