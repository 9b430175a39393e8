package kubernetes

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// informer hands a resource's objects, in all namespaces, to the session. It is client-go's
// reflector without the usual cache, since a few numbers are all that is kept of others' pods.
type informer[T runtime.Object] struct {
	session  *session
	resource string
	newList  func() runtime.Object
	// These run with session.mu held.
	set, remove func(T)
	replace     func([]T)
}

func (i informer[T]) run(ctx context.Context, example T) error {
	// The default lets half a minute pass before it finds that the API server is back.
	backoff := wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 0.5, Steps: 10, Cap: 3 * time.Second}
	source := &cache.ListWatch{ListWithContextFunc: i.list, WatchFuncWithContext: i.watch}
	cache.NewReflectorWithOptions(cache.ToListWatcherWithWatchListSemantics(source, i), example, i,
		cache.ReflectorOptions{Name: i.resource, Backoff: &backoff}).RunWithContext(ctx)
	return nil
}

// IsWatchListSemanticsUnSupported turns off streaming lists, which never end on an etcd that reports no progress.
func (i informer[T]) IsWatchListSemanticsUnSupported() bool { return true }

func (i informer[T]) request(options metav1.ListOptions) *rest.Request {
	c := i.session.cluster
	return c.api.Get().Resource(i.resource).VersionedParams(&options, c.codec).MaxRetries(0)
}

func (i informer[T]) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	// With no version the list is current, and comes in pages.
	options.ResourceVersion, options.Limit = "", 500
	page := i.newList()
	result, err := i.session.cluster.do(ctx, i.request(options))
	if err == nil {
		err = result.Into(page)
	}
	if pods, ok := page.(*corev1.PodList); ok {
		for at := range pods.Items {
			slim(&pods.Items[at])
		}
	}
	if err != nil {
		i.note(err)
	}
	if apierrors.IsResourceExpired(err) {
		// Told of that, the reflector would ask once more, and take the first page for the whole list.
		err = errors.New("the list expired between its pages")
	}
	return page, err
}

func (i informer[T]) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.Watch = true
	events, err := i.request(options).Watch(ctx)
	i.note(err)
	return events, err
}

func (i informer[T]) note(err error) {
	if err == nil {
		i.session.setFault(i.resource, "")
	} else if !apierrors.IsResourceExpired(err) { // The reflector lists again.
		i.session.setFault(i.resource, i.session.cluster.describe(err))
	}
}

func (i informer[T]) apply(change func()) error {
	i.session.mu.Lock()
	defer i.session.mu.Unlock()
	change()
	i.session.reportCapacity()
	return nil
}

func (i informer[T]) Add(object any) error    { return i.Update(object) }
func (i informer[T]) Update(object any) error { return i.apply(func() { i.set(object.(T)) }) }
func (i informer[T]) Delete(object any) error { return i.apply(func() { i.remove(object.(T)) }) }
func (i informer[T]) Resync() error           { return nil }

func (i informer[T]) Replace(objects []any, _ string) error {
	all := make([]T, len(objects))
	for at, object := range objects {
		all[at] = object.(T)
	}
	return i.apply(func() { i.replace(all) })
}

// slim drops the bulk of a pod, which nothing here reads.
func slim(pod *corev1.Pod) {
	pod.ManagedFields, pod.Spec.Volumes, pod.Spec.Affinity = nil, nil, nil
	if pod.Labels[labelQueue] == "" {
		pod.Annotations = nil
	}
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for at, c := range containers {
			containers[at] = corev1.Container{Name: c.Name, Resources: c.Resources, RestartPolicy: c.RestartPolicy}
		}
	}
}
