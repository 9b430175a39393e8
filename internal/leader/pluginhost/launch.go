package pluginhost

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/base"
	"github.com/usher/usher/plugins/weights"
)

var errStopped = errors.New("the plugin was stopped")

// protocols lists the versions that this host speaks.
var protocols = map[base.Kind][]int{
	base.Weight:    {weights.ProtocolVersion},
	base.Allocator: {allocator.ProtocolVersion},
}

// instance is a running plugin and the connection to it.
type instance struct {
	*process
	executable executable
	protocol   int
	conn       *grpc.ClientConn
}

// launch starts a plugin and runs configure on it, all within the start timeout.
func (h *Host) launch(ctx context.Context, e executable, m *member, configure func(context.Context, *instance) error) (*instance, error) {
	cmd, err := e.command()
	if err != nil {
		return nil, err
	}
	if err := h.enter(); err != nil {
		return nil, err
	}
	in := &instance{executable: e, process: &process{
		cmd:    cmd,
		output: &output{logger: m.logger, flooded: m.note},
		exited: make(chan struct{}),
	}}
	ctx, cancel := context.WithTimeoutCause(ctx, h.startTimeout,
		fmt.Errorf("the plugin did not start and take its config within %s", h.startTimeout))
	defer cancel()

	// The connection outlives the socket's name, so the directory can go at once,
	// and not even a SIGKILL leaves it behind.
	var socketDir string
	defer func() { _ = os.RemoveAll(socketDir) }()
	disarm := func() bool { return false }
	config := in.clientConfig(h.startTimeout)
	config.RunnerFunc = func(_ hclog.Logger, prepared *exec.Cmd, dir string) (runner.Runner, error) {
		socketDir, cmd.Env = dir, append(e.environment(), prepared.Env...)
		return hooked{in.process, func() {
			disarm = context.AfterFunc(ctx, func() { in.kill(context.Cause(ctx)) })
		}}, nil
	}
	client := plugin.NewClient(config)
	rpc, err := client.Client()
	if cmd.Process == nil {
		h.running.Done()
		return nil, err
	}
	go func() {
		defer h.running.Done()
		defer context.AfterFunc(h.life, func() { in.kill(errStopped) })()
		<-in.exited
		client.Kill()
	}()

	if err != nil {
		err = in.explain(status.Errorf(codes.Unavailable, "the handshake failed: %v", err))
	} else {
		in.conn, in.protocol = rpc.(*plugin.GRPCClient).Conn, client.NegotiatedVersion()
		err = configure(ctx, in)
	}
	if !disarm() {
		err = context.Cause(ctx)
	}
	if err != nil {
		in.stop(err)
		return nil, err
	}
	go in.watch(h.callTimeout)
	return in, nil
}

// hooked tells launch when there is a process to kill.
type hooked struct {
	*process
	started func()
}

func (h hooked) Start(ctx context.Context) error {
	err := h.process.Start(ctx)
	if err == nil {
		h.started()
	}
	return err
}

func (e *executable) command() (*exec.Cmd, error) {
	if e.path != "" {
		return exec.Command(e.path, e.settings.Args...), nil
	}
	self, err := selfPath()
	return &exec.Cmd{Path: self, Args: append([]string{os.Args[0], builtinFlag + e.id()}, e.settings.Args...)}, err
}

func (in *instance) clientConfig(timeout time.Duration) *plugin.ClientConfig {
	versions := map[int]plugin.PluginSet{}
	for _, version := range protocols[in.executable.kind] {
		versions[version] = plugin.PluginSet{}
	}
	sockets := &plugin.UnixSocketConfig{}
	// A socket's whole path must fit in 104 bytes, and the shell's TMPDIR may be gone, or another account's.
	if dir := os.TempDir(); len(dir) > 60 || unix.Access(dir, unix.W_OK|unix.X_OK) != nil {
		sockets.TempDir = "/tmp"
	}
	return &plugin.ClientConfig{
		HandshakeConfig:  in.executable.kind.Handshake(),
		VersionedPlugins: versions,
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		UnixSocketConfig: sockets,
		SkipHostEnv:      true,
		StartTimeout:     2 * timeout, // launch kills the plugin before this.
		Logger:           hclog.NewNullLogger(),
		SyncStdout:       in.output.stream(),
		SyncStderr:       in.output.stream(),
		GRPCDialOptions: []grpc.DialOption{
			grpc.WithIdleTimeout(0),
			grpc.WithInitialWindowSize(4 << 20), grpc.WithInitialConnWindowSize(4 << 20),
			grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(base.MaxMessageSize), grpc.MaxCallSendMsgSize(base.MaxMessageSize)),
		},
	}
}

// stop kills the plugin and waits until it is gone.
func (in *instance) stop(cause error) {
	in.kill(cause)
	<-in.exited
}

// reason waits for the plugin to end, and says why it did.
func (in *instance) reason() error {
	<-in.exited
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.cause
}

// explain turns a failed call into its cause. A broken connection usually means
// an exit, which is worth a moment's wait.
func (in *instance) explain(err error) error {
	if status.Code(err) == codes.Unavailable {
		select {
		case <-in.exited:
			return in.reason()
		case <-time.After(time.Second):
		}
	}
	return errors.New(oneLine(status.Convert(err).Message(), maxTextBytes))
}

// explainRefusal puts every fault that Configure reported at a file and line.
func (in *instance) explainRefusal(err error, config base.Config) error {
	if status.Code(err) != codes.InvalidArgument {
		return in.explain(err)
	}
	var faults []error
	for line := range strings.Lines(status.Convert(err).Message()) {
		if line = oneLine(line, maxLineBytes); line != "" && len(faults) < 100 {
			faults = append(faults, locate(errors.New(line), config))
		}
	}
	if len(faults) == 0 {
		return locate(errors.New("the plugin refused its config, and gave no reason"), config)
	}
	return errors.Join(faults...)
}

// locate puts an error at the start of the plugin's block, unless it has a place.
func locate(err error, config base.Config) error {
	if err == nil || config.File == "" || strings.HasPrefix(err.Error(), config.File+":") {
		return err
	}
	return fmt.Errorf("%s:%d: %w", config.File, max(config.Line, 1), err)
}

// watch kills a plugin that freezes between calls. Any reply counts as life, so
// a plugin need not serve the health protocol.
func (in *instance) watch(interval time.Duration) {
	patience := 3 * interval
	for {
		select {
		case <-in.exited:
			return
		case <-time.After(interval):
		}
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		err := in.ping(ctx)
		cancel()
		switch status.Code(err) {
		case codes.DeadlineExceeded:
			in.kill(fmt.Errorf("the plugin is frozen: it did not answer a ping within %s", patience))
		case codes.Unavailable:
			in.kill(in.explain(err))
		}
	}
}

func (in *instance) ping(ctx context.Context) error {
	_, err := grpc_health_v1.NewHealthClient(in.conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{Service: plugin.GRPCServiceName})
	return err
}
