package operator

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/command/internal/fileio"
	"github.com/usher/usher/command/internal/remote"
	"github.com/usher/usher/internal/cluster"
	"github.com/usher/usher/internal/lib/terminal"
)

const wholeSnapshot = "Give a whole file, as `usher operator snapshot save` wrote it."

func newSnapshotSaveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "save FILE",
		Short:   "Write the cluster's state to a file",
		Long:    "The file holds jobs' specs and payloads, so only you can read it. An older FILE is replaced only by a complete one.",
		Example: "usher operator snapshot save backup.snap",
		Args:    cmdline.Arguments("FILE"),
	}
	stale := addStaleFlag(cmd)
	cmd.RunE = remote.AddFlags(cmd).RunE(func(client *api.Client, args []string) error {
		ctx, stop := cmdline.Interruptible(cmd)
		defer stop()
		// Nomad's client checks the digest as it reads.
		snapshot, err := client.Nomad().Operator().Snapshot((&nomad.QueryOptions{AllowStale: *stale}).WithContext(ctx))
		if err != nil {
			return err
		}
		defer snapshot.Close()
		size, err := fileio.SaveWhole(args[0], func(file io.Writer) error {
			_, err := io.Copy(file, snapshot)
			return err
		})
		if err != nil {
			return err
		}
		console.Say(cmd, "Saved %s (%s).", args[0], terminal.Count(size, "byte"))
		return nil
	})
	return cmd
}

func newSnapshotRestoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Replace the cluster's state with a file's",
		Long: `Every job, queue and namespace becomes what it was when the file was saved. A damaged file changes nothing.
A queue with unfinished jobs comes back paused if the file is older than its claim_retention, since they could run twice.`,
		Example: "usher operator snapshot restore backup.snap",
		Args:    cmdline.Arguments("FILE"),
	}
	cmd.RunE = remote.AddFlags(cmd).RunE(func(client *api.Client, args []string) error {
		file, err := openSnapshot(args[0])
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = client.Nomad().Operator().SnapshotRestore(file, nil)
		if refusal, ok := errors.AsType[*api.Error](api.Cause(err)); ok && refusal.StatusCode == http.StatusBadRequest {
			return exit.Advise(err, wholeSnapshot)
		} else if err != nil {
			return err
		}
		console.Say(cmd, "Restored %s.", args[0])
		printPaused(cmd, client)
		return nil
	})
	return cmd
}

func printPaused(cmd *cobra.Command, client *api.Client) {
	queues, err := client.Queues(cmd.Context())
	if err != nil { // As when another cluster's tokens have replaced the caller's.
		console.Say(cmd, "An old backup's queues come back paused. See `usher queue list`, with a token of the cluster that was saved.")
	}
	for _, queue := range queues {
		if queue.Paused {
			console.Say(cmd, "Queue %s is paused. Stop any of its jobs that have run since the backup, and then run `usher queue resume %[1]s`.", queue.Name)
		}
	}
}

func openSnapshot(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a folder: give a file that `usher operator snapshot save` wrote", path)
	}
	return os.Open(path)
}

func newSnapshotInspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "inspect FILE",
		Short:   "Check a snapshot and say what it holds",
		Long:    "It needs no server, and reads the file just as a restore would.",
		Example: "usher operator snapshot inspect backup.snap",
		Args:    cmdline.Arguments("FILE"),
	}
	asJSON := console.AddJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		file, err := openSnapshot(args[0])
		if err != nil {
			return err
		}
		defer file.Close()
		s, err := cluster.Summarize(file)
		if err != nil {
			return exit.Advise(fmt.Errorf("%s: %w", args[0], err), wholeSnapshot)
		}
		if *asJSON {
			return console.PrintJSON(cmd, s)
		}
		var table terminal.Table
		table.Row("Cluster", s.ClusterID)
		table.Row("Last write", terminal.Time(s.LastWrite))
		table.Row("Index", s.Index)
		table.Row("Epoch", s.Epoch)
		table.Row("Format", s.Format)
		table.Row("Queues", len(s.Queues))
		table.Row("Namespaces", s.Namespaces)
		table.Row("Jobs", fmt.Sprintf("%d pending, %d running, %d dead", s.Jobs["pending"], s.Jobs["running"], s.Jobs["dead"]))
		table.Row("Allocations", s.Allocations)
		return table.Print(cmd.OutOrStdout())
	}
	return cmd
}
