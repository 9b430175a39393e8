package job

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/spf13/cobra"

	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/command/internal/fileio"
	"github.com/usher/usher/internal/jobspec"
	"github.com/usher/usher/internal/lib/textfile"
)

// arrayFlags say how many tasks a job has, and what tells them apart.
type arrayFlags struct {
	count, throttle int
	array           arrayFlag
	eachLine        string
	// lines are those of eachLine, once it has been read.
	lines []string
}

func (f *arrayFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.IntVar(&f.count, "count", 1, "Run `N` tasks, with $USHER_INDEX from 0")
	flags.Var(&f.array, "array", "Run a task for each of these `INDICES`, in $USHER_INDEX: 1-100,200,300-400:10. A last %N is -throttle N")
	flags.StringVar(&f.eachLine, "each-line", "", "Run a task for each line of `FILE`. The line is in $USHER_LINE, and takes the place of an argument {} or comes last")
	flags.IntVar(&f.throttle, "throttle", 0, "Let at most `N` of the tasks run at once")
}

// check also settles the count.
func (f *arrayFlags) check(cmd *cobra.Command) error {
	err := cmp.Or(cmdline.AtLeast(cmd, 1, "count", "throttle"), cmdline.NotEmpty(cmd, "each-line"),
		cmdline.Exclusive(cmd, "count", "array", "each-line"), cmdline.Exclusive(cmd, "array", "each-line"))
	if err == nil && f.eachLine != "" {
		err = f.readLines(cmd)
	}
	if f.throttle = cmp.Or(f.throttle, f.array.throttle); f.array.indices != nil {
		f.count = f.array.indices.Len()
	}
	return err
}

// readLines numbers the tasks by their lines, so that a failed index leads straight to its line.
func (f *arrayFlags) readLines(cmd *cobra.Command) error {
	data, err := fileio.Read(cmd, f.eachLine)
	if err != nil {
		return err
	}
	fault := func(err error) error { return fmt.Errorf("%s: %w", fileio.Name(f.eachLine), err) }
	text, err := textfile.Open(bytes.NewReader(data))
	if err != nil {
		return fault(err)
	}
	lines, size := textfile.NewLines(text), 0
	for lines.Next() {
		if err := lines.Check(); err != nil {
			return fault(err)
		} else if len(lines.Text) > jobspec.MaxLineBytes {
			return fault(fmt.Errorf("line %d is longer than the limit of %d KiB", lines.Number, jobspec.MaxLineBytes>>10))
		} else if strings.TrimSpace(lines.Text) == "" {
			continue
		}
		if size += len(lines.Text) + len(`\n`); size > maxInlineBytes {
			return exit.Advise(fault(fmt.Errorf("its lines come to more than the limit of %d KiB", maxInlineBytes>>10)),
				"Use -array, and have each task read its line of the file; or `usher job dispatch -batch`.")
		}
		f.lines, f.array.indices = append(f.lines, lines.Text), f.array.indices.Append(lines.Number)
	}
	switch {
	case lines.Err != nil:
		return fault(lines.Err)
	case lines.Truncated:
		return fault(errors.New("the file is cut short"))
	case f.lines == nil:
		return fault(errors.New("it has no lines, so there is nothing to run"))
	}
	return nil
}

func (f *arrayFlags) isArray() bool { return f.count > 1 || f.array.indices != nil }

func (f *arrayFlags) applyTo(group *nomad.TaskGroup) {
	group.Count = &f.count
	if f.array.indices != nil {
		group.SetMeta(jobspec.MetaArray, f.array.indices.String())
	}
	if f.throttle > 0 {
		group.SetMeta(jobspec.MetaThrottle, strconv.Itoa(f.throttle))
	}
	if f.lines != nil {
		group.Tasks[0].SetMeta(jobspec.MetaLines, strings.Join(f.lines, "\n"))
	}
}

// withLine gives the line an argument of its own. Within another, such as a shell's -c, it could be read as code.
func (f *arrayFlags) withLine(cmd *cobra.Command, args []string) []string {
	const slot, line = "{}", "${USHER_LINE}"
	if f.lines == nil {
		return args
	}
	if !slices.Contains(args, slot) {
		if slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, slot) }) {
			console.Warn(cmd.ErrOrStderr(), `{} stands for the line only as a whole argument. In a shell's command, write "$USHER_LINE".`)
		}
		return append(args, line)
	}
	for i, arg := range args {
		if arg == slot {
			args[i] = line
		}
	}
	return args
}

type arrayFlag struct {
	indices  jobspec.Indices
	throttle int
}

func (a *arrayFlag) Type() string   { return "indices" }
func (a *arrayFlag) String() string { return a.indices.String() }

func (a *arrayFlag) Set(text string) (err error) {
	list, throttle, throttled := strings.Cut(text, "%")
	if a.throttle, err = strconv.Atoi(cmp.Or(throttle, "0")); err != nil || throttled && a.throttle < 1 {
		return errors.New("after % comes the most tasks to run at once, such as 1-100%10")
	}
	a.indices, err = jobspec.ParseIndices(list)
	return err
}
