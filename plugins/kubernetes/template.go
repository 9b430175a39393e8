package kubernetes

import (
	"cmp"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/usher/usher/plugins/internal/tracking"
)

// readTemplate reads the operator's base pod, which may be empty, and fills in the safe defaults.
func readTemplate(text string) (*corev1.PodTemplateSpec, error) {
	template := new(corev1.PodTemplateSpec)
	if err := yaml.UnmarshalStrict([]byte(text), template); err != nil {
		return nil, fmt.Errorf("it must be YAML with a pod's metadata and spec: %s", tracking.OneLine(err.Error()))
	}
	spec := &template.Spec
	switch {
	case len(spec.Containers) > 1 || len(spec.InitContainers) > 0:
		return nil, errors.New("it may have one container, from which each task's starts, and no initContainers: usher would not count their resources")
	case spec.Resources != nil:
		return nil, errors.New("remove spec.resources: each job states its own")
	case len(template.Finalizers) > 0:
		return nil, errors.New("remove metadata.finalizers: they would leave pods stuck in Terminating")
	case spec.NodeName != "" || requiresNodes(spec.Affinity):
		return nil, errors.New("usher chooses each pod's node, and goes by nodeSelector: remove nodeName and any required nodeAffinity")
	case cmp.Or(spec.RestartPolicy, corev1.RestartPolicyNever) != corev1.RestartPolicyNever || spec.ActiveDeadlineSeconds != nil:
		return nil, errors.New("usher retries tasks and limits their time: remove restartPolicy and activeDeadlineSeconds")
	case len(spec.Containers) == 0:
		spec.Containers = make([]corev1.Container, 1)
	}
	spec.RestartPolicy, spec.Containers[0].RestartPolicy = corev1.RestartPolicyNever, nil
	spec.AutomountServiceAccountToken = cmp.Or(spec.AutomountServiceAccountToken, new(false))
	spec.EnableServiceLinks = cmp.Or(spec.EnableServiceLinks, new(false))
	spec.SecurityContext = cmp.Or(spec.SecurityContext, new(corev1.PodSecurityContext))
	spec.SecurityContext.SeccompProfile = cmp.Or(spec.SecurityContext.SeccompProfile, &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault})
	return template, nil
}

func requiresNodes(affinity *corev1.Affinity) bool {
	return affinity != nil && affinity.NodeAffinity != nil && affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil
}

// fixesUser reports whether the operator has chosen whom tasks run as, which a jobspec must not undo.
func fixesUser(template *corev1.PodTemplateSpec) bool {
	container := template.Spec.Containers[0].SecurityContext
	return template.Spec.SecurityContext.RunAsUser != nil || container != nil && container.RunAsUser != nil
}
