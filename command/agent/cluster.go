package agent

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/internal/agent"
	"github.com/usher/usher/internal/cli/devcluster"
	"github.com/usher/usher/internal/lib/terminal"
	"github.com/usher/usher/internal/lib/version"
)

// devTasksFlag marks a server that runDevCluster started, and names the folder for tasks that they all share.
const devTasksFlag = "dev-cluster-tasks"

func (f *agentFlags) addClusterFlags(cmd *cobra.Command) {
	cmd.Flags().IntVar(&f.servers, "servers", 1, "With -dev, run `N` servers, each in a process of its own: 1, 3 or 5")
	cmd.Flags().StringVar(&f.devTasks, devTasksFlag, "", "")
	cmd.Flags().Lookup(devTasksFlag).Hidden = true
}

// parentGone returns a channel that closes when a dev cluster's server is to
// end, by which time its tasks are stopped. For other servers it is nil.
func (f *agentFlags) parentGone(cmd *cobra.Command, server *agent.Agent) <-chan struct{} {
	if f.devTasks == "" {
		return nil
	}
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		_, _ = io.Copy(io.Discard, cmd.InOrStdin()) // An error ends the input just as well.
		ctx, cancel := context.WithTimeout(context.Background(), shutdownPatience)
		defer cancel()
		if server.Node().WaitForLeader(ctx) == nil && server.Node().IsLeader() {
			if err := server.Server().StopTasks(ctx); err != nil {
				console.Warn(cmd.ErrOrStderr(), "some tasks may still be running: "+err.Error())
			}
		}
	}()
	return gone
}

func runDevCluster(cmd *cobra.Command, f *agentFlags) (err error) {
	if !f.dev {
		return exit.Usagef("-servers needs -dev; for a lasting cluster, run one agent for each config file")
	} else if f.servers != 3 && f.servers != 5 {
		return exit.Usagef("-servers cannot be %d: give 1, 3 or 5", f.servers)
	}
	ctx, stop := cmdline.Interruptible(cmd)
	defer stop()
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)

	settings, err := f.load()
	if err != nil {
		return err
	}
	if settings.TLS.HTTP {
		return exit.Usagef("-servers watches its servers over plain HTTP, so it cannot have tls { http = true }; run one agent for each config file instead")
	}
	scratch, err := os.MkdirTemp("", "usher-dev-")
	if err != nil {
		return exit.Advise(err, "Set TMPDIR to a directory that you can write to.")
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	dir := cmp.Or(settings.DataDir, scratch)
	self, err := os.Executable()
	if err := errors.Join(err, agent.LetTasksThrough(scratch), os.MkdirAll(dir, 0o711)); err != nil {
		return err
	}
	cluster, err := devcluster.Start(devcluster.Options{
		Servers: f.servers, Dir: dir, Port: settings.Ports.HTTP, Log: cmd.ErrOrStderr(),
		Command: func(configFile string) *exec.Cmd {
			args := []string{"agent", "-log-level", settings.LogLevel, "-" + devTasksFlag, filepath.Join(dir, "tasks")}
			for _, file := range f.files {
				args = append(args, "-config", file)
			}
			server := exec.Command(self, append(args, "-config", configFile)...)
			// A killed server leaves its plugins' sockets behind.
			server.Env = append(os.Environ(), "TMPDIR="+scratch)
			return server
		},
	})
	if err != nil {
		return err
	}
	err = watchDevCluster(ctx, cmd, cluster, hangups)
	patience, cancel := context.WithTimeout(context.Background(), shutdownPatience)
	defer cancel()
	return cmp.Or(err, cluster.Stop(patience))
}

func watchDevCluster(ctx context.Context, cmd *cobra.Command, cluster *devcluster.Cluster, hangups <-chan os.Signal) error {
	leader := awaitDevCluster(ctx, cmd, cluster)
	if ctx.Err() != nil {
		return nil
	} else if leader == nil {
		return errors.New("the servers did not form a cluster; their logs above say why")
	}
	console.Say(cmd, "%s is running on %d servers. In another terminal, try:", terminal.Bold.Of("usher "+version.Number), len(cluster.Servers))
	console.Say(cmd, "  export USHER_ADDR=%s", cluster.Addresses())
	console.Say(cmd, "  usher run -name survivor -- sleep 20\n  kill -9 %d    # the leader\n  usher server members\n  usher job wait survivor\n", leader.PID())
	for {
		select {
		case <-ctx.Done():
			return nil
		case server := <-cluster.Exits:
			console.Say(cmd, "\nServer %s has exited. `kill -HUP %d` starts it again.", server.Name, os.Getpid())
		case <-hangups:
			cluster.Reload()
			if err := cluster.Revive(); err != nil {
				console.Warn(cmd.ErrOrStderr(), err.Error())
			}
		}
		if awaitDevCluster(ctx, cmd, cluster) == nil && ctx.Err() == nil {
			console.Say(cmd, "There is no quorum, so writes fail. Running tasks go on.")
		}
	}
}

// awaitDevCluster prints the servers once one of them leads, or none can, and returns that one.
func awaitDevCluster(ctx context.Context, cmd *cobra.Command, cluster *devcluster.Cluster) *devcluster.Server {
	patience, cancel := context.WithTimeout(ctx, shutdownPatience)
	defer cancel()
	leader := cluster.Leader(patience)
	if ctx.Err() != nil {
		return nil
	}
	table := terminal.NewTable("SERVER", "ADDRESS", ">PID", "ROLE")
	for _, server := range cluster.Servers {
		if server.Running() {
			table.Row(server.Name, server.URL, server.PID(), console.Role(server == leader, true))
		} else {
			table.Row(server.Name, server.URL, "", terminal.Red.Of("stopped"))
		}
	}
	console.Say(cmd, "")
	_ = table.Print(cmd.OutOrStdout()) // The servers run on without an audience.
	console.Say(cmd, "")
	return leader
}
