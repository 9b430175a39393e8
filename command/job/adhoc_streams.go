package job

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/spf13/cobra"

	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/command/internal/fileio"
	"github.com/usher/usher/internal/jobspec"
)

// maxInlineBytes bounds a script, a piped input or a file of lines, each of which travels in the job.
const maxInlineBytes = 400 << 10

// streamFlags connect a task's standard streams to files.
type streamFlags struct {
	out, err, in string
	// piped is the caller's own input, once it has been read.
	piped []byte
}

func (f *streamFlags) add(cmd *cobra.Command, outDefault string) {
	flags := cmd.Flags()
	flags.StringVar(&f.out, "out", "", "Write the output to `FILE`, where %j is the job's ID and %a the index. With -, usher keeps it as a log (default "+outDefault+")")
	flags.StringVar(&f.err, "err", "", "Write standard error to `FILE`, or with - to the log (default: as -out)")
	flags.StringVar(&f.in, "stdin", "", "Have the task read `FILE` when it starts, or with - a copy of your own standard input")
}

func (f *streamFlags) check(cmd *cobra.Command) (err error) {
	if err := cmdline.NotEmpty(cmd, "out", "err", "stdin"); err != nil {
		return err
	}
	for _, flag := range [][2]string{{"out", f.out}, {"err", f.err}, {"stdin", f.in}} {
		if _, err := jobspec.FileName(flag[1], "", 0); err != nil {
			return exit.Usagef("-%s cannot be %q: %v", flag[0], flag[1], err)
		}
	}
	if f.in != "-" {
		return nil
	}
	if f.piped, err = fileio.Read(cmd, "-"); err == nil && (len(f.piped) > maxInlineBytes || !utf8.Valid(f.piped)) {
		return exit.Advise(fmt.Errorf("a piped input must be UTF-8 text of at most %d KiB", maxInlineBytes>>10), "Save it, and give -stdin FILE.")
	}
	return err
}

// toLog reports whether usher keeps all that the task prints.
func (f *streamFlags) toLog() bool { return cmp.Or(f.out, "-") == "-" && cmp.Or(f.err, "-") == "-" }

// applyTo takes relative names to start from dir.
func (f *streamFlags) applyTo(task *nomad.Task, dir string) error {
	for key, pattern := range map[string]string{jobspec.MetaStdout: f.out, jobspec.MetaStderr: cmp.Or(f.err, f.out), jobspec.MetaStdin: f.in} {
		if pattern == "" || pattern == "-" {
			continue
		}
		isFolder := strings.HasSuffix(pattern, "/")
		if !filepath.IsAbs(pattern) {
			pattern = strings.ReplaceAll(dir, "%", "%%") + "/" + pattern
		}
		name, _ := jobspec.FileName(pattern, "", 0)
		if info, err := os.Stat(name); isFolder || err == nil && info.IsDir() && !strings.Contains(pattern, "%j") {
			return exit.Usagef("%s is a folder: name a file in it, such as %%j.out", name)
		} else if !utf8.ValidString(pattern) {
			return exit.Usagef("the name %q is not valid UTF-8, which that of a stream's file must be", name)
		}
		task.SetMeta(key, pattern)
	}
	if len(f.piped) > 0 {
		task.SetMeta(jobspec.MetaStdin, embed(task, "stdin", string(f.piped), "0600"))
	}
	return nil
}

// embed has the allocator write text to a file exactly as it is, and returns a reference to that file.
func embed(task *nomad.Task, name, text, perms string) string {
	left := "{{"
	if strings.Contains(text, left) {
		left = "{{" + randomSuffix()
	}
	task.Templates = append(task.Templates, &nomad.Template{
		DestPath: new("local/" + name), EmbeddedTmpl: &text, LeftDelim: &left, Perms: &perms, ChangeMode: new("noop"),
	})
	return "${NOMAD_TASK_DIR}/" + name
}
