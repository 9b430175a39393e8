package pluginhost

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/lib/wake"
	"github.com/usher/usher/plugins/base"
	"github.com/usher/usher/plugins/weights"
)

// Relaunches back off between these bounds. A plugin that ran for steadyAfter starts afresh.
const (
	minBackoff  = 100 * time.Millisecond
	maxBackoff  = 15 * time.Second
	steadyAfter = time.Minute
)

// WeightSpec is one weight block of one queue.
type WeightSpec struct {
	Queue string
	Name  string
	// Plugin is Name when empty.
	Plugin string
	Config base.Config
}

// Weight is a supervised weight plugin. It is safe for concurrent use.
type Weight struct {
	host   *Host
	member *member
	spec   WeightSpec

	cancel  context.CancelFunc
	tried   chan struct{} // closed after the first attempt to launch
	done    chan struct{}
	changed chan struct{}

	// turn is held during a call, and guards batchLimit.
	turn       sync.Mutex
	batchLimit int

	mu      sync.Mutex
	current *weightInstance // the last to have served, if any
	fault   error           // why it is down
	// relaunch is set from a failed call until the next attempt to launch, and then closed.
	relaunch chan struct{}
}

type weightInstance struct {
	*instance
	client *weights.Client
}

// StartWeight launches a weight in the background, and keeps it running until Close.
func (h *Host) StartWeight(spec WeightSpec) *Weight {
	if spec.Plugin == "" {
		spec.Plugin = spec.Name
	}
	ctx, cancel := context.WithCancel(h.life)
	w := &Weight{
		host: h, spec: spec, cancel: cancel, batchLimit: 1,
		member: h.join(api.RunningPlugin{Kind: string(base.Weight), Queue: spec.Queue, Name: spec.Name, Plugin: spec.Plugin}),
		tried:  make(chan struct{}), done: make(chan struct{}), changed: make(chan struct{}, 1),
	}
	go w.supervise(ctx)
	return w
}

