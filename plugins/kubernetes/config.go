package kubernetes

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/usher/usher/plugins/allocator/workload"
	"github.com/usher/usher/plugins/base"
)

// The feature gates that matter here. A cluster without one drops the field in silence, so the operator names them.
const (
	gateStopSignals  = "ContainerStopSignals"
	gateSplitStreams = "PodLogsQuerySplitStreams"
)

// usualToleration is how long Kubernetes leaves a pod on a node that is not ready, unless the pod says otherwise.
const usualToleration = 5 * time.Minute

// config is the body of an allocator "kubernetes" block.
type config struct {
	// Kubeconfig is empty inside the cluster.
	Kubeconfig   string            `hcl:"kubeconfig,optional"`
	Context      string            `hcl:"context,optional"`
	Namespace    string            `hcl:"namespace"`
	NodeSelector map[string]string `hcl:"node_selector,optional"`
	Tolerations  []toleration      `hcl:"toleration,block"`
	PodTemplate  string            `hcl:"pod_template,optional"`
	Allow        []string          `hcl:"allow,optional"`
	FeatureGates []string          `hcl:"feature_gates,optional"`
	KeepFinished time.Duration     `hcl:"keep_finished,optional"`
	LostAfter    time.Duration     `hcl:"lost_after,optional"`

	// template is what every pod starts from. It has the node selector and the tolerations too, and one container.
	template *corev1.PodTemplateSpec
	withheld []string
}

type toleration struct {
	Key    string  `hcl:"key"`
	Value  *string `hcl:"value,optional"`
	Effect string  `hcl:"effect,optional"`
}

func readConfig(block base.Config) (*config, error) {
	c := &config{LostAfter: usualToleration}
	if err := block.Decode(c); err != nil {
		return nil, err
	}
	var faults []error
	check := func(attribute string, err error) {
		if err != nil {
			faults = append(faults, block.Errorf(attribute, "%v.", err))
		}
	}
	if problems := validation.IsDNS1123Label(c.Namespace); problems != nil {
		check("namespace", errors.New(problems[0]))
	}
	if c.Context != "" && c.Kubeconfig == "" {
		check("context", errors.New("it names a part of a kubeconfig, so set kubeconfig too"))
	}
	_, err := labels.ValidatedSelectorFromSet(c.NodeSelector)
	check("node_selector", err)
	c.withheld, err = workload.Withhold([]string{"privileged", "host_path", "host_network"}, c.Allow)
	check("allow", err)
	if slices.ContainsFunc(c.FeatureGates, func(gate string) bool { return gate != gateStopSignals && gate != gateSplitStreams }) {
		check("feature_gates", errors.New("only "+gateStopSignals+" and "+gateSplitStreams+" matter here"))
	}
	if c.template, err = readTemplate(c.PodTemplate); err != nil {
		check("pod_template", err)
		return nil, errors.Join(faults...)
	}

	spec := &c.template.Spec
	spec.NodeSelector = merged(spec.NodeSelector, c.NodeSelector)
	for _, t := range c.Tolerations {
		check("toleration", t.check())
		spec.Tolerations = append(spec.Tolerations, t.convert())
	}
	return c, errors.Join(faults...)
}

func (c *config) hasGate(gate string) bool { return slices.Contains(c.FeatureGates, gate) }

func (t toleration) check() error {
	effects := []string{"NoSchedule", "PreferNoSchedule", "NoExecute"}
	if problems := validation.IsQualifiedName(t.Key); problems != nil {
		return errors.New("key: " + problems[0])
	} else if t.Effect != "" && !slices.Contains(effects, t.Effect) {
		return errors.New("effect must be one of " + strings.Join(effects, ", "))
	}
	return nil
}

func (t toleration) convert() corev1.Toleration {
	converted := corev1.Toleration{Key: t.Key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffect(t.Effect)}
	if t.Value != nil {
		converted.Operator, converted.Value = corev1.TolerationOpEqual, *t.Value
	}
	return converted
}

// merged returns a new map, in which later entries replace earlier ones.
func merged[M ~map[K]V, K comparable, V any](all ...M) M {
	sum := M{}
	for _, one := range all {
		maps.Copy(sum, one)
	}
	return sum
}
