package kubernetes

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/klog/v2"

	"github.com/usher/usher/plugins/allocator"
)

// coreMHz makes one of a jobspec's MHz one millicore.
const coreMHz = 1000

// nodeID has the form that Nomad's tools expect, and shorten to eight characters.
func nodeID(name string) string {
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte("usher:kubernetes:"+name)).String()
}

// unreadySince is zero for a node that is ready.
func unreadySince(node *corev1.Node) time.Time {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue {
			return time.Time{}
		} else if condition.Type == corev1.NodeReady && !condition.LastTransitionTime.IsZero() {
			return condition.LastTransitionTime.Time
		}
	}
	return node.CreationTimestamp.Time
}

// takes reports whether the cluster's scheduler would bind a pod with this spec to the node, given room.
func takes(node *corev1.Node, spec *corev1.PodSpec) bool {
	repels := func(taint corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule && !tolerates(spec, taint)
	}
	return unreadySince(node).IsZero() && !node.Spec.Unschedulable && node.DeletionTimestamp == nil && node.Status.NodeInfo.OperatingSystem != "windows" &&
		labels.SelectorFromSet(spec.NodeSelector).Matches(labels.Set(node.Labels)) && !slices.ContainsFunc(node.Spec.Taints, repels)
}

func tolerates(spec *corev1.PodSpec, taint corev1.Taint) bool {
	return slices.ContainsFunc(spec.Tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(klog.Logger{}, &taint, true) })
}

// attributesOf gives each label as meta, and again with "." for "/", which HCL does not take in a name.
func attributesOf(node *corev1.Node) map[string]string {
	info := node.Status.NodeInfo
	attributes := map[string]string{
		"attr.kernel.name": info.OperatingSystem, "attr.kernel.version": info.KernelVersion, "attr.cpu.arch": info.Architecture,
		"attr.cpu.numcores": strconv.FormatInt(node.Status.Capacity.Cpu().Value(), 10), "attr.unique.hostname": node.Name,
		"attr.driver.docker": "1", "node.unique.name": node.Name, "node.class": node.Labels[corev1.LabelInstanceTypeStable],
	}
	maps.DeleteFunc(attributes, func(_, value string) bool { return value == "" })
	for key, value := range node.Labels {
		attributes["meta."+key] = value
		if _, taken := node.Labels[strings.Replace(key, "/", ".", 1)]; !taken {
			attributes["meta."+strings.Replace(key, "/", ".", 1)] = value
		}
	}
	return attributes
}

// extendedResources names a node's as devices: nvidia.com/gpu is "nvidia/gpu", with the model if a label tells it.
func extendedResources(node *corev1.Node) map[string]corev1.ResourceName {
	devices := map[string]corev1.ResourceName{}
	for _, resource := range slices.Sorted(maps.Keys(node.Status.Allocatable)) {
		domain, kind, extended := strings.Cut(string(resource), "/")
		if count := node.Status.Allocatable[resource]; !extended || count.Sign() <= 0 || strings.HasSuffix(domain, "kubernetes.io") {
			continue
		}
		parts, model := strings.Split(domain, "."), node.Labels[string(resource)+".product"]
		name := strings.TrimSuffix(parts[max(0, len(parts)-2)]+"/"+kind+"/"+model, "/")
		if devices[name] != "" {
			name = string(resource)
		}
		devices[name] = resource
	}
	return devices
}

// describeNode says what a node offers while others' pods request so much of it.
func describeNode(node *corev1.Node, others corev1.ResourceList) *allocator.Node {
	total := node.Status.Allocatable
	described := &allocator.Node{
		Id: nodeID(node.Name), Name: node.Name, Class: node.Labels[corev1.LabelInstanceTypeStable], Attributes: attributesOf(node), CoreMhz: coreMHz,
		Total: &allocator.Resources{CpuMhz: total.Cpu().MilliValue(), MemoryMb: total.Memory().Value() >> 20},
		Available: &allocator.Resources{
			CpuMhz:   max(0, total.Cpu().MilliValue()-others.Cpu().MilliValue()),
			MemoryMb: max(0, total.Memory().Value()-others.Memory().Value()) >> 20,
		},
	}
	devices := extendedResources(node)
	for _, name := range slices.Sorted(maps.Keys(devices)) {
		count, taken := total[devices[name]], others[devices[name]]
		device := &allocator.Device{Name: name, Count: count.Value(), Taken: min(taken.Value(), count.Value())}
		// NVIDIA's feature discovery gives it in MiB.
		if memory, err := strconv.ParseUint(node.Labels[string(devices[name])+".memory"], 10, 32); err == nil {
			device.Attributes = map[string]string{"memory": strconv.FormatUint(memory, 10) + " MiB"}
		}
		described.Devices = append(described.Devices, device)
	}
	return described
}
