// Package pluginhost finds, launches and supervises plugin processes. Whatever
// a plugin does, calls to it end on time and no process of it is left behind.
package pluginhost

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/lib/gcpacer"
	"github.com/usher/usher/internal/lib/wake"
)

// builtinFlag is spelt as a flag so that a binary that forgot ServeBuiltin, a
// test binary above all, fails at once instead of launching itself for ever.
const builtinFlag = "-serve-plugin="

// ServeBuiltin takes over the process if it was launched as a built-in plugin,
// and otherwise returns. main and TestMain call it first.
func ServeBuiltin() {
	if len(os.Args) < 2 {
		return
	}
	name, launched := strings.CutPrefix(os.Args[1], builtinFlag)
	if !launched {
		return
	}
	serve, ok := builtins[name]
	if !ok {
		fmt.Fprintf(os.Stderr, "this binary has no built-in plugin %q\n", name)
		os.Exit(1)
	}
	if strings.HasPrefix(name, "weight-") {
		// A weight keeps next to nothing, so by default it would collect garbage every few batches.
		go gcpacer.Run(context.Background())
	}
	serve()
	os.Exit(0)
}

// Options configures a Host. The zero value runs the built-in plugins.
type Options struct {
	// Dir holds executables named usher-weight-NAME and usher-allocator-NAME.
	Dir string
	// Plugins holds this server's own settings, by plugin name.
	Plugins map[string]Settings
	Logger  hclog.Logger
	// StartTimeout bounds a launch, configuring included. The default is 10s.
	StartTimeout time.Duration
	// CallTimeout bounds each call to a weight. The default is 5s.
	CallTimeout time.Duration
	// InProcess, unless nil, stands in for every executable.
	InProcess InProcess
}

// Settings says how one server launches a plugin. They are never replicated.
type Settings struct {
	// SHA256, if set, is the hash that the executable must have, in hex.
	SHA256 string
	Env    map[string]string
	Args   []string
}

// Host runs the plugins of one server. It is safe for concurrent use.
type Host struct {
	logger       hclog.Logger
	startTimeout time.Duration
	callTimeout  time.Duration
	inProcess    InProcess

	// life ends on Close, and takes every process with it.
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	dir      string
	settings map[string]Settings
	members  []*member
}

// New returns a host that has launched nothing yet.
func New(options Options) *Host {
	h := &Host{
		logger:       options.Logger,
		startTimeout: cmp.Or(options.StartTimeout, 10*time.Second),
		callTimeout:  cmp.Or(options.CallTimeout, 5*time.Second),
		inProcess:    options.InProcess,
		dir:          options.Dir,
		settings:     options.Plugins,
	}
	if h.logger == nil {
		h.logger = hclog.NewNullLogger()
	}
	h.life, h.end = context.WithCancel(context.Background())
	return h
}

// Reload takes a new directory and settings. In the background, each running
// plugin whose executable or settings have changed is then replaced, once its
// replacement has shown that it works.
func (h *Host) Reload(dir string, plugins map[string]Settings) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.dir, h.settings = dir, plugins
	for _, m := range h.members {
		wake.Nudge(m.reload)
	}
}

// Close kills every plugin, and returns once they are gone.
func (h *Host) Close() {
	h.mu.Lock()
	h.end()
	h.mu.Unlock()
	h.running.Wait()
}

// enter counts a process that Close must wait for. It fails after Close.
func (h *Host) enter() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.life.Err() != nil {
		return errStopped
	}
	h.running.Add(1)
	return nil
}

func (h *Host) join(status api.RunningPlugin) *member {
	status.Health = Starting
	m := &member{
		logger: h.logger.With("queue", status.Queue, status.Kind, status.Name),
		reload: make(chan struct{}, 1),
		status: status,
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.members = append(h.members, m)
	return m
}

func (h *Host) leave(m *member) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.members = slices.DeleteFunc(h.members, func(other *member) bool { return other == m })
}
