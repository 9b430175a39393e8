package supervisor

import (
	"io"
	"os"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/local/internal/proc"
	"github.com/usher/usher/plugins/local/internal/redirector"
)

// redirect makes spec start through the redirector. What it says of a failure can be read from faults once
// it has exited. The caller closes both that and the new spec.Stdio[0].
func redirect(spec *proc.Spec, streams *allocator.Streams) (faults *os.File, err error) {
	executable, err := proc.Executable()
	if err != nil {
		return nil, err
	}
	files := redirector.Streams{
		Stdin: streams.Stdin, Stdout: streams.Stdout, Stderr: streams.Stderr, KeepStdout: streams.KeepStdout, KeepStderr: streams.KeepStderr,
	}
	spec.Argv, spec.Env = redirector.Wrap(files, spec.Path, spec.Argv, spec.Env)
	spec.Path = executable
	faults, spec.Stdio[0], err = os.Pipe()
	return faults, err
}

// readFault takes nil for a task that was not redirected.
func readFault(faults *os.File) string {
	if faults == nil {
		return ""
	}
	defer faults.Close()
	text, _ := io.ReadAll(io.LimitReader(faults, 4096))
	return string(text)
}
