package job

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/command/internal/fileio"
	"github.com/usher/usher/command/internal/remote"
	"github.com/usher/usher/internal/cli/batch"
	"github.com/usher/usher/internal/lib/terminal"
)

// batchFlags are those of `job dispatch -batch`.
type batchFlags struct {
	cmd          *cobra.Command
	path         string
	json, dryRun bool
	timeout      cmdline.DurationFlag
}

func addBatchFlags(cmd *cobra.Command) *batchFlags {
	f := &batchFlags{cmd: cmd, timeout: cmdline.DurationFlag(10 * time.Minute)}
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
				return exit.Usagef("-%s needs -batch", name)
			}
		}
	} else if len(args) > 1 {
		return exit.Usagef("-batch takes no PAYLOAD-FILE: put each job's payload in a column named payload")
	}
	return cmdline.Exclusive(f.cmd, "dry-run", "wait")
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
	again := "run it again with -idempotency-token " + console.ShellWord(token)
	// Now, since a process that is killed has no last words.
	console.Note(f.cmd, "Dispatching %s. If this is cut short, %s.", terminal.Count(file.Jobs, "job"), again)

	name := batchName(f.cmd.Context(), client, id, token)
	report := newBatchReport(f.cmd, fileio.Name(f.path), file.Jobs, f.json, wait)
	sender := batch.Sender{
		Patience: time.Duration(f.timeout), Report: report.add, Waiting: report.waiting,
		Dispatch: func(ctx context.Context, jobs []api.Dispatch) ([]api.DispatchResult, error) {
			for i := range jobs {
				jobs[i].Batch = name
			}
			return client.DispatchBatch(ctx, id, jobs)
		},
	}
	ctx, stop := cmdline.Interruptible(f.cmd)
	err = sender.Send(ctx, file.All(token))
	stop()
	err = cmp.Or(err, report.finish())
	if err == nil && report.refused == 0 {
		if whole, err := client.Result(f.cmd.Context(), id+"/batch-"+name, 0); err == nil {
			console.Note(f.cmd, "The batch is %s, for -after and for `usher job status`, `wait` and `retry`.", whole.ID)
		}
		return waitForJobs(f.cmd, client, report.ids)
	}
	code := exit.Code(exit.Partly)
	if errors.Is(err, context.Canceled) {
		code = exit.Interrupted
	} else if err != nil {
		console.PrintError(f.cmd.ErrOrStderr(), err.Error())
	}
	console.Note(f.cmd, "To add the rest and double none, %s.", again)
	return code
}

// batchName follows from the token, so that a batch that is resumed stays one, and from the user, since
// two may choose the same token. It is empty for a server from before batches had names.
func batchName(ctx context.Context, client *api.Client, parent, token string) string {
	caller, err := client.Caller(ctx)
	if _, older := client.Outcomes(ctx, parent, false); err != nil || api.IsNotFound(older) {
		return ""
	}
	hash := sha256.Sum256([]byte(caller.User + "\x00" + token))
	return hex.EncodeToString(hash[:6])
}

// read checks the file against what the job takes.
func (f *batchFlags) read(client *api.Client, id string, defaults api.Dispatch) (*batch.File, error) {
	input, done, err := fileio.Open(f.cmd, f.path)
	if err != nil {
		return nil, err
	}
	defer done()
	job, _, err := client.Nomad().Jobs().Info(id, remote.Reading(f.cmd.Context()))
	switch {
	case err != nil:
		return nil, err
	case job.ParameterizedJob == nil || job.Dispatched:
		return nil, exit.Advise(fmt.Errorf("job %q is not parameterized", id), "Give it a parameterized block that lists the file's columns, and run it again.")
	case remote.Value(job.Stop):
		return nil, exit.Advise(fmt.Errorf("job %q is stopped", id), "Submit it again with `usher job run`.")
	}
	parent, err := batch.NewParent(*job.ParameterizedJob, defaults)
	if err != nil {
		return nil, exit.Usagef("%v", err)
	}
	file, err := batch.Check(input, parent)
	if err != nil {
		name := fileio.Name(f.path) + ": "
		return nil, exit.Advise(errors.New(name+strings.ReplaceAll(err.Error(), "\n", "\n"+name)), "No job was sent.")
	}
	console.WarnEach(f.cmd, file.Notes)
	return file, nil
}

func (f *batchFlags) preview(file *batch.File) error {
	defer console.Note(f.cmd, "%s holds %s, and has no fault. Nothing was sent.", fileio.Name(f.path), terminal.Count(file.Jobs, "job"))
	if !f.json {
		return nil
	}
	list := console.NewJSONList(f.cmd.OutOrStdout())
	for job, err := range file.All("") {
		if err != nil {
			return err
		}
		list.Add(job)
	}
	return list.End()
}
