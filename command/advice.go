package command

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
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

// advise adds to err, if there is one, a sentence that says what to do next.
func advise(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	return advisedError{err, fmt.Sprintf(format, args...)}
}

func adviceFor(cmd *cobra.Command, err error) string {
	if advised, ok := errors.AsType[advisedError](err); ok {
		return advised.advice
	}
	if _, ok := errors.AsType[usageError](err); ok {
		return seeHelp(cmd)
	}
	// A refusal that names a command or a variable has given its own advice.
	if refusal, ok := errors.AsType[*api.Error](api.Cause(err)); ok && !strings.Contains(refusal.Message, "usher ") && !strings.Contains(refusal.Message, "USHER_") {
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

func seeHelp(cmd *cobra.Command) string {
	return fmt.Sprintf("Run `%s -h` for help and examples.", cmd.CommandPath())
}

func adviceForRefusal(cmd *cobra.Command, refusal *api.Error) string {
	subject, _, _ := strings.Cut(refusal.Message, " ")
	switch status := refusal.StatusCode; {
	case status == http.StatusServiceUnavailable:
		return "Try again shortly. `usher server members` shows which servers are up."
	case status == http.StatusBadGateway:
		return "`usher plugin status` shows whether the allocator is working."
	case status >= http.StatusInternalServerError:
		return "The server's log may say more."
	case status == http.StatusTooManyRequests && strings.HasSuffix(refusal.Message, "try again"):
		return ""
	case status == http.StatusTooManyRequests:
		return "Try again once some jobs have started. `usher queue tenants` shows the limits."
	case strings.HasPrefix(refusal.Message, "Permission denied"):
		return "Set USHER_TOKEN to a token that may do this. An admin makes one with `usher acl token create`."
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return "Check USHER_ADDR and USHER_TOKEN."
	case status == http.StatusConflict && cmd.Parent().Name() == "raft":
		return "`usher server members` shows which servers are up."
	case subject == "job" && status == http.StatusNotFound:
		return "`usher job status -namespace '*'` lists the jobs of every namespace."
	case subject == "job" && status == http.StatusConflict:
		return "`usher job status JOB` shows where it stands."
	case strings.Contains(refusal.Message, "job modify index"):
		return "`usher job status JOB` shows the job as it is now, and the -check-index to give."
	case strings.Contains(refusal.Message, "cannot use the filter"):
		return `Write it like 'Field == "text"', with a field that -json shows.`
	case subject == "queue" && status == http.StatusConflict:
		return "`usher queue jobs QUEUE` lists the jobs that wait there."
	case (subject == "queue" || subject == "namespace") && status == http.StatusNotFound:
		return fmt.Sprintf("See `usher %s list`.", subject)
	}
	return seeHelp(cmd)
}
