package workload

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/usher/usher/plugins/allocator"
)

const stdinKey, stdoutKey, stderrKey = "usher_stdin", "usher_stdout", "usher_stderr"

var placeholder = regexp.MustCompile(`%(\d?)(.?)`)

// FileName fills in the name of a stream's file: %j is the job's ID, with "_" for each "/", %a the
// index, %4a the index with at least four digits, and %% a percent sign. Any other is an error.
func FileName(pattern, jobID string, index int) (name string, err error) {
	name = placeholder.ReplaceAllStringFunc(pattern, func(match string) string {
		switch {
		case match == "%%":
			return "%"
		case match == "%j":
			return strings.ReplaceAll(jobID, "/", "_")
		case strings.HasSuffix(match, "a"):
			width, _ := strconv.Atoi(match[1 : len(match)-1])
			return fmt.Sprintf("%0*d", width, index)
		}
		err = cmp.Or(err, fmt.Errorf("%q stands for nothing: write %%j for the job's ID, %%a for the index, or %%%% for a percent sign", match))
		return match
	})
	return name, err
}

// streams returns nil for a task whose meta names no file.
func (w *Workload) streams(meta map[string]string) *allocator.Streams {
	if meta[stdinKey]+meta[stdoutKey]+meta[stderrKey] == "" {
		return nil
	}
	index := w.index()
	name := func(key string, index int) string {
		name, _ := FileName(meta[key], w.Allocation.GetJobId(), index) // It was checked at submission.
		return name
	}
	// Emptying the file would lose what other indices write to it, or the work that a preempted task resumes.
	keeps := func(key string) bool {
		return w.Allocation.GetPreemptions() > 0 || value(w.Group.Count) > 1 && name(key, 0) == name(key, 1)
	}
	return &allocator.Streams{
		Stdin: name(stdinKey, index), Stdout: name(stdoutKey, index), Stderr: name(stderrKey, index),
		KeepStdout: keeps(stdoutKey), KeepStderr: keeps(stderrKey),
	}
}