// Ready waits for the first attempt to launch, and returns an error if the weight is down.
func (w *Weight) Ready(ctx context.Context) error {
	select {
	case <-w.tried:
		_, err := w.serving()
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Scope is unknown until the plugin has first answered. A replacement may change it.
func (w *Weight) Scope() weights.Scope {
	if in, _ := w.serving(); in != nil {
		return in.client.Scope
	}
	return weights.ScopeUnknown
}

// NeedsMeta reports whether the plugin may look at a job's meta.
func (w *Weight) NeedsMeta() bool {
	in, _ := w.serving()
	return in == nil || in.client.NeedsMeta
}

// FollowsExpectedRunTime reports whether a job is to be asked about again when that changes.
func (w *Weight) FollowsExpectedRunTime() bool {
	in, _ := w.serving()
	return in != nil && in.client.FollowsExpectedRunTime
}

// Changed signals when the plugin is back or has been replaced, so that
// everything is to be asked again. It has one reader.
func (w *Weight) Changed() <-chan struct{} { return w.changed }

// Close kills the plugin, and returns once it is gone.
func (w *Weight) Close() {
	w.cancel()
	<-w.done
}

func (w *Weight) serving() (*weightInstance, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.current, w.fault
}

// takeTurn locks turn, unless the weight is down. After a failed call, that
// is known only once it has been relaunched: the fault may lie with one job.
func (w *Weight) takeTurn(ctx context.Context) (*weightInstance, error) {
	for pending := w.tried; ; {
		select {
		case <-pending:
		case <-w.done:
			return nil, errStopped
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		w.turn.Lock()
		w.mu.Lock()
		in, fault, relaunch := w.current, w.fault, w.relaunch
		w.mu.Unlock()
		if fault == nil {
			return in, nil
		}
		w.turn.Unlock()
		if pending = relaunch; pending == nil {
			return nil, fault
		}
	}
}

func (w *Weight) supervise(ctx context.Context) {
	defer close(w.done)
	defer w.host.leave(w.member)
	backoff := minBackoff
	for first, awaited := true, false; ; first = false {
		began := time.Now()
		in, err := w.launch(ctx, !first)
		if err == nil {
			w.setUp(in)
		} else {
			w.setDown(ctx, err)
		}
		if first {
			close(w.tried)
		} else if err == nil && !awaited { // If it was awaited, no question went unanswered.
			wake.Nudge(w.changed)
		}
		awaited = err == nil && w.ended(ctx, w.serve(ctx, in))

		if awaited || time.Since(began) > steadyAfter {
			backoff = minBackoff
		}
		select {
		case <-ctx.Done():
			return
		case <-w.member.reload:
		case <-time.After(backoff):
			backoff = min(2*backoff, maxBackoff)
		}
	}
}

// ended notes the end of the process, and reports whether a failed call awaits the next.
func (w *Weight) ended(ctx context.Context, cause error) (awaited bool) {
	w.turn.Lock() // A call that is under way has the first word.
	defer w.turn.Unlock()
	w.mu.Lock()
	defer w.mu.Unlock()
	if awaited = w.relaunch != nil; !awaited {
		w.fault = cause
	}
	w.noteDown(ctx, w.fault)
	return awaited
}

// launch can make the plugin score a sample first. Decisions wait for a weight
// that is up, so one that hangs on every call must not keep coming back.
func (w *Weight) launch(ctx context.Context, prove bool) (*weightInstance, error) {
	w.member.launching()
	found, err := w.host.find(base.Weight, w.spec.Plugin)
	if err != nil {
		return nil, err
	}
	in, err := w.host.launchWeight(ctx, found, w.member, w.spec.Config)
	if err != nil || !prove {
		return in, err
	}
	now := weights.Instant{Queue: time.Now(), Wall: time.Now()}
	sample := weights.Job{ID: "usher-probe", Namespace: "default", Tenant: "default", Priority: 50, Size: 400, Count: 1}
	if _, err := in.ask(ctx, w.host.callTimeout, now, []weights.Job{sample}, nil); err != nil {
		in.stop(err)
		return nil, err
	}
	return in, nil
}

func (h *Host) launchWeight(ctx context.Context, e executable, m *member, config base.Config) (*weightInstance, error) {
	if h.inProcess != nil {
		return h.openWeight(e, config)
	}
	var client *weights.Client
	in, err := h.launch(ctx, e, m, func(ctx context.Context, in *instance) (err error) {
		if client, err = weights.Connect(ctx, in.conn, config); err != nil {
			return in.explainRefusal(err, config)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &weightInstance{in, client}, nil
}

// serve returns why the weight went down. Meanwhile it swaps in new executables.
func (w *Weight) serve(ctx context.Context, in *weightInstance) error {
	for {
		select {
		case <-ctx.Done():
			in.stop(errStopped)
			return errStopped
		case <-in.exited:
			return in.reason()
		case <-w.member.reload:
		}
		if found, err := w.host.find(base.Weight, w.spec.Plugin); err == nil && found.same(in.executable) {
			continue
		}
		next, err := w.launch(ctx, true)
		if err != nil {
			w.member.note(keptOld(err))
			continue
		}
		w.turn.Lock()
		w.setUp(next)
		w.turn.Unlock()
		in.stop(errStopped)
		in = next
		wake.Nudge(w.changed)
	}
}

func keptOld(err error) error {
	return fmt.Errorf("the old process still serves, because its replacement failed: %w", err)
}

func (w *Weight) setUp(in *weightInstance) {
	w.member.up(in.instance, in.client.Version, in.client.Scope)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.current = in
	w.settle(nil)
}

func (w *Weight) setDown(ctx context.Context, cause error) {
	w.noteDown(ctx, cause)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.settle(cause)
}

// settle records how an attempt to launch went. The caller holds mu.
func (w *Weight) settle(fault error) {
	if w.fault = fault; w.relaunch != nil {
		close(w.relaunch)
		w.relaunch = nil
	}
}

func (w *Weight) noteDown(ctx context.Context, cause error) {
	if ctx.Err() == nil && !errors.Is(cause, errStopped) {
		w.member.down(cause)
	}
}
