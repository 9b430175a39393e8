package kubernetes

import (
	"context"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/plugins/internal/tracking"
)

// gangService is the headless Service that gives each gang's first pod a name in the cluster's DNS.
const gangService = "usher-gangs"

// gang holds its members back until all can start. Their claims are created without keyStart, so each
// pod gets as far as having its node, its address and its image. session.mu guards it.
type gang struct {
	size    int
	members map[string]*tracker
	// arrived has the pods that have got that far, and open is set once all have, or any has gone further.
	arrived map[string]bool
	open    bool
}

func (s *session) joinGang(t *tracker) {
	place := t.allocation.Gang
	if place == nil {
		return
	}
	if t.gang = s.gangs[place.FirstAllocationId]; t.gang == nil {
		t.gang = &gang{size: int(place.Size), members: map[string]*tracker{}, arrived: map[string]bool{}}
		s.gangs[place.FirstAllocationId] = t.gang
	}
	t.gang.members[t.name] = t
}

func (s *session) leaveGang(t *tracker) {
	if t.gang == nil {
		return
	}
	delete(t.gang.arrived, t.name)
	if delete(t.gang.members, t.name); len(t.gang.members) == 0 {
		delete(s.gangs, t.allocation.Gang.FirstAllocationId)
	}
}

// atGate reports whether only the claim keeps the pod from starting. The kubelet pulls a container's image before it looks up its variables.
func atGate(pod *corev1.Pod) bool {
	return slices.ContainsFunc(containersOf(pod), func(c corev1.ContainerStatus) bool {
		waiting := c.State.Waiting
		return waiting != nil && waiting.Reason == "CreateContainerConfigError" && strings.Contains(waiting.Message, "key "+keyStart)
	})
}

// see takes in a member's pod. g may be nil.
func (g *gang) see(name string, pod *corev1.Pod) {
	if g == nil || g.open {
		return
	}
	if g.arrived[name] = true; !atGate(pod) || pod.DeletionTimestamp != nil || endingOf(pod) != nil {
		delete(g.arrived, name)
	}
	if g.open = len(g.arrived) == g.size || !firstStart(pod).IsZero(); g.open {
		for _, member := range g.members {
			tracking.Nudge(member.wake)
		}
	}
}

// passGate lets a member start once its gang is complete.
func (t *tracker) passGate(ctx context.Context, pod *corev1.Pod) error {
	const annotationReleased = "usher/released"
	open := false
	n := t.update(func(*news) { open = t.gang != nil && t.gang.open })
	if !open || !n.startedAt.IsZero() || pod.DeletionTimestamp != nil || pod.Annotations[annotationReleased] != "" {
		return nil
	}
	if err := t.readClaim(ctx); err != nil || t.claim == nil || closed(t.claim) {
		return err
	}
	if t.claim.Data[keyStart] == nil {
		claim := t.claim.DeepCopy()
		claim.Data = merged(claim.Data, map[string][]byte{keyStart: []byte("1")})
		if err := t.writeClaim(ctx, claim); err != nil {
			return err
		}
	}
	// A change to the pod has the kubelet try again now, and not after its back-off.
	if _, err := t.patch(ctx, map[string]any{"metadata": map[string]any{"annotations": map[string]string{annotationReleased: "true"}}}); !refused(err) {
		return err
	}
	return nil
}

// createGangService does so once in a session. All the queues of a namespace share it.
func (s *session) createGangService(ctx context.Context) error {
	if s.hasGangService.Load() {
		return nil
	}
	_, err := s.cluster.do(ctx, s.cluster.request(http.MethodPost, "services").Body(&corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: gangService},
		Spec:       corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, PublishNotReadyAddresses: true, Selector: map[string]string{labelRank: "0"}},
	}))
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	s.hasGangService.Store(true)
	return nil
}
