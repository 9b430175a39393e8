// Package agent is the commands that start a server or check its config:
// `usher agent`, `usher demo` and `usher config`.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/internal/agent"
	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/lib/hcltext"
)

const shutdownPatience = 30 * time.Second

// agentFlags are laid over the config files, at the start and at each reload.
type agentFlags struct {
	files             []string
	dev, logJSON      bool
	dataDir, logLevel string
	port, servers     int
	devTasks          string
}

func NewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "agent",
		Short: "Run a server",
		Long: `SIGHUP reads the config files and certificates again, and applies the queues that changed. SIGTERM or
Ctrl-C stops the server; its tasks go on, and it adopts them when it is back. With -dev, they are stopped too.`,
		Example: `usher agent -dev
usher agent -dev -servers 3
usher agent -config /etc/usher/usher.hcl`,
		Args: cmdline.Arguments(),
	}
	f := &agentFlags{}
	cmd.Flags().StringArrayVar(&f.files, "config", nil, "A config `FILE`, or a directory of them; repeatable, and the later wins")
	cmd.Flags().BoolVar(&f.dev, "dev", false, "Run a throwaway server, with its data in a temporary directory")
	cmd.Flags().StringVar(&f.dataDir, "data-dir", "", "Keep the data in `DIR`, whatever data_dir says")
	cmd.Flags().IntVar(&f.port, "port", -1, "Serve HTTP on `PORT`, or with 0 on a free one (default: as configured, or 4747)")
	cmd.Flags().Lookup("port").DefValue = ""
	cmd.Flags().StringVar(&f.logLevel, "log-level", "", "Log at `LEVEL` trace, debug, info, warn, error or off")
	cmd.Flags().BoolVar(&f.logJSON, "log-json", false, "Print nothing but log lines, each a JSON object")
	f.addClusterFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := f.check(cmd); err != nil {
			return err
		}
		if f.servers != 1 {
			return runDevCluster(cmd, f)
		}
		return runAgent(cmd, f)
	}
	return cmd
}

func (f *agentFlags) check(cmd *cobra.Command) error {
	levels := []string{"trace", "debug", "info", "warn", "error", "off"}
	f.logLevel = strings.ToLower(f.logLevel)
	switch {
	case !f.dev && len(f.files) == 0 && f.dataDir == "":
		return exit.Usagef("give -config FILE, or -dev for a throwaway server")
	case f.logLevel != "" && !slices.Contains(levels, f.logLevel):
		return exit.Usagef("-log-level: %s", hcltext.NotOneOf(f.logLevel, levels...))
	case f.logJSON && f.servers != 1:
		return exit.Usagef("-log-json and -servers do not go together")
	case f.port > math.MaxUint16:
		return exit.Usagef("-port cannot be %d: ports end at %d", f.port, math.MaxUint16)
	}
	return cmdline.AtLeast(cmd, 0, "port")
}

func (f *agentFlags) load() (*config.Config, error) {
	settings := config.Default()
	if f.dev {
		settings = config.Dev()
		settings.Ports.Raft = 0 // Nobody needs to find it, and so -port is enough for a second server.
	}
	if err := settings.Load(f.files...); err != nil {
		return nil, err
	}
	settings.DataDir = cmp.Or(f.dataDir, settings.DataDir)
	settings.LogLevel = cmp.Or(f.logLevel, settings.LogLevel)
	settings.LogJSON = settings.LogJSON || f.logJSON
	if f.port >= 0 {
		settings.Ports.HTTP = f.port
	}
	return settings, nil
}

func runAgent(cmd *cobra.Command, f *agentFlags) (err error) {
	ctx, stop := cmdline.Interruptible(cmd)
	defer stop()
	reloads := make(chan os.Signal, 1)
	signal.Notify(reloads, syscall.SIGHUP)
	defer signal.Stop(reloads)

	defer func() { err = f.lastWords(cmd, err) }()

	settings, err := f.load()
	if err != nil {
		return err
	}
	f.logJSON = settings.LogJSON // A reload does not change it.
	if settings.DataDir == "" {
		if !f.dev {
			return exit.Advise(errors.New("the config sets no data_dir"), `Add a line such as data_dir = "/var/lib/usher", or give -dev for a throwaway server.`)
		}
		if f.dataDir, err = os.MkdirTemp("", "usher-dev-"); err != nil {
			return exit.Advise(err, "Set TMPDIR to a directory that you can write to, or give -data-dir.")
		}
		defer func() { err = errors.Join(err, os.RemoveAll(f.dataDir)) }()
		if err := agent.LetTasksThrough(f.dataDir); err != nil {
			return err
		}
		settings.DataDir = f.dataDir
	}
	server, err := agent.Start(settings, agent.Options{LogOutput: cmd.ErrOrStderr(), OwnsProcess: true, Dev: f.dev, WorkDir: f.devTasks})
	if err != nil {
		return err
	}
	if !f.logJSON {
		printBanner(cmd, settings, server)
	}

	parentGone := f.parentGone(cmd, server)
	for running := true; running; {
		select {
		case <-reloads:
			reload(cmd, f, server)
		case <-server.Done():
			err, running = server.Err(), false
		case <-parentGone:
			running = false
		case <-ctx.Done():
			running = false
		}
	}
	patience, cancel := context.WithTimeout(context.Background(), shutdownPatience)
	defer cancel()
	return errors.Join(err, server.Shutdown(patience))
}

func reload(cmd *cobra.Command, f *agentFlags, server *agent.Agent) {
	settings, err := f.load()
	if err == nil {
		err = server.Reload(settings)
	}
	const failed = "the reload failed, so the old config stays in force. Fix this and send SIGHUP again"
	if err != nil && f.logJSON {
		jsonLogger(cmd).Warn(failed, "error", err)
	} else if err != nil {
		console.Warn(cmd.ErrOrStderr(), fmt.Sprintf("%s:\n%v", failed, err))
	}
}
