package kubernetes

import (
	"time"

	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/resource"

	"github.com/usher/usher/plugins/allocator"
)

// machine is a node and the pods on it.
type machine struct {
	// node is nil if only pods or allocations have named it.
	node *corev1.Node
	// requests has each pod that is bound and has not finished.
	requests map[types.NamespacedName]corev1.ResourceList
	// ours has the allocations that usher counts itself, by their pods.
	ours     map[types.NamespacedName]*allocator.Allocation
	reported *allocator.Node
	// wasFull is when it was last seen at its limit on pods, and narrowed says that its offer is less for that limit.
	wasFull  time.Time
	narrowed bool
}

// capacity follows the cluster's nodes, by usher's IDs for them.
type capacity struct {
	spec     *corev1.PodSpec
	machines map[string]*machine
	dirty    map[string]bool
	// overflow is the CPU of the last allocation that found its node full, and overflowed when that was.
	overflow   int64
	overflowed time.Time
}

func newCapacity(spec *corev1.PodSpec) *capacity {
	return &capacity{spec: spec, machines: map[string]*machine{}, dirty: map[string]bool{}}
}

// edit returns a machine that is about to change.
func (c *capacity) edit(id string) *machine {
	if c.dirty[id] = true; c.machines[id] == nil {
		c.machines[id] = &machine{requests: map[types.NamespacedName]corev1.ResourceList{}, ours: map[types.NamespacedName]*allocator.Allocation{}}
	}
	return c.machines[id]
}

func (c *capacity) node(id string) *corev1.Node {
	if m := c.machines[id]; m != nil {
		return m.node
	}
	return nil
}

func (c *capacity) setPod(pod *corev1.Pod, gone bool) {
	if pod.Spec.NodeName == "" {
		return
	}
	id, name := nodeID(pod.Spec.NodeName), types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}
	m := c.machines[id]
	if m == nil || m.ours[name] == nil { // usher's own pods change no offer.
		m = c.edit(id)
	}
	if gone || finished(pod) || isPlaceholder(pod) {
		delete(m.requests, name)
	} else {
		m.requests[name] = resource.PodRequests(pod, resource.PodResourcesOptions{UseStatusResources: true})
	}
}

// isPlaceholder reports whether a pod is there only to make an autoscaler add a node. The cluster's scheduler evicts it for one of usher's.
func isPlaceholder(pod *corev1.Pod) bool {
	return pod.Labels[labelPlaceholder] == "true" && pod.Spec.Priority != nil && *pod.Spec.Priority < 0
}

func (c *capacity) forgetPods() {
	for id := range c.machines {
		clear(c.edit(id).requests)
	}
}

// others returns what the pods that usher does not count request, and how many they are.
func (m *machine) others() (sum corev1.ResourceList, pods int64) {
	sum = corev1.ResourceList{}
	for name, requests := range m.requests {
		if m.ours[name] != nil {
			continue
		}
		pods++
		for resource, amount := range requests {
			total := sum[resource]
			total.Add(amount)
			sum[resource] = total
		}
	}
	return sum, pods
}

// offer returns nil if the node takes no work.
func (c *capacity) offer(m *machine, now time.Time) *allocator.Node {
	if m.narrowed = false; m.node == nil || !takes(m.node, c.spec) {
		return nil
	}
	others, _ := m.others()
	offer := describeNode(m.node, others)
	if most := c.cpuWithinPodLimit(m, now); most < offer.Available.CpuMhz {
		offer.Available.CpuMhz, m.narrowed = most, true
	}
	return offer
}

// changes returns what differs from the last call, which is mostly nothing.
func (c *capacity) changes() *allocator.Capacity {
	change, now := new(allocator.Capacity), time.Now()
	for id := range c.dirty {
		m := c.machines[id]
		switch offer := c.offer(m, now); {
		case offer == nil && m.reported != nil:
			change.Removed, m.reported = append(change.Removed, id), nil
		case offer != nil && !proto.Equal(offer, m.reported):
			change.Nodes, m.reported = append(change.Nodes, offer), offer
		}
		if m.node == nil && len(m.requests)+len(m.ours) == 0 {
			delete(c.machines, id)
		}
	}
	clear(c.dirty)
	return change
}
