package kubernetes

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/usher/usher/plugins/allocator"
)

// sessionWith returns one whose API server sends what answer returns: an object, an error or a log.
func sessionWith(t *testing.T, answer func(*http.Request) any) *session {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
		switch body := answer(r).(type) {
		case string:
			fmt.Fprint(w, body)
		case *apierrors.StatusError:
			body.ErrStatus.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
			w.WriteHeader(int(body.ErrStatus.Code))
			_ = json.NewEncoder(w).Encode(body.ErrStatus)
		default:
			_ = json.NewEncoder(w).Encode(body)
		}
	}))
	t.Cleanup(server.Close)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(kubeconfig, fmt.Appendf(nil,
		"{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}", server.URL), 0o600))
	c, err := readConfig(block(fmt.Sprintf("kubeconfig = %q", kubeconfig)))
	require.NoError(t, err)
	cluster, err := connect(c)
	require.NoError(t, err)
	t.Cleanup(cluster.close)
	return newSession(c, cluster, allocator.Session{})
}

func TestAListThatExpiresMidwayIsNotTakenForTheWhole(t *testing.T) {
	var expired atomic.Bool
	s := sessionWith(t, func(r *http.Request) any {
		page := &corev1.NodeList{Items: make([]corev1.Node, 1)}
		switch query := r.URL.Query(); {
		case query.Has("watch"):
			<-r.Context().Done()
		case !query.Has("continue"):
			page.Continue = "more"
		case !expired.Swap(true):
			return apierrors.NewResourceExpired("the continue token is too old")
		}
		return page
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	listed := 0
	nodes := informer[*corev1.Node]{session: s, resource: nodeWatch, newList: func() runtime.Object { return new(corev1.NodeList) }}
	nodes.replace = func(all []*corev1.Node) {
		listed = len(all)
		cancel()
	}
	require.NoError(t, nodes.run(ctx, new(corev1.Node)))
	require.Equal(t, 2, listed, "the pods of a node that is left out would be lost")
}

func TestOneSweepSavesAllOutputThatKubeletsWillGive(t *testing.T) {
	const each = 200
	var refusals atomic.Int64
	s := sessionWith(t, func(r *http.Request) any {
		switch {
		case path.Base(r.URL.Path) != "log":
			return &corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{Name: path.Base(r.URL.Path), Annotations: map[string]string{annotationClosed: "then", annotationPod: podUnread}},
				Data:       map[string][]byte{keyOutcome: []byte("{}")},
			}
		case strings.Contains(r.URL.Path, "/silent-"):
			refusals.Add(1)
			return apierrors.NewServiceUnavailable("no answer from the kubelet")
		}
		return "output"
	})
	var claims []*metav1.ObjectMeta
	for _, node := range []string{"back", "silent"} {
		for i := range each {
			pod := startedPod(corev1.PodSucceeded, exited("main", 0)).pod
			pod.Name, pod.Spec.NodeName = fmt.Sprint(node, "-", i), node
			s.pods[pod.Name] = pod
			claims = append(claims, &metav1.ObjectMeta{Name: pod.Name, Annotations: map[string]string{annotationPod: podUnread}})
		}
	}
	s.saveUnread(t.Context(), claims)
	for at, claim := range claims {
		require.Equal(t, []string{podSpent, podUnread}[at/each], claim.Annotations[annotationPod], claim.Name)
	}
	require.EqualValues(t, triesPerKubelet, refusals.Load())
}
