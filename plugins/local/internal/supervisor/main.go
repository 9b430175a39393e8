// Package supervisor is the process that runs a queue's tasks on this machine.
// It outlives the server and the plugin, so that tasks, their time limits and
// their results do too. There is one for each queue's folder, since starting
// the binary for each task would cost more than most short tasks do, and it
// exits once it has neither a task nor a plugin.
//
// It speaks the allocator protocol on a private socket, and the plugin passes
// its session through.
package supervisor

import (
	"fmt"
	"net"
	"os"
	"os/signal"
	"runtime/debug"
	"sync"
	"syscall"

	"google.golang.org/grpc"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/base"
	"github.com/usher/usher/plugins/local/internal/proc"
	"github.com/usher/usher/plugins/local/internal/workdir"
)

// processName is the first word of a supervisor's command line, and the folder
// is the second.
const processName = "usher-supervisor"

// restarted is set in the environment once the supervisor has shed what it inherited.
const restarted = "USHER_RESTARTED"

// The files that a supervisor is started with, after the standard three.
const (
	lockFD = 3 + iota
	pluginFD
)

// RunIfAsked does not return in a process that was started as a supervisor.
func RunIfAsked() {
	if len(os.Args) != 2 || os.Args[0] != processName {
		return
	}
	if os.Getenv(restarted) == "" {
		fmt.Fprintln(os.Stderr, proc.Restart(pluginFD+1, []string{restarted + "=1"}))
		os.Exit(1)
	}
	proc.SetName(processName)
	// Its heap is tiny, so by default it would collect every hundred tasks or so.
	debug.SetGCPercent(400)
	if err := serve(workdir.Dir(os.Args[1])); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func serve(dir workdir.Dir) error {
	// The lock stays open for life, and must not pass to a task.
	syscall.CloseOnExec(lockFD)
	first, err := inheritedConn()
	if err != nil {
		return err
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)

	s, err := newSupervisor(dir)
	if err != nil {
		return err
	}
	defer s.giveBack()
	defer s.sites.close()
	defer s.shortcuts.close()
	defer s.reaper.Close()
	socket, err := listen(dir)
	if err != nil {
		return err
	}
	defer socket.Close()

	server := grpc.NewServer(grpc.MaxRecvMsgSize(base.MaxMessageSize),
		grpc.InitialWindowSize(window), grpc.InitialConnWindowSize(window))
	allocator.Register(server, s)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(&listener{Listener: socket, first: first, work: s.work}) }()

	select {
	case <-s.work.finished:
	case <-signals:
		s.shutDown()
	case err = <-failed:
		s.shutDown()
	}
	return err
}

func inheritedConn() (net.Conn, error) {
	file := os.NewFile(pluginFD, "plugin")
	defer file.Close()
	return net.FileConn(file)
}

// listen binds a relative path, since the whole one may be too long for a socket.
func listen(dir workdir.Dir) (net.Listener, error) {
	if err := os.Chdir(dir.Control()); err != nil {
		return nil, err
	}
	name := workdir.SocketName(workdir.Generation)
	_ = os.Remove(name) // A killed supervisor leaves it.
	return net.Listen("unix", name)
}

// listener counts each plugin as work, and then greets it. A plugin that has
// been greeted knows that the supervisor is not about to exit.
type listener struct {
	net.Listener
	// first is the plugin that started this supervisor.
	first net.Conn
	work  *workCount
}

func (l *listener) Accept() (net.Conn, error) {
	for {
		conn := l.first
		if l.first = nil; conn == nil {
			var err error
			if conn, err = l.Listener.Accept(); err != nil {
				return nil, err
			}
		}
		if l.work.add() {
			_, _ = conn.Write([]byte{workdir.Generation}) // If the plugin is gone, gRPC closes conn.
			return &countedConn{Conn: conn, done: sync.OnceFunc(l.work.done)}, nil
		}
		conn.Close()
	}
}

type countedConn struct {
	net.Conn
	done func()
}

func (c *countedConn) Close() error {
	defer c.done()
	return c.Conn.Close()
}

// workCount counts what keeps the supervisor alive: plugins and allocations.
type workCount struct {
	mu       sync.Mutex
	count    int
	over     bool
	finished chan struct{} // Closed when the count falls to zero.
}

// add reports false if it is too late.
func (w *workCount) add() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.over {
		w.count++
	}
	return !w.over
}

func (w *workCount) done() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.count--; w.count == 0 {
		w.over = true
		close(w.finished)
	}
}
