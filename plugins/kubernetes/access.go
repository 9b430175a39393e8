package kubernetes

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/usher/usher/plugins/internal/ctxtime"
	"github.com/usher/usher/plugins/internal/tracking"
)

// recheckInterval is how soon a mended kubeconfig, role or namespace is noticed.
const recheckInterval = time.Second

// permissions is all that usher needs, but for creating the gangs' Service. examples/kubernetes/rbac.yaml grants them.
var permissions = []struct {
	resource, verbs string
	everywhere      bool
}{
	{"nodes", "list watch", true},
	{"pods", "list watch", true},
	{"pods", "create get patch delete", false},
	{"pods/log", "get", false},
	{"secrets", "create get list update delete", false},
}

// checkAccess says what would keep usher from seeing an allocation through, before any is placed.
func (c *cluster) checkAccess(ctx context.Context) (fault string) {
	var lacking []string
	for _, p := range permissions {
		namespace, where := c.namespace, fmt.Sprintf("in namespace %q", c.namespace)
		if p.everywhere {
			namespace, where = "", "in the whole cluster"
		}
		for verb := range strings.FieldsSeq(p.verbs) {
			if allowed, err := c.may(ctx, verb, p.resource, namespace); err != nil {
				return c.describe(err)
			} else if !allowed {
				lacking = append(lacking, fmt.Sprintf("%s %s %s", verb, p.resource, where))
			}
		}
	}
	if lacking != nil {
		return fmt.Sprintf("%s denies usher permission to %s", c.name, strings.Join(lacking, "; "))
	}
	trial := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{GenerateName: "usher-"}}
	if _, err := c.do(ctx, c.request(http.MethodPost, "secrets").Param("dryRun", metav1.DryRunAll).Body(trial)); apierrors.IsNotFound(err) {
		return fmt.Sprintf("%s has no namespace %q: create it, or change namespace in the allocator block", c.name, c.namespace)
	}
	return ""
}

// may sends a SelfSubjectAccessReview, which every account is allowed.
func (c *cluster) may(ctx context.Context, verb, resource, namespace string) (bool, error) {
	resource, subresource, _ := strings.Cut(resource, "/")
	question, _ := json.Marshal(map[string]any{"spec": map[string]any{"resourceAttributes": map[string]string{
		"verb": verb, "resource": resource, "subresource": subresource, "namespace": namespace,
	}}})
	result, err := c.do(ctx, c.api.Post().AbsPath("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews").MaxRetries(0).
		SetHeader("Content-Type", runtime.ContentTypeJSON).SetHeader("Accept", runtime.ContentTypeJSON).Body(question))
	if err != nil {
		return false, err
	}
	var answer struct{ Status struct{ Allowed bool } }
	body, _ := result.Raw()
	err = json.Unmarshal(body, &answer)
	return answer.Status.Allowed, err
}

// watchAccess checks at the start, and again for as long as something is wrong.
// It ends the session if the kubeconfig has changed by then, so that the next one reads it.
func (s *session) watchAccess(ctx context.Context) error {
	for {
		fault := s.cluster.checkAccess(ctx)
		s.setFault(accessCheck, fault)
		if now, _ := os.ReadFile(s.config.Kubeconfig); fault != "" && !bytes.Equal(now, s.cluster.kubeconfig) {
			return fmt.Errorf("kubeconfig %s has changed, and is read again", s.config.Kubeconfig)
		}
		if !ctxtime.Sleep(ctx, recheckInterval) || fault == "" && !tracking.Wait(ctx, s.doubt, time.Time{}) {
			return nil
		}
	}
}
