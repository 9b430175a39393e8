package kubernetes

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAPodIsDeletedAgainOnlyIfItsDeletionWasCutShort(t *testing.T) {
	s := &session{config: new(config), pods: map[string]*corev1.Pod{}}
	for name, grace := range map[string]int64{"cut-short": 0, "terminating": 30} {
		s.pods[name] = &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name, DeletionTimestamp: new(metav1.Now()), DeletionGracePeriodSeconds: &grace},
			Status:     corev1.PodStatus{Phase: corev1.PodSucceeded},
		}
	}
	pods, _ := s.expired(nil, map[string]time.Time{}, time.Hour)
	require.Len(t, pods, 1)
	require.Equal(t, "cut-short", pods[0].Name)

	// One that no kubelet has would hold its allocation up.
	s.pods["cut-short"].Status.Phase, s.trackers = corev1.PodPending, map[string]*tracker{"cut-short": {}}
	pods, _ = s.expired(nil, map[string]time.Time{}, time.Hour)
	require.Len(t, pods, 1)
}
