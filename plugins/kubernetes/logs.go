package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/ctxtime"
	"github.com/usher/usher/plugins/internal/tracking"
)

const (
	followInterval = 100 * time.Millisecond
	// orderPatience is how long a follower waits for an allocation whose order may still be on its way.
	orderPatience = 10 * time.Second
	// The cluster may fail a reader so many times in a row: for some seconds, or a follower for two minutes.
	readerRetries, followerRetries = 6, 45
)

// Logs reads from the kubelet while there is a pod, and from the claim afterwards.
func (k *kubernetes) Logs(ctx context.Context, request *allocator.LogsRequest, out io.Writer) error {
	s := k.session.Load()
	if s == nil {
		return errors.New("the queue is not connected to Kubernetes yet")
	}
	if request.Stderr && !s.config.hasGate(gateSplitStreams) {
		return nil // It is mixed into the other stream.
	}
	r := &logReader{
		session: s, cluster: s.cluster.in(request.Details[detailNamespace]),
		name: podName(s.queue, request.AllocationId), stream: logStream{containerName(request.Task), request.Stderr},
		out: out, follow: request.Follow, offset: request.Offset, fromEnd: request.FromEnd, hadPod: request.Details[detailPod] != "", began: time.Now(),
	}
	retries := readerRetries
	if r.follow {
		retries = followerRetries
	}
	for failures := 0; ; {
		before, pause := r.offset, followInterval
		done, err := r.read(ctx)
		if err == nil || r.offset != before {
			failures = 0
		}
		switch {
		case done || r.broken != nil:
			return errors.Join(r.broken, err)
		case err != nil && failures == retries:
			return fmt.Errorf("cannot read the logs from Kubernetes: %s", reason(err))
		case err != nil:
			pause, failures = tracking.RetryDelay(failures), failures+1
		}
		if !ctxtime.Sleep(ctx, pause) {
			return ctx.Err()
		}
	}
}

type logReader struct {
	session *session
	cluster *cluster
	name    string
	stream  logStream
	follow  bool
	hadPod  bool
	began   time.Time

	out io.Writer
	// offset is that of the next byte to write or, while fromEnd is set, how far to go back.
	offset  int64
	fromEnd bool
	// broken is the error of out.
	broken error
}

// read copies what there is, and reports whether that is all.
func (r *logReader) read(ctx context.Context) (done bool, err error) {
	s := r.session
	s.mu.Lock()
	pod, live := s.pods[r.name], s.trackers[r.name] != nil
	_, concluded := s.concluded[r.name]
	s.mu.Unlock()
	if pod == nil && live {
		return !r.follow, nil
	} else if pod == nil {
		return r.readClaim(ctx, concluded)
	}
	at := slices.IndexFunc(containersOf(pod), func(c corev1.ContainerStatus) bool { return c.Name == r.stream.container && !startOf(c).IsZero() })
	if at < 0 {
		return !r.follow || !live, nil
	}
	if !live && !finished(pod) { // Its node is lost.
		return r.readClaim(ctx, concluded)
	}
	// A stream also ends when the kubelet rotates the file or restarts, so only one opened after the exit is sure to be whole.
	exited := containersOf(pod)[at].State.Terminated != nil || finished(pod)
	if err := r.readPod(ctx, pod, r.follow && !exited); err != nil && !live && r.broken == nil {
		return r.readClaim(ctx, concluded)
	} else if err != nil {
		return false, err
	}
	return exited || !r.follow, nil
}

// readPod reads from the start each time, since the kubelet knows lines and times, but no offsets.
func (r *logReader) readPod(ctx context.Context, pod *corev1.Pod, follow bool) error {
	log, err := r.session.openLog(ctx, pod, r.stream, follow && !r.fromEnd)
	if err != nil {
		return err
	}
	defer log.Close()
	if r.fromEnd {
		size, err := io.Copy(io.Discard, log)
		if err != nil {
			return err
		}
		r.seek(max(0, size-r.offset))
		return r.readPod(ctx, pod, follow)
	}
	if _, err = io.CopyN(io.Discard, log, r.offset); errors.Is(err, io.EOF) {
		return nil
	} else if err == nil {
		_, err = io.Copy(r, log)
	}
	return err
}

func (r *logReader) readClaim(ctx context.Context, concluded bool) (done bool, err error) {
	claim, err := get[corev1.Secret](ctx, r.cluster, "secrets", r.name)
	switch {
	case err != nil:
		return false, err
	case claim == nil && r.hadPod:
		return true, errors.New("the logs are gone: they last for the queue's claim_retention, or its allocator's keep_finished")
	case outcomeIn(claim) == nil:
		return !r.follow || concluded || time.Since(r.began) > orderPatience, nil
	}
	last := claim.Data[r.stream.key()]
	start, _ := strconv.ParseInt(string(claim.Data[r.stream.key()+".offset"]), 10, 64)
	if r.fromEnd {
		r.seek(max(start, start+int64(len(last))-r.offset))
	} else if r.offset < start {
		r.seek(start)
	}
	if rest := last[min(r.offset-start, int64(len(last))):]; len(rest) > 0 {
		_, _ = r.Write(rest) // The error is in r.broken.
	}
	return true, nil
}

func (r *logReader) seek(offset int64) {
	r.offset, r.fromEnd, r.broken = offset, false, allocator.LogAt(r.out, offset)
}

func (r *logReader) Write(data []byte) (n int, err error) {
	if r.broken == nil {
		n, r.broken = r.out.Write(data)
	}
	r.offset += int64(n)
	return n, r.broken
}
