//go:build e2e && linux

package kubelet

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
)

// backOff is the kubelet's wait after a container could not be set up, unless the pod changes.
const backOff = 10 * time.Second

// retryDelay is its wait while the API server is down.
const retryDelay = 500 * time.Millisecond

// worker runs one pod.
type worker struct {
	kubelet *Kubelet
	mode    Mode
	ip, dir string
	latest  atomic.Pointer[corev1.Pod]
	wake    chan struct{}
	// ctx ends when the pod is gone from the API server.
	ctx    context.Context
	remove context.CancelFunc
	// containers has the init containers first.
	containers []*container

	status, written corev1.PodStatus
	// killAt is set once the pod is ending.
	killAt time.Time
}

type container struct {
	spec  *corev1.Container
	init  bool
	state corev1.ContainerState
	// process is nil until it has started.
	process atomic.Pointer[process]
}

func newWorker(k *Kubelet, pod *corev1.Pod, mode Mode, ip string) *worker {
	w := &worker{kubelet: k, mode: mode, ip: ip, dir: filepath.Join(k.dir, string(pod.UID)), wake: make(chan struct{}, 1)}
	w.ctx, w.remove = context.WithCancel(context.Background())
	w.latest.Store(pod)
	w.status = corev1.PodStatus{Phase: corev1.PodPending, StartTime: new(metav1.Now()), PodIP: ip}
	for at, spec := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		w.containers = append(w.containers, &container{spec: &spec, init: at < len(pod.Spec.InitContainers), state: waiting("PodInitializing", "")})
	}
	return w
}

func waiting(reason, message string) corev1.ContainerState {
	return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
}

// see takes in a version of the pod, unless a later one is known.
func (w *worker) see(pod *corev1.Pod) {
	for known := w.latest.Load(); ; known = w.latest.Load() {
		if order, _ := resourceversion.CompareResourceVersion(pod.ResourceVersion, known.ResourceVersion); order <= 0 {
			return
		} else if w.latest.CompareAndSwap(known, pod) {
			w.nudge()
			return
		}
	}
}

func (w *worker) nudge() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *worker) run() {
	for w.ctx.Err() == nil {
		pod := w.latest.Load()
		pause := w.sync(pod)
		if err := w.publish(pod); err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			pause = retryDelay
		}
		select {
		case <-w.wake:
		case <-time.After(pause):
		case <-w.ctx.Done():
		}
	}
	for _, c := range w.containers {
		if p := c.process.Load(); p != nil {
			p.signal(syscall.SIGKILL)
			<-p.exited
		}
	}
	_ = os.RemoveAll(w.dir) // The suite removes what is left.
}

// sync starts and ends containers, and says how soon to look again.
func (w *worker) sync(pod *corev1.Pod) (pause time.Duration) {
	if pause = backOff; w.finished() {
		return pause
	}
	for _, c := range w.containers {
		if p := c.process.Load(); p != nil && p.hasExited() {
			c.state = corev1.ContainerState{Terminated: p.exit}
		}
	}
	if seconds := pod.Spec.ActiveDeadlineSeconds; seconds != nil && w.killAt.IsZero() {
		if pause = min(pause, time.Until(w.status.StartTime.Add(time.Duration(*seconds)*time.Second))); pause <= 0 {
			w.status.Reason = "DeadlineExceeded"
			w.end(*pod.Spec.TerminationGracePeriodSeconds)
		}
	}
	if pod.DeletionTimestamp != nil && w.killAt.IsZero() {
		w.end(*pod.DeletionGracePeriodSeconds)
	}
	if w.killAt.IsZero() {
		pause = min(pause, w.startContainers(pod))
	} else if pause = time.Until(w.killAt); pause <= 0 {
		pause = backOff
		w.signal(func(*container) syscall.Signal { return syscall.SIGKILL })
	}
	w.setPhase()
	return pause
}

func (w *worker) end(graceSeconds int64) {
	w.killAt = time.Now().Add(time.Duration(graceSeconds) * time.Second)
	w.signal(func(c *container) syscall.Signal {
		return unix.SignalNum(string(*cmp.Or(cmp.Or(c.spec.Lifecycle, new(corev1.Lifecycle)).StopSignal, new(corev1.SIGTERM))))
	})
}

func (w *worker) signal(which func(*container) syscall.Signal) {
	for _, c := range w.containers {
		if c.state.Running != nil {
			c.process.Load().signal(which(c))
		}
	}
}

func (w *worker) startContainers(pod *corev1.Pod) (pause time.Duration) {
	for _, c := range w.containers {
		if c.state.Waiting != nil {
			if err := w.start(pod, c); err != nil {
				return retryDelay // The API server is down.
			}
		}
		if c.init && (c.state.Terminated == nil || c.state.Terminated.ExitCode != 0) {
			break
		}
	}
	return backOff
}

func (w *worker) finished() bool {
	return w.status.Phase == corev1.PodSucceeded || w.status.Phase == corev1.PodFailed
}

func (w *worker) setPhase() {
	has := func(test func(c *container) bool) bool { return slices.ContainsFunc(w.containers, test) }
	failed := func(c *container) bool { return c.state.Terminated != nil && c.state.Terminated.ExitCode != 0 }
	switch {
	case has(func(c *container) bool { return c.state.Running != nil && !c.init }):
		w.status.Phase = corev1.PodRunning
	case has(func(c *container) bool { return c.state.Running != nil }):
	case has(func(c *container) bool { return c.state.Waiting != nil }) && w.killAt.IsZero() && !has(func(c *container) bool { return c.init && failed(c) }):
	case has(func(c *container) bool { return failed(c) || c.state.Waiting != nil }) || w.status.Reason != "":
		w.status.Phase = corev1.PodFailed
	default:
		w.status.Phase = corev1.PodSucceeded
	}
	w.status.InitContainerStatuses, w.status.ContainerStatuses = nil, nil
	for _, c := range w.containers {
		status := corev1.ContainerStatus{Name: c.spec.Name, Image: c.spec.Image, State: c.state}
		if c.state.Waiting != nil && !w.killAt.IsZero() && w.finished() {
			status.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "ContainerStatusUnknown", ExitCode: 137}}
		}
		if c.init {
			w.status.InitContainerStatuses = append(w.status.InitContainerStatuses, status)
		} else {
			w.status.ContainerStatuses = append(w.status.ContainerStatuses, status)
		}
	}
}

// publish writes the status if it has changed, and finishes a deletion once nothing runs.
func (w *worker) publish(pod *corev1.Pod) error {
	api := w.kubelet.plane.REST
	if !reflect.DeepEqual(w.status, w.written) {
		// Protobuf costs the API server half of what a patch does. After a conflict, a newer pod is on its way.
		update, answer := *pod, new(corev1.Pod)
		update.Status = w.status
		update.Status.Conditions, update.Status.QOSClass = pod.Status.Conditions, pod.Status.QOSClass
		if err := api.Put().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("status").Body(&update).MaxRetries(0).Do(w.ctx).Into(answer); err != nil {
			return err
		}
		w.see(answer)
		w.written = w.status
	}
	if pod.DeletionTimestamp == nil || *pod.DeletionGracePeriodSeconds == 0 || !w.finished() {
		return nil
	}
	options := &metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &pod.UID}}
	return api.Delete().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).Body(options).Do(w.ctx).Error()
}
