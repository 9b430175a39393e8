//go:build e2e && linux

package kubelet

import (
	"errors"
	"net"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// podStore gives each bound pod a worker, for as long as the API server has it.
type podStore struct{ *Kubelet }

func (s podStore) Add(object any) error { return s.Update(object) }
func (s podStore) Resync() error        { return nil }

func (s podStore) Update(object any) error {
	pod := object.(*corev1.Pod)
	s.mu.Lock()
	defer s.mu.Unlock()
	if w, mode := s.workers[pod.UID], s.modes[pod.Spec.NodeName]; w != nil {
		w.see(pod)
	} else if mode != Silent {
		s.pods++
		s.workers[pod.UID] = newWorker(s.Kubelet, pod, mode, net.IPv4(127, 1, byte(s.pods/250), byte(1+s.pods%250)).String())
		go s.workers[pod.UID].run()
	}
	return nil
}

func (s podStore) Delete(object any) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.forget(object.(*corev1.Pod).UID)
	return nil
}

func (s podStore) forget(pod types.UID) {
	if w := s.workers[pod]; w != nil {
		w.remove()
		delete(s.workers, pod)
	}
}

func (s podStore) Replace(objects []any, _ string) (err error) {
	listed := map[types.UID]bool{}
	for _, object := range objects {
		listed[object.(*corev1.Pod).UID], err = true, errors.Join(err, s.Update(object))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for pod := range s.workers {
		if !listed[pod] {
			s.forget(pod)
		}
	}
	return err
}
