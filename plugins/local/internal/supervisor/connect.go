package supervisor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/base"
	"github.com/usher/usher/plugins/internal/ctxtime"
	"github.com/usher/usher/plugins/local/internal/proc"
	"github.com/usher/usher/plugins/local/internal/workdir"
)

const (
	connectTimeout = 30 * time.Second
	// window is fixed, which spares the pings that gRPC would tune it with.
	window = 4 << 20
	// settingsKey is the gRPC metadata that carries a session's Settings.
	settingsKey = "usher-local-settings-bin"
)

// Settings are what the plugin's config means for a session.
type Settings struct {
	Node *allocator.Node `json:"node"`
	// Env is what every task's environment starts from.
	Env            map[string]string `json:"env"`
	MaxKillTimeout time.Duration     `json:"max_kill_timeout"`
	// DeviceVariables has, by DeviceKind, the variable that lists a task's devices.
	DeviceVariables map[string]string `json:"device_variables"`
	// ClaimsLost says that an allocation of the handover may have started even
	// though it has no claim.
	ClaimsLost bool `json:"claims_lost"`
}

// Run passes a session to the folder's supervisor, starting one if need be.
func Run(ctx context.Context, dir workdir.Dir, settings Settings, session allocator.Session) error {
	conn, err := connect(ctx, dir)
	if err != nil {
		return err
	}
	err = converse(ctx, conn, settings, session)
	if status.Code(err) == codes.Unavailable {
		return fmt.Errorf("the supervisor of this queue's tasks has ended; if it failed, %s says why", dir.SupervisorLog())
	}
	return err
}

// converse holds a session with a supervisor, and closes conn.
func converse(ctx context.Context, conn net.Conn, settings Settings, session allocator.Session) error {
	defer conn.Close()
	encoded, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	client, err := grpc.NewClient("passthrough:supervisor",
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return conn, nil }),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(base.MaxMessageSize)),
		grpc.WithInitialWindowSize(window), grpc.WithInitialConnWindowSize(window))
	if err != nil {
		return err
	}
	defer client.Close()

	return allocator.NewClient(client).Run(metadata.AppendToOutgoingContext(ctx, settingsKey, string(encoded)), session)
}

func settingsFrom(ctx context.Context) (Settings, error) {
	var settings Settings
	values := metadata.ValueFromIncomingContext(ctx, settingsKey)
	if len(values) != 1 {
		return settings, errors.New("the session has no settings")
	}
	err := json.Unmarshal([]byte(values[0]), &settings)
	return settings, err
}

// connect tries again only while another supervisor is starting or exiting.
func connect(ctx context.Context, dir workdir.Dir) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	for {
		lock, err := dir.Lock(workdir.Generation)
		if err == nil {
			return start(ctx, dir, lock)
		} else if !errors.Is(err, workdir.ErrLocked) {
			return nil, err
		}
		conn, err := dial(ctx, dir, workdir.SocketName(workdir.Generation), workdir.Generation)
		if err == nil {
			return conn, nil
		}
		if !ctxtime.Sleep(ctx, 10*time.Millisecond) {
			return nil, fmt.Errorf("a supervisor has locked %s but cannot be used: %w. If it runs on another machine, "+
				"use an engine such as Nomad or YARN: the local allocator serves one machine", dir, err)
		}
	}
}

// start hands the lock to a new supervisor, which is connected from birth.
func start(ctx context.Context, dir workdir.Dir, lock *os.File) (net.Conn, error) {
	defer lock.Close()
	executable, err := proc.Executable()
	if err != nil {
		return nil, err
	}
	log, err := os.OpenFile(dir.SupervisorLog(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	command := &exec.Cmd{
		Path: executable, Args: []string{processName, string(dir)}, Env: []string{}, Dir: "/",
		Stderr: log, ExtraFiles: []*os.File{lock, theirs},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	err = command.Start()
	theirs.Close()
	if err != nil {
		ours.Close()
		return nil, fmt.Errorf("starting the supervisor: %w", err)
	}
	go func() { _ = command.Wait() }()
	if err := awaitGreeting(ctx, ours, workdir.Generation); err != nil {
		return nil, fmt.Errorf("the supervisor did not start (%w); %s says why", err, dir.SupervisorLog())
	}
	return ours, nil
}

func socketPair() (net.Conn, *os.File, error) {
	syscall.ForkLock.RLock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	ours, theirs := os.NewFile(uintptr(fds[0]), "plugin"), os.NewFile(uintptr(fds[1]), "supervisor")
	defer ours.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		theirs.Close()
		return nil, nil, err
	}
	return conn, theirs, nil
}

// dial goes through a short link if the path is too long for a socket.
func dial(ctx context.Context, dir workdir.Dir, socket string, generation byte) (net.Conn, error) {
	const longestPath = 100
	path := filepath.Join(dir.Control(), socket)
	if len(path) > longestPath {
		short, err := os.MkdirTemp("/tmp", "usher")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(short)
		link := filepath.Join(short, "socket")
		if err := os.Symlink(path, link); err != nil {
			return nil, err
		}
		path = link
	}
	conn, err := net.Dial("unix", path)
	if err != nil {
		return nil, err
	}
	return conn, awaitGreeting(ctx, conn, generation)
}

// awaitGreeting closes conn if it fails.
func awaitGreeting(ctx context.Context, conn net.Conn, generation byte) error {
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	var version [1]byte
	_, err := conn.Read(version[:])
	if err == nil && version[0] != generation {
		err = errors.New("it is from another version of usher, and will exit once its tasks have ended")
	}
	if err != nil {
		conn.Close()
	}
	return err
}
