//go:build e2e && linux

package controlplane

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Client is for the core group. The generated clients take a minute to compile.
type Client struct{ REST *rest.RESTClient }

// NewClient has no limit on its rate.
func NewClient(kubeconfig string) (*Client, error) {
	file, err := clientcmd.LoadFromFile(kubeconfig)
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	if err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	if err := corev1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	config.APIPath, config.GroupVersion, config.ContentType, config.QPS = "/api", &corev1.SchemeGroupVersion, runtime.ContentTypeProtobuf, -1
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	api, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, err
	}
	return &Client{api}, nil
}

// Get reads what is at a path below /api/v1, such as "nodes/one".
func (c *Client) Get(ctx context.Context, path string, into runtime.Object) error {
	return c.REST.Get().AbsPath("/api/v1", path).Do(ctx).Into(into)
}

// Create fills in the object from the answer.
func (c *Client) Create(ctx context.Context, path string, object runtime.Object) error {
	return c.REST.Post().AbsPath("/api/v1", path).Body(object).Do(ctx).Into(object)
}

// Patch merges in a change, which is anything that encodes as JSON.
func (c *Client) Patch(ctx context.Context, path string, change any) error {
	body, err := json.Marshal(change)
	if err != nil {
		return err
	}
	return c.REST.Patch(types.MergePatchType).AbsPath("/api/v1", path).Body(body).Do(ctx).Error()
}

// Delete waits for no kubelet.
func (c *Client) Delete(ctx context.Context, path string) error {
	return c.REST.Delete().AbsPath("/api/v1", path).Param("gracePeriodSeconds", "0").Do(ctx).Error()
}

// Token makes one for a service account.
func (c *Client) Token(ctx context.Context, namespace, account string) (string, error) {
	body, err := c.REST.Post().AbsPath("/api/v1/namespaces", namespace, "serviceaccounts", account, "token").
		SetHeader("Content-Type", runtime.ContentTypeJSON).SetHeader("Accept", runtime.ContentTypeJSON).Body([]byte(`{"spec": {}}`)).DoRaw(ctx)
	if err != nil {
		return "", err
	}
	var answer struct{ Status struct{ Token string } }
	err = json.Unmarshal(body, &answer)
	return answer.Status.Token, err
}
