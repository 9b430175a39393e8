package kubernetes

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/usher/usher/plugins/internal/tracking"
)

// This file takes in what the informers see. All of it runs with session.mu held.

func (s *session) setNode(node *corev1.Node) {
	node.ManagedFields, node.Status.Images = nil, nil
	s.putNode(nodeID(node.Name), node)
}

func (s *session) removeNode(node *corev1.Node) { s.putNode(nodeID(node.Name), nil) }

func (s *session) putNode(id string, node *corev1.Node) {
	m := s.capacity.edit(id)
	if m.node = node; node == nil || !unreadySince(node).IsZero() {
		for pod := range m.ours {
			if t := s.trackers[pod.Name]; t != nil {
				tracking.Nudge(t.wake)
			}
		}
	}
}

func (s *session) replaceNodes(nodes []*corev1.Node) {
	listed := make(map[string]bool, len(nodes))
	for _, node := range nodes {
		listed[nodeID(node.Name)] = true
		s.setNode(node)
	}
	for id := range s.capacity.machines {
		if !listed[id] {
			s.putNode(id, nil)
		}
	}
}

func (s *session) setPod(pod *corev1.Pod)    { s.putPod(pod, false) }
func (s *session) removePod(pod *corev1.Pod) { s.putPod(pod, true) }

func (s *session) putPod(pod *corev1.Pod, gone bool) {
	s.capacity.setPod(pod, gone)
	// Anyone can give a pod in a namespace of their own that name and label.
	namespace, t := s.config.Namespace, s.trackers[pod.Name]
	if t != nil {
		namespace = t.cluster.namespace
	} else if known := s.pods[pod.Name]; known != nil {
		namespace = known.Namespace
	}
	if pod.Namespace != namespace || pod.Labels[labelQueue] != s.queue {
		return
	}
	slim(pod)
	if s.pods[pod.Name] = pod; gone {
		delete(s.pods, pod.Name)
	}
	if t != nil {
		t.see(pod, gone)
	}
}

func (s *session) replacePods(pods []*corev1.Pod) {
	s.capacity.forgetPods()
	clear(s.pods)
	for _, pod := range pods {
		s.putPod(pod, false)
	}
	// A pod that the list lacks was deleted unseen, or is newer than the list.
	for name, t := range s.trackers {
		if s.pods[name] == nil {
			t.news.stale = true
			tracking.Nudge(t.wake)
		}
	}
}

// lostAt is when the pods on a node count as lost, or zero.
func (s *session) lostAt(name string) (at time.Time, why string) {
	node := s.capacity.node(nodeID(name))
	switch {
	case name == "":
	case node == nil:
		at, why = time.Now(), "node "+name+" was removed from the cluster"
	case !unreadySince(node).IsZero():
		at, why = unreadySince(node).Add(s.config.LostAfter), "node "+name+" has not been ready for "+s.config.LostAfter.String()
	}
	// While the watches are down, the node may be back unseen.
	if again := time.Now().Add(recheckInterval); !at.IsZero() && at.Before(again) && s.faults[nodeWatch]+s.faults[podWatch] != "" {
		at = again
	}
	return at, why
}
