package kubernetes

import (
	"context"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// keptOutput is how much of a pod's output its claim takes. Claims are in etcd, which is small.
	keptOutput = 16 << 10
	// outputPatience bounds how long an outcome waits for a kubelet to hand over the output.
	outputPatience = 5 * time.Second
	// triesPerKubelet is how many failures a sweep takes from one, so that those that do not answer hold it up little.
	triesPerKubelet = 3
)

// logStream is one stream of one container's output.
type logStream struct {
	container string
	stderr    bool
}

// key names the end of the output in a claim. With ".offset" it names where that starts.
func (l logStream) key() string {
	if l.stderr {
		return "stderr." + l.container
	}
	return "stdout." + l.container
}

func (s *session) openLog(ctx context.Context, pod *corev1.Pod, stream logStream, follow bool) (io.ReadCloser, error) {
	options := &corev1.PodLogOptions{Container: stream.container, Follow: follow}
	if s.config.hasGate(gateSplitStreams) {
		if options.Stream = new(corev1.LogStreamStdout); stream.stderr {
			options.Stream = new(corev1.LogStreamStderr)
		}
	}
	return s.cluster.in(pod.Namespace).request(http.MethodGet, "pods").Name(pod.Name).SubResource("log").VersionedParams(options, s.cluster.codec).Stream(ctx)
}

// tail keeps the last of what is written to it.
type tail struct {
	last    []byte
	skipped int64
	// whole says that the output was read to its end.
	whole bool
}

func (t *tail) Write(data []byte) (int, error) {
	t.last = append(t.last, data...)
	t.cut(keptOutput)
	return len(data), nil
}

func (t *tail) cut(size int) {
	extra := max(0, len(t.last)-size)
	t.last, t.skipped = t.last[extra:], t.skipped+int64(extra)
}

// capture reads the output of a pod's containers, to keep when the pod is gone.
type capture struct {
	tails   map[logStream]*tail
	readers sync.WaitGroup
	cancel  context.CancelFunc
}

// startCapture returns once the kubelet has answered for each container that has started.
func (s *session) startCapture(ctx context.Context, pod *corev1.Pod, follow bool) *capture {
	c := &capture{tails: map[logStream]*tail{}}
	ctx, c.cancel = context.WithCancel(ctx)
	defer time.AfterFunc(outputPatience, c.cancel).Stop()
	for _, container := range containersOf(pod) {
		for _, stream := range []logStream{{container.Name, false}, {container.Name, true}} {
			if startOf(container).IsZero() || stream.stderr && !s.config.hasGate(gateSplitStreams) {
				continue
			}
			kept := new(tail)
			c.tails[stream] = kept
			if log, err := s.openLog(ctx, pod, stream, follow); err == nil {
				c.readers.Go(func() {
					defer log.Close()
					_, err := io.Copy(kept, log)
					kept.whole = err == nil
				})
			}
		}
	}
	return c
}

// followOutput is for a pod that is being deleted. Its output will go with it, as soon as it has finished.
func (t *tracker) followOutput(ctx context.Context, pod *corev1.Pod) {
	if t.output == nil && !firstStart(pod).IsZero() {
		t.output = t.session.startCapture(ctx, pod, true)
	}
}

// saveOutput puts the end of the output in a claim, and notes there what the pod is still good for.
func (t *tracker) saveOutput(ctx context.Context, n news, claim *corev1.Secret) {
	if t.output != nil {
		t.output.save(claim)
	} else if n.pod != nil && !n.gone {
		t.session.startCapture(ctx, n.pod, false).save(claim)
	}
}

func (c *capture) save(claim *corev1.Secret) {
	defer c.cancel()
	defer time.AfterFunc(outputPatience, c.cancel).Stop()
	c.readers.Wait()
	use, size, streams := podSpent, 0, 0
	for _, kept := range c.tails {
		size, streams = size+len(kept.last), streams+min(1, len(kept.last))
	}
	for stream, kept := range c.tails {
		if size > keptOutput {
			kept.cut(keptOutput / streams)
		}
		if kept.skipped > 0 {
			use = podHasOutput
		} else if !kept.whole && use == podSpent {
			use = podUnread
		}
		if len(kept.last) > 0 {
			claim.Data[stream.key()], claim.Data[stream.key()+".offset"] = kept.last, strconv.AppendInt(nil, kept.skipped, 10)
		}
	}
	claim.Annotations[annotationPod] = use
}

// saveUnread tries again for the finished pods whose kubelets did not answer, and notes the result in the claims given.
func (s *session) saveUnread(ctx context.Context, claims []*metav1.ObjectMeta) {
	byNode := map[string][]*corev1.Pod{}
	unread := map[string]*metav1.ObjectMeta{}
	s.mu.Lock()
	for _, claim := range claims {
		if pod := s.pods[claim.Name]; claim.Annotations[annotationPod] == podUnread && pod != nil && finished(pod) {
			byNode[pod.Spec.NodeName], unread[pod.Name] = append(byNode[pod.Spec.NodeName], pod), claim
		}
	}
	s.mu.Unlock()

	var readers errgroup.Group
	readers.SetLimit(2 * maxCalls)
	for _, pods := range byNode {
		readers.Go(func() error {
			failures := 0
			for _, at := range rand.Perm(len(pods)) { // Some may never be readable, and must not always come first.
				if saved := s.saveAgain(ctx, pods[at]); saved != nil {
					unread[pods[at].Name].Annotations = saved.Annotations
				} else if failures++; failures == triesPerKubelet {
					break
				}
			}
			return nil
		})
	}
	_ = readers.Wait()
}

// saveAgain returns the claim with the pod's output in it, or nil if the next sweep must try again.
func (s *session) saveAgain(ctx context.Context, pod *corev1.Pod) *corev1.Secret {
	claim, _ := get[corev1.Secret](ctx, s.cluster, "secrets", pod.Name)
	if outcomeIn(claim) == nil {
		return nil
	}
	if s.startCapture(ctx, pod, false).save(claim); claim.Annotations[annotationPod] == podUnread {
		return nil
	}
	if _, err := s.cluster.do(ctx, s.cluster.request(http.MethodPut, "secrets").Name(claim.Name).Body(claim)); err != nil {
		return nil
	}
	return claim
}
