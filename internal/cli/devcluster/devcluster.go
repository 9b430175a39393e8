// Package devcluster runs several throwaway servers on this machine, each as a
// process of its own, so that one can be killed and the rest watched.
package devcluster

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/usher/usher/internal/lib/ctxtime"
)

const pollInterval = 20 * time.Millisecond

// Options says what to run.
type Options struct {
	Servers int
	// Dir receives each server's config and data.
	Dir string
	// Port is the first server's HTTP port, or 0 for free ones.
	Port int
	// Command returns the command that runs a server on a config file. The
	// server must stop its tasks and exit when its standard input closes.
	Command func(configFile string) *exec.Cmd
	// Log receives the servers' standard error, each line after its server's name.
	Log io.Writer
}

// Cluster is the running servers. Its methods are for one goroutine.
type Cluster struct {
	Servers []*Server
	// Exits announces each server whose process ends.
	Exits <-chan *Server

	options Options
	exits   chan *Server
	logging sync.Mutex
}

// Start starts the servers, and does not wait for them to form a cluster.
func Start(options Options) (*Cluster, error) {
	servers, err := configure(options)
	if err != nil {
		return nil, err
	}
	exits := make(chan *Server, 2*options.Servers)
	c := &Cluster{Servers: servers, options: options, exits: exits, Exits: exits}
	if err := c.Revive(); err != nil {
		c.kill()
		return nil, err
	}
	return c, nil
}

// Addresses returns the value for USHER_ADDR.
func (c *Cluster) Addresses() string {
	var urls []string
	for _, server := range c.Servers {
		urls = append(urls, server.URL)
	}
	return strings.Join(urls, ",")
}

// Reload has the running servers read their configs again.
func (c *Cluster) Reload() {
	for _, server := range c.Servers {
		_ = server.process.Signal(syscall.SIGHUP) // It may have exited.
	}
}

// Revive starts the servers that are not running.
func (c *Cluster) Revive() error {
	for _, server := range c.Servers {
		if !server.Running() {
			if err := c.launch(server); err != nil {
				return fmt.Errorf("cannot start server %s: %w", server.Name, err)
			}
		}
	}
	return nil
}

func (c *Cluster) launch(server *Server) error {
	cmd := c.options.Command(server.configFile)
	// Ctrl-C must reach only the parent, which stops the tasks while there is still a quorum.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, inErr := cmd.StdinPipe()
	log, outErr := cmd.StderrPipe()
	if err := cmp.Or(inErr, outErr); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	server.process, server.lifeline, server.exited = cmd.Process, lifeline, exited
	go func() {
		c.relay(server.Name, log)
		_ = cmd.Wait() // The server has said why it ended, if it could.
		close(exited)
		select {
		case c.exits <- server:
		default:
		}
	}()
	return nil
}

func (c *Cluster) relay(name string, log io.Reader) {
	for lines := bufio.NewReader(log); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		c.logging.Lock()
		fmt.Fprintf(c.options.Log, "%-5s | %s", name, line)
		c.logging.Unlock()
	}
}

// Leader waits until a running server leads. It returns nil if
// ctx ends first, or if too few are running.
func (c *Cluster) Leader(ctx context.Context) *Server {
	for {
		running := slices.DeleteFunc(slices.Clone(c.Servers), func(s *Server) bool { return !s.Running() })
		if len(running) <= len(c.Servers)/2 {
			return nil
		}
		for _, server := range running {
			if server.leads(ctx) {
				return server
			}
		}
		if !ctxtime.Sleep(ctx, pollInterval) {
			return nil
		}
	}
}

// Stop has the leader stop the tasks, and then ends every server.
func (c *Cluster) Stop(ctx context.Context) error {
	defer c.kill()
	for _, server := range c.Servers {
		_ = server.process.Signal(syscall.SIGCONT) // It may have been frozen, or have exited.
	}
	err := c.Revive()
	if leader := c.Leader(ctx); leader != nil {
		_ = leader.lifeline.Close() // It is closed already if the server has just exited.
		select {
		case <-leader.exited:
			return nil
		case <-ctx.Done():
		}
	}
	return errors.Join(err, errors.New("no leader stopped the tasks, so some may still be running"))
}

func (c *Cluster) kill() {
	for _, server := range c.Servers {
		if server.Running() {
			_ = server.process.Kill() // It may just have exited.
			<-server.exited
		}
	}
}
