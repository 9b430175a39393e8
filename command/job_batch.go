package command

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/cli/batch"
	"github.com/usher/usher/internal/lib/terminal"
)

// batchFlags are those of `job dispatch -batch`.
type batchFlags struct {
	cmd          *cobra.Command
	path         string
	json, dryRun bool
	timeout      durationFlag
}

func addBatchFlags(cmd *cobra.Command) *batchFlags {
	f := &batchFlags{cmd: cmd, timeout: durationFlag(10 * time.Minute)}
	cmd.Flags().StringVar(&f.path, "batch", "", "Dispatch a child for each row of `FILE`")
	cmd.Flags().BoolVar(&f.json, "json", false, "With -batch, print each job's line and result as JSON")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "With -batch, check the file and send nothing. With -json too, print the jobs as they were read")
	cmd.Flags().Var(&f.timeout, "timeout", "With -batch, give up once an outage or a full queue has let no job in for this `DURATION`")
	return f
}

func (f *batchFlags) check(args []string) error {
	if !f.cmd.Flags().Changed("batch") {
		for _, name := range []string{"json", "dry-run", "timeout"} {
			if f.cmd.Flags().Changed(name) {
				return usagef("-%s needs -batch", name)
			}
		}
	} else if len(args) > 1 {
		return usagef("-batch takes no PAYLOAD-FILE: put each job's payload in a column named payload")
	}
	return exclusive(f.cmd, "dry-run", "wait")
}

func (f *batchFlags) dispatch(client *api.Client, id string, defaults api.Dispatch, token string, wait bool) error {
	file, err := f.read(client, id, defaults)
	if err != nil {
		return err
	}
	defer file.Close()
	if f.dryRun {
		return f.preview(file)
	}
	token = cmp.Or(token, strings.ToLower(rand.Text()[:16]))
	again := "run it again with -idempotency-token " + shellWord(token)
	// Now, since a process that is killed has no last words.
	note(f.cmd, "Dispatching %s. If this is cut short, %s.", terminal.Count(file.Jobs, "job"), again)

	report := newBatchReport(f.cmd, inputName(f.path), file.Jobs, f.json, wait)
	sender := batch.Sender{
		Patience: time.Duration(f.timeout), Report: report.add, Waiting: report.waiting,
		Dispatch: func(ctx context.Context, jobs []api.Dispatch) ([]api.DispatchResult, error) {
			return client.DispatchBatch(ctx, id, jobs)
		},
	}
	ctx, stop := interruptible(f.cmd)
	err = sender.Send(ctx, file.All(token))
	stop()
	err = cmp.Or(err, report.finish())
	if err == nil && report.refused == 0 {
		return waitForJobs(f.cmd, client, report.ids)
	}
	code := exitCode(exitPartly)
	if errors.Is(err, context.Canceled) {
		code = exitInterrupted
	} else if err != nil {
		printError(f.cmd.ErrOrStderr(), err.Error())
	}
	note(f.cmd, "To add the rest and double none, %s.", again)
	return code
}

// read checks the file against what the job takes.
func (f *batchFlags) read(client *api.Client, id string, defaults api.Dispatch) (*batch.File, error) {
	input, done, err := openInput(f.cmd, f.path)
	if err != nil {
		return nil, err
	}
	defer done()
	job, _, err := client.Nomad().Jobs().Info(id, reading(f.cmd.Context()))
	switch {
	case err != nil:
		return nil, err
	case job.ParameterizedJob == nil || job.Dispatched:
		return nil, advise(fmt.Errorf("job %q is not parameterized", id), "Give it a parameterized block that lists the file's columns, and run it again.")
	case value(job.Stop):
		return nil, advise(fmt.Errorf("job %q is stopped", id), "Submit it again with `usher job run`.")
	}
	parent, err := batch.NewParent(*job.ParameterizedJob, defaults)
	if err != nil {
		return nil, usagef("%v", err)
	}
	file, err := batch.Check(input, parent)
	if err != nil {
		name := inputName(f.path) + ": "
		return nil, advise(errors.New(name+strings.ReplaceAll(err.Error(), "\n", "\n"+name)), "No job was sent.")
	}
	warnEach(f.cmd, file.Notes)
	return file, nil
}

func (f *batchFlags) preview(file *batch.File) error {
	defer note(f.cmd, "%s holds %s, and has no fault. Nothing was sent.", inputName(f.path), terminal.Count(file.Jobs, "job"))
	if !f.json {
		return nil
	}
	list := newJSONList(f.cmd.OutOrStdout())
	for job, err := range file.All("") {
		if err != nil {
			return err
		}
		list.add(job)
	}
	return list.end()
}
