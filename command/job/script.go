package job

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/spf13/cobra"

	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/command/internal/fileio"
	"github.com/usher/usher/internal/cli/script"
	"github.com/usher/usher/internal/lib/terminal"
)

func NewSubmitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "submit [flags] [SCRIPT [ARG...]]",
		Short: "Queue a copy of a script, to run here with your environment",
		Long: `Prints only the job's ID, and always makes a new job. Without SCRIPT, or with "-", the script is
standard input. Its first line names its interpreter. Before its first command, #USHER lines can give
these flags, and the common #SBATCH lines are understood. The command line overrides both.

With -image, the script runs in a container, without your folder and environment.`,
		Example: `usher submit -cores 4 -time-limit 2h train.sh --epochs 20
usher submit -array 1-200%20 -out 'logs/%a.out' sweep.sh
usher submit -after "$(usher submit prepare.sh)" analyse.py`,
		Args:        cmdline.Arguments("[SCRIPT]", "[ARG...]"),
		Annotations: map[string]string{cmdline.TakesCommandLine: "true"},
	}
	a := newAdhoc(cmd, true)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if input, isFile := cmd.InOrStdin().(*os.File); len(args) == 0 && isFile && terminal.Is(input) {
			return exit.Usagef("SCRIPT is missing")
		} else if len(args) == 0 {
			args = []string{"-"}
		}
		job, err := a.scriptJob(cmd, args[0], args[1:])
		if err != nil {
			return err
		}
		return a.send(cmd, job)
	}
	return cmd
}

func (a *adhoc) scriptJob(cmd *cobra.Command, path string, args []string) (*nomad.Job, error) {
	s, err := readScript(cmd, path)
	if err != nil {
		return nil, err
	}
	f := a.shape
	if path == "-" && (f.streams.in == "-" || f.tasks.eachLine == "-") {
		return nil, exit.Usagef("standard input is the script, so it cannot be -stdin or -each-line too")
	}
	if f.image == "" {
		f.workDir = cmp.Or(f.workDir, ".")
	} else if !cmd.Flags().Changed("export") {
		f.env.export = exportNone
	}
	if err := a.check(cmd); err != nil {
		return nil, err
	}
	if f.image == "" && f.tasks.isArray() {
		f.streams.out = cmp.Or(f.streams.out, "%j_%a.out")
	} else if f.image == "" {
		f.streams.out = cmp.Or(f.streams.out, "%j.out")
	}
	if text := strings.Join(args, " "); !utf8.ValidString(text) {
		return nil, exit.Usagef("the arguments %q are not valid UTF-8, which a script's must be", text)
	}

	name := jobName(cmp.Or(f.name, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))))
	task := new(nomad.Task)
	// Naming the interpreter, as the kernel would, works where files cannot be executed.
	argv := append(literals(s.Interpreter), embed(task, "script"+scriptExtension(path), s.Text, "0755"))
	job, err := f.jobOf(task, append(argv, f.tasks.withLine(cmd, literals(args))...), name+"-"+randomSuffix())
	if err != nil {
		return nil, err
	}
	if job.Name = &name; s.ForSlurm {
		f.addSlurmVariables(job, cmp.Or(a.server.Queue, "default"))
	}
	return job, nil
}

// scriptExtension is kept since some interpreters go by it.
func scriptExtension(path string) string {
	if extension := filepath.Ext(path); len(extension) < 16 && !notInJobID.MatchString(extension) {
		return extension
	}
	return ""
}

// readScript also sets the flags that the script's lines give.
func readScript(cmd *cobra.Command, path string) (*script.Script, error) {
	data, err := fileio.Read(cmd, path)
	if err != nil {
		return nil, err
	}
	s, err := script.Parse(data)
	if err == nil && len(s.Text) > maxInlineBytes {
		err = fmt.Errorf("it is larger than the limit of %d KiB: move its data to a file", maxInlineBytes>>10)
	}
	if err == nil {
		err = applyDirectives(cmd, s)
	}
	name := fileio.Name(path) + ": "
	if err != nil {
		return nil, exit.Advise(errors.New(name+strings.ReplaceAll(err.Error(), "\n", "\n"+name)), "Nothing was submitted.")
	}
	for _, warning := range s.Warnings {
		console.Warn(cmd.ErrOrStderr(), name+warning)
	}
	return s, nil
}
