package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const (
	// maxCalls takes the place of client-go's limit of 5 requests a second. The API server sheds load by itself.
	maxCalls    = 32
	callTimeout = time.Minute
)

// cluster is the API server. It has only a REST client for the core group, since the generated
// clients would bring every other group into the binary.
type cluster struct {
	api       *rest.RESTClient
	codec     runtime.ParameterCodec
	namespace string
	// name says which server it is, and where that came from.
	name string
	// kubeconfig is the file as it was read.
	kubeconfig []byte
	calls      chan struct{}
}

// connect reads the credentials, but does not call the API server.
func connect(c *config) (*cluster, error) {
	kubeconfig, _ := os.ReadFile(c.Kubeconfig) // credentials reports a file that cannot be read.
	settings, source, err := credentials(c)
	if err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), metav1.AddMetaToScheme(scheme)); err != nil {
		return nil, err
	}
	settings.APIPath, settings.GroupVersion = "/api", &corev1.SchemeGroupVersion
	settings.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	settings.ContentType, settings.AcceptContentTypes = runtime.ContentTypeProtobuf, runtime.ContentTypeProtobuf+","+runtime.ContentTypeJSON
	settings.UserAgent, settings.QPS, settings.WarningHandler = "usher", -1, rest.NoWarnings{}
	api, err := rest.RESTClientFor(settings)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", source, err)
	}
	return &cluster{
		api: api, codec: runtime.NewParameterCodec(scheme), namespace: c.Namespace, kubeconfig: kubeconfig,
		name: fmt.Sprintf("Kubernetes at %s (from %s)", api.Get().AbsPath("/").URL().Host, source), calls: make(chan struct{}, maxCalls),
	}, nil
}

func credentials(c *config) (settings *rest.Config, source string, err error) {
	if c.Kubeconfig == "" {
		if settings, err = rest.InClusterConfig(); err != nil {
			err = fmt.Errorf("set kubeconfig in the allocator block, or run the server in a pod with a service account's token: %w", err)
		}
		return settings, "the pod's service account", err
	}
	source = "kubeconfig " + c.Kubeconfig
	rules := &clientcmd.ClientConfigLoadingRules{ExplicitPath: c.Kubeconfig}
	file, err := rules.Load()
	if err == nil {
		// This loader, unlike kubectl's, never falls back on the pod's own account.
		settings, err = clientcmd.NewNonInteractiveClientConfig(*file, c.Context, new(clientcmd.ConfigOverrides), rules).ClientConfig()
	}
	if clientcmd.IsEmptyConfig(err) {
		err = errors.New("it has no current context with a cluster")
	}
	if err != nil {
		err = fmt.Errorf("cannot use %s: %w", source, err)
	}
	return settings, source, err
}

// in returns the same cluster with another namespace, if one is given. The config's may have changed since an allocation started.
func (c *cluster) in(namespace string) *cluster {
	other := *c
	other.namespace = cmp.Or(namespace, c.namespace)
	return &other
}

func (c *cluster) close() { utilnet.CloseIdleConnectionsFor(c.api.Client.Transport) }

// request is for a resource in the queue's namespace. It is sent once, so that every refusal is seen.
func (c *cluster) request(verb, resource string) *rest.Request {
	return c.api.Verb(verb).Namespace(c.namespace).Resource(resource).MaxRetries(0)
}

// do bounds how many requests run at once, and how long each takes.
func (c *cluster) do(ctx context.Context, request *rest.Request) (rest.Result, error) {
	select {
	case c.calls <- struct{}{}:
		defer func() { <-c.calls }()
	case <-ctx.Done():
		return rest.Result{}, ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	result := request.Do(ctx)
	return result, result.Error()
}

type object[T any] interface {
	*T
	runtime.Object
}

// send makes a request that is answered with an object.
func send[T any, P object[T]](ctx context.Context, c *cluster, request *rest.Request) (P, error) {
	result, err := c.do(ctx, request)
	if err != nil {
		return nil, err
	}
	answer := P(new(T))
	if err := result.Into(answer); err != nil {
		return nil, err
	}
	return answer, nil
}

// get makes a consistent read. It returns nil if there is no such object.
func get[T any, P object[T]](ctx context.Context, c *cluster, resource, name string) (P, error) {
	found, err := send[T, P](ctx, c, c.request(http.MethodGet, resource).Name(name))
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return found, err
}

// delete removes that very object, and no later one of its name. It is no error if it is gone.
func (c *cluster) delete(ctx context.Context, resource string, of *metav1.ObjectMeta, options metav1.DeleteOptions) error {
	if options.Preconditions == nil {
		options.Preconditions = &metav1.Preconditions{UID: &of.UID}
	}
	if _, err := c.do(ctx, c.in(of.Namespace).request(http.MethodDelete, resource).Name(of.Name).Body(&options)); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}
