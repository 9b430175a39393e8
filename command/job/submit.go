package job

import (
	"strings"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/remote"
)

// submitFlags say what a command that submits a job does next.
type submitFlags struct {
	detach, wait bool
}

func addSubmitFlags(cmd *cobra.Command) *submitFlags {
	f := &submitFlags{}
	cmd.Flags().BoolVar(&f.detach, "detach", false, "Print the job's ID and return, without asking where it stands")
	cmd.Flags().BoolVar(&f.wait, "wait", false, "Wait for the job to end, and exit with its result")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error { return cmdline.Exclusive(cmd, "wait", "detach") }
	return f
}

// register submits a job, prints the server's warnings, and returns the raft index of the job's spec.
func register(cmd *cobra.Command, client *api.Client, request *nomad.JobRegisterRequest, held bool) (uint64, error) {
	var response *nomad.JobRegisterResponse
	var err error
	if held {
		response, err = client.RegisterHeld(cmd.Context(), request)
	} else {
		options := &nomad.RegisterOptions{EnforceIndex: request.EnforceIndex, ModifyIndex: request.JobModifyIndex, Submission: request.Submission}
		response, _, err = client.Nomad().Jobs().RegisterOpts(request.Job, options, remote.Writing(cmd.Context()))
	}
	if err != nil {
		return 0, err
	}
	console.WarnEach(cmd, strings.Split(response.Warnings, "\n"))
	return response.JobModifyIndex, nil
}

// submitted prints a new job's ID, alone on standard output for scripts, and then does as the flags say.
func (f *submitFlags) submitted(cmd *cobra.Command, client *api.Client, id string) error {
	console.Say(cmd, "%s", id)
	if f.wait {
		return waitForJobs(cmd, client, []string{id})
	}
	if f.detach {
		return nil
	}
	// The job is in, so failing to learn more must not look like a refusal.
	if e, err := client.Explain(cmd.Context(), id); err == nil {
		verb := "status"
		if e.Placement != nil {
			verb = "logs -f"
		} else if e.Waiting != nil {
			verb = "explain"
		}
		console.Note(cmd, "%s\nSee %s.", headline(e), console.JobCommandLine(verb, e.Namespace, id))
	}
	return nil
}

// headline is an explanation's summary, as a sentence that names the job.
func headline(e *api.Explanation) string {
	if rest, ok := strings.CutPrefix(e.Summary, "it "); ok {
		return sentence(e.ID + " " + rest)
	}
	return sentence(e.ID + ": " + e.Summary)
}

// sentence gives text a full stop.
func sentence(text string) string { return strings.TrimSuffix(text, ".") + "." }
