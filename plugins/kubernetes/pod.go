package kubernetes

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/allocator/workload"
)

// annotationLeader names the container with which the others end.
const annotationLeader = "usher/leader"

// podBuilder makes the pod of one allocation, and the data of its claim.
type podBuilder struct {
	config *config
	work   *workload.Workload
	node   *corev1.Node
	pod    *corev1.Pod
	data   map[string][]byte
	// vars are those of a gang's member.
	vars map[string]string
	// shared has the files in /alloc, which every task sees.
	shared mounts
}

// translate needs no cluster, and its errors are the job's fault.
func translate(c *config, queue string, allocation *allocator.Allocation, node *corev1.Node) (*corev1.Pod, map[string][]byte, error) {
	work, err := workload.Decode(allocation)
	if err == nil {
		err = workload.CheckPrivileges(work.Group, c.withheld)
	}
	if err != nil {
		return nil, nil, err
	}
	template := c.template.DeepCopy()
	b := &podBuilder{config: c, work: work, node: node, data: map[string][]byte{}, shared: mounts{}, pod: &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: podName(queue, allocation.Id), Namespace: c.Namespace,
			Labels:      merged(template.Labels, map[string]string{labelQueue: queue, labelJob: dnsLabel(allocation.JobId, 63)}),
			Annotations: merged(template.Annotations, map[string]string{"usher/allocation": work.Name(), "usher/namespace": allocation.Namespace}),
		},
		Spec: template.Spec,
	}}
	if owner := allocation.GetOwner().GetName(); owner != "" {
		b.pod.Labels[labelOwner] = dnsLabel(owner, 63)
	}
	b.pin()
	b.setBackstop()
	b.tolerateAbsence()
	if allocation.Gang == nil {
		b.data[keyStart] = []byte("1")
	} else {
		b.joinGang(queue)
	}
	if err := b.addTasks(); err != nil {
		return nil, nil, err
	}
	size := 0
	for _, value := range b.data {
		size += len(value)
	}
	if size >= corev1.MaxSecretSize {
		return nil, nil, fmt.Errorf("its variables, templates and payload take %d KiB, and a Secret holds less than %d", size>>10, corev1.MaxSecretSize>>10)
	}
	return b.pod, b.data, nil
}

// pin leaves the binding to the cluster's scheduler. With nodeName, only the kubelet would find that others had taken the room.
func (b *podBuilder) pin() {
	spec := &b.pod.Spec
	spec.Affinity = cmp.Or(spec.Affinity, new(corev1.Affinity))
	spec.Affinity.NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{
			{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{b.node.Name}},
		}}},
	}}
}

// setBackstop has the kubelet end a task past its time limit if usher is gone. The kubelet's
// count includes pulling the image, so it gets all the time that starting may take on top.
func (b *podBuilder) setBackstop() {
	if a := b.work.Allocation; a.TimeLimit != nil && a.StartBy != nil {
		b.pod.Spec.ActiveDeadlineSeconds = new(seconds(a.TimeLimit.AsDuration() + max(0, time.Until(a.StartBy.AsTime())) + time.Minute))
	}
}

// tolerateAbsence keeps Kubernetes from evicting the pod from a node that is not ready before usher would give it up.
func (b *podBuilder) tolerateAbsence() {
	if b.config.LostAfter <= usualToleration {
		return
	}
	spec := &b.pod.Spec
	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		if !tolerates(spec, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoExecute}) {
			spec.Tolerations = append(spec.Tolerations, corev1.Toleration{
				Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(seconds(b.config.LostAfter)),
			})
		}
	}
}

// seconds is never 0, which as a grace period would delete a pod while its processes live on.
func seconds(d time.Duration) int64 { return int64(min(max(1, math.Ceil(d.Seconds())), math.MaxInt32)) }

func (b *podBuilder) joinGang(queue string) {
	gang, spec := b.work.Allocation.Gang, &b.pod.Spec
	first := podName(queue, gang.FirstAllocationId)
	b.pod.Labels[labelGang], b.pod.Labels[labelRank] = first, strconv.Itoa(int(gang.Rank))
	spec.Hostname, spec.Subdomain = b.pod.Name, gangService
	b.vars = workload.GangVars(gang, first+"."+gangService+"."+b.pod.Namespace+".svc")
}

func (b *podBuilder) addTasks() error {
	spec, grace := &b.pod.Spec, time.Duration(0)
	base := spec.Containers[0]
	spec.Containers = nil
	b.addVolume(volumeAlloc, corev1.VolumeSource{EmptyDir: new(corev1.EmptyDirVolumeSource)})
	for at, task := range b.work.Tasks() {
		container := base.DeepCopy()
		if err := b.fill(container, task, b.work.Group.Tasks[at]); err != nil {
			return fmt.Errorf("task %q: %w", task.Name, err)
		}
		b.pod.Annotations[annotationTask+container.Name] = task.Name
		switch grace = max(grace, task.KillTimeout.AsDuration()); {
		case task.Hook == "":
			spec.Containers = append(spec.Containers, *container)
		case task.Hook == "prestart" && !task.Sidecar:
			spec.InitContainers = append(spec.InitContainers, *container)
		default:
			return errors.New("of the lifecycle hooks, only prestart without sidecar is supported here")
		}
		if task.Leader && task.Hook == "" {
			b.pod.Annotations[annotationLeader] = container.Name
		}
	}
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for at := range containers {
			containers[at].VolumeMounts = append(containers[at].VolumeMounts, b.shared.list()...)
		}
	}
	spec.TerminationGracePeriodSeconds = new(seconds(grace))
	return nil
}

// addVolume returns the pod's volume of that name, which it adds if there is none.
func (b *podBuilder) addVolume(name string, source corev1.VolumeSource) *corev1.Volume {
	volumes := &b.pod.Spec.Volumes
	at := slices.IndexFunc(*volumes, func(v corev1.Volume) bool { return v.Name == name })
	if at < 0 {
		at, *volumes = len(*volumes), append(*volumes, corev1.Volume{Name: name, VolumeSource: source})
	}
	return &(*volumes)[at]
}

// store puts a value in the claim, and returns its key.
func (b *podBuilder) store(value []byte) string {
	key := strconv.Itoa(len(b.data))
	b.data[key] = value
	return key
}
