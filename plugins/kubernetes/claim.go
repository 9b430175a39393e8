package kubernetes

import (
	"context"
	"net/http"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/tracking"
)

const (
	// Every container takes variableStart from keyStart, so none starts while the claim lacks that.
	keyStart      = "start"
	variableStart = "USHER_START"
	keyOutcome    = "outcome"

	// annotationNonce tells a tracker its own claim when the answer to creating it was lost.
	annotationNonce = "usher/nonce"
	// annotationClosed has the time from which the claim has let nothing start.
	annotationClosed = "usher/closed"
	// annotationPod says what the pod is still good for, once the claim has its outcome.
	annotationPod = "usher/pod"
	podSpent      = "spent"
	podHasOutput  = "has-output"
	podUnread     = "unread"
)

func closed(claim *corev1.Secret) bool {
	return claim != nil && claim.Annotations[annotationClosed] != ""
}

// outcomeIn is nil unless a claim has one.
func outcomeIn(claim *corev1.Secret) *allocator.Status {
	outcome := new(allocator.Status)
	if !closed(claim) || (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(claim.Data[keyOutcome], outcome) != nil {
		return nil
	}
	return outcome
}

// holdsClaim reports whether this tracker took the claim, and has not used it.
func (t *tracker) holdsClaim() bool {
	return t.claim != nil && t.nonce != "" && t.claim.Annotations[annotationNonce] == t.nonce
}

func (t *tracker) newClaim(annotation, value string, data map[string][]byte) *corev1.Secret {
	return &corev1.Secret{Data: data, ObjectMeta: metav1.ObjectMeta{
		Name: t.name, Labels: map[string]string{labelQueue: t.session.queue}, Annotations: map[string]string{annotation: value},
	}}
}

func (t *tracker) closedClaim() *corev1.Secret {
	return t.newClaim(annotationClosed, time.Now().UTC().Format(time.RFC3339Nano), map[string][]byte{})
}

func (t *tracker) concludedClaim(outcome *allocator.Status) *corev1.Secret {
	claim := t.closedClaim()
	claim.Annotations[annotationPod] = podSpent
	claim.Data[keyOutcome], _ = protojson.Marshal(outcome) // Its texts have been through OneLine.
	return claim
}

// takeClaim creates the claim, with the outcome at once if the allocation will never start. If there is one, it reads that.
func (t *tracker) takeClaim(ctx context.Context, data map[string][]byte, never *verdict) error {
	claim := t.newClaim(annotationNonce, t.nonce, data)
	if never != nil {
		claim = t.concludedClaim(t.status(nil, *never))
	}
	err := t.writeClaim(ctx, claim)
	if apierrors.IsAlreadyExists(err) {
		t.claim, err = get[corev1.Secret](ctx, t.cluster, "secrets", t.name)
	}
	return err
}

// writeClaim creates the claim, or replaces the version that was last read. So of two leaders' outcomes the first stands.
func (t *tracker) writeClaim(ctx context.Context, claim *corev1.Secret) error {
	c := t.cluster
	request := c.request(http.MethodPost, "secrets")
	if t.claim != nil {
		claim.ResourceVersion, request = t.claim.ResourceVersion, c.request(http.MethodPut, "secrets").Name(t.name)
	}
	written, err := send[corev1.Secret](ctx, c, request.Body(claim))
	if err == nil || apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		t.claim = written
	}
	return err
}

// readClaim makes sure that t.claim is nil only if there is none.
func (t *tracker) readClaim(ctx context.Context) (err error) {
	if t.claim == nil {
		t.claim, err = get[corev1.Secret](ctx, t.cluster, "secrets", t.name)
	}
	return err
}

// conclude puts the outcome and the end of the output in the claim, reports it, and deletes the pod.
func (t *tracker) conclude(ctx context.Context, outcome *allocator.Status) error {
	if err := t.readClaim(ctx); err != nil {
		return err
	}
	n := t.current()
	if outcomeIn(t.claim) == nil {
		claim := t.concludedClaim(outcome)
		t.saveOutput(ctx, n, claim)
		// A namespace that is being deleted takes no claim, and no pod either. The finished pod is the record then.
		if err := t.writeClaim(ctx, claim); refused(err) && !apierrors.IsNotFound(err) {
			t.finish(outcome)
			return nil
		} else if err != nil {
			return err
		}
	}
	t.finish(outcomeIn(t.claim))
	use := t.claim.Annotations[annotationPod]
	spent := n.pod != nil && !n.gone && t.session.config.KeepFinished == 0 && use == podSpent
	if use == podUnread || spent && t.cluster.delete(ctx, "pods", &n.pod.ObjectMeta, metav1.DeleteOptions{}) != nil {
		tracking.Nudge(t.session.leftover)
	}
	return nil
}
