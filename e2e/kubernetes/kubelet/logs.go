//go:build e2e && linux

package kubelet

import (
	"cmp"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// logRoutes answers the API server as a kubelet does.
func (k *Kubelet) logRoutes() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", func(w http.ResponseWriter, r *http.Request) {
		p := k.find(r.PathValue("namespace"), r.PathValue("pod"), r.PathValue("container"))
		if p == nil {
			http.Error(w, "the container is waiting to start", http.StatusBadRequest)
			return
		}
		stream := cmp.Or(r.FormValue("stream"), corev1.LogStreamAll)
		for sent := 0; ; {
			last := p.hasExited() || r.FormValue("follow") != "true"
			p.mu.Lock()
			fresh := p.output[stream][sent:]
			p.mu.Unlock()
			if _, err := w.Write(fresh); err != nil || last {
				return
			}
			sent += len(fresh)
			w.(http.Flusher).Flush()
			select {
			case <-time.After(20 * time.Millisecond):
			case <-p.exited:
			case <-r.Context().Done():
				return
			}
		}
	})
	return routes
}

func (k *Kubelet) find(namespace, name, container string) *process {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, w := range k.workers {
		for _, c := range w.containers {
			if pod := w.latest.Load(); pod.Namespace == namespace && pod.Name == name && c.spec.Name == container {
				return c.process.Load()
			}
		}
	}
	return nil
}
