package kubernetes

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/plugins/internal/ctxtime"
	"github.com/usher/usher/plugins/internal/tracking"
)

// maxFinished bounds the finished pods that a queue keeps. The oldest go first.
const maxFinished = 1000

// cleanUp deletes the queue's pods and claims once they are no longer needed, those of earlier leaders too.
func (s *session) cleanUp(ctx context.Context) error {
	retention := max(s.link.Handover.GetClaimRetention().AsDuration(), s.config.KeepFinished)
	interval := min(max(cmp.Or(s.config.KeepFinished, retention)/8, 100*time.Millisecond), 30*time.Second)
	orphans := map[string]time.Time{}
	pause := func() bool {
		next := time.Now().Add(interval)
		return ctxtime.Sleep(ctx, min(interval, 5*time.Second)) && tracking.Wait(ctx, s.leftover, next)
	}
	for alive := tracking.Wait(ctx, s.leading, time.Time{}); alive; alive = pause() {
		claims, err := s.listClaims(ctx)
		if err != nil {
			tracking.Nudge(s.leftover)
			continue
		}
		s.saveUnread(ctx, claims)
		pods, claims := s.expired(claims, orphans, retention)
		if len(pods)+len(claims) == 0 {
			continue
		}
		// Only the leader knows which outcomes are committed.
		if err := s.link.Report(ctx, s.checkpoint()); err != nil {
			return err
		}
		// After a failure, the next sweep tries again.
		for resource, objects := range map[string][]*metav1.ObjectMeta{"pods": pods, "secrets": claims} {
			for at := 0; at < len(objects) && !affectsAll(err); at++ {
				err = s.cluster.delete(ctx, resource, objects[at], metav1.DeleteOptions{})
			}
		}
	}
	return nil
}

// listClaims leaves out their data.
func (s *session) listClaims(ctx context.Context) (claims []*metav1.ObjectMeta, err error) {
	options := metav1.ListOptions{LabelSelector: labelQueue + "=" + s.queue, Limit: 1000}
	for {
		page, err := send[metav1.PartialObjectMetadataList](ctx, s.cluster, s.cluster.request(http.MethodGet, "secrets").
			SetHeader("Accept", "application/vnd.kubernetes.protobuf;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1").VersionedParams(&options, s.cluster.codec))
		if err != nil {
			return nil, err
		}
		for at := range page.Items {
			claims = append(claims, &page.Items[at].ObjectMeta)
		}
		if options.Continue = page.Continue; options.Continue == "" {
			return claims, nil
		}
	}
}

// halfDeleted holds between the API server's two steps, marking a pod and removing it. One that dies there leaves the pod until it is deleted again.
func halfDeleted(pod *corev1.Pod) bool {
	return pod.DeletionGracePeriodSeconds != nil && *pod.DeletionGracePeriodSeconds == 0
}

// expired picks what to delete. A claim goes only after its pod. orphans has, for each allocation
// that a restore has made usher forget, when it was first seen not to run.
func (s *session) expired(claims []*metav1.ObjectMeta, orphans map[string]time.Time, retention time.Duration) (pods, dueClaims []*metav1.ObjectMeta) {
	s.mu.Lock()
	defer s.mu.Unlock()
	byName := make(map[string]*metav1.ObjectMeta, len(claims))
	age := func(name string) time.Duration {
		since, err := time.Parse(time.RFC3339Nano, cmp.Or(byName[name], new(metav1.ObjectMeta)).Annotations[annotationClosed])
		if committed, ok := s.concluded[name]; ok {
			since = committed
		} else if err != nil {
			since = cmp.Or(orphans[name], time.Now())
			orphans[name] = since
		}
		return time.Since(since)
	}
	for _, claim := range claims {
		if byName[claim.Name] = claim; s.trackers[claim.Name] == nil && s.pods[claim.Name] == nil && age(claim.Name) > retention {
			dueClaims = append(dueClaims, claim)
		}
	}
	var kept []*corev1.Pod
	for name, pod := range s.pods {
		use := cmp.Or(byName[name], new(metav1.ObjectMeta)).Annotations[annotationPod]
		switch {
		case halfDeleted(pod):
			pods = append(pods, &pod.ObjectMeta)
		case s.trackers[name] != nil:
		case pod.DeletionTimestamp != nil || !finished(pod) && use == "":
		case !finished(pod), age(name) > retention, use == podSpent && age(name) >= s.config.KeepFinished:
			pods = append(pods, &pod.ObjectMeta)
		case use != "":
			kept = append(kept, pod)
		}
	}
	slices.SortFunc(kept, func(a, b *corev1.Pod) int { return cmp.Compare(age(b.Name), age(a.Name)) })
	for _, pod := range kept[:max(0, len(kept)-maxFinished)] {
		pods = append(pods, &pod.ObjectMeta)
	}
	for _, since := range []map[string]time.Time{s.concluded, orphans} {
		for name, at := range since {
			if byName[name] == nil && s.pods[name] == nil && time.Since(at) > retention {
				delete(since, name)
			}
		}
	}
	return pods, dueClaims
}
