package kubernetes

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	nomad "github.com/hashicorp/nomad/api"
	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/allocator/workload"
)

// fill makes a copy of the template's container into that of a task.
func (b *podBuilder) fill(container *corev1.Container, task *allocator.Task, spec *nomad.Task) error {
	docker, err := readDocker(spec)
	if err != nil {
		return err
	}
	if task.PayloadFile, err = b.work.PayloadFile(spec); err != nil {
		return err
	}
	place := workload.Place{Node: describeNode(b.node, nil), AllocDir: allocDir, TaskDir: taskDir, SecretsDir: secretsDir, Defaults: b.vars}
	env := workload.NewEnv(b.work.Allocation, task, place)
	files, err := env.RenderTemplates(task.Templates)
	if err != nil {
		return err
	}
	// As in Docker, the command follows the image's entrypoint.
	args := texts(docker.Args...)
	if docker.Command != "" {
		args = slices.Insert(args, 0, string(docker.Command))
	}
	entrypoint, volumes := texts(docker.Entrypoint...), texts(docker.Volumes...)
	written := slices.Concat(entrypoint, args)
	filled, err := env.TaskCommand(&allocator.Task{Command: string(docker.Image), WorkDir: string(docker.WorkDir), Args: slices.Concat(written, volumes)})
	if err != nil {
		return err
	}
	container.Name, container.Image, container.WorkingDir = containerName(task.Name), filled.Path, cmp.Or(filled.WorkDir, container.WorkingDir)
	if docker.ForcePull.isTrue() {
		container.ImagePullPolicy = corev1.PullAlways
	}

	bare := proto.CloneOf(task)
	bare.Env, bare.LiteralEnv, bare.Meta = nil, nil, nil
	granted, err := b.setResources(container, task)
	if err != nil {
		return err
	}
	b.setEnv(container, env.Vars, workload.NewEnv(b.work.Allocation, bare, place).Vars, granted)
	words := b.passWords(container, written, filled.Args)
	container.Command, container.Args = words[:len(entrypoint)], words[len(entrypoint):]
	return errors.Join(b.setSecurity(container, task, docker), b.setMounts(container, task, files, filled.Args[len(written):], string(docker.ShmSize)))
}

// verbatim keeps the kubelet from expanding $(NAME), and from making "$$" one dollar.
func verbatim(text string) string { return strings.ReplaceAll(text, "$", "$$") }

func (b *podBuilder) fromClaim(name, key string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
		LocalObjectReference: corev1.LocalObjectReference{Name: b.pod.Name}, Key: key,
	}}}
}

// setEnv writes only the public variables into the pod. All that the job sets may be secret.
func (b *podBuilder) setEnv(container *corev1.Container, vars, public map[string]string, hasDevices bool) {
	// NVIDIA's runtime goes by this, with which a job or its image could take GPUs that it was not given.
	const visible = "NVIDIA_VISIBLE_DEVICES"
	if delete(vars, visible); !hasDevices {
		vars[visible], public[visible] = "void", "void"
	}
	delete(vars, variableStart)
	container.Env = slices.DeleteFunc(container.Env, func(v corev1.EnvVar) bool { _, set := vars[v.Name]; return set })
	container.Env = append(container.Env, b.fromClaim(variableStart, keyStart))
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		if value := vars[name]; value == public[name] {
			container.Env = append(container.Env, corev1.EnvVar{Name: name, Value: verbatim(value)})
		} else {
			container.Env = append(container.Env, b.fromClaim(name, b.store([]byte(value))))
		}
	}
}

// passWords passes a word into which a variable was filled by way of the claim, and the others as they are.
func (b *podBuilder) passWords(container *corev1.Container, written, filled []string) []string {
	words := make([]string, len(written))
	for at := range written {
		if words[at] = verbatim(filled[at]); filled[at] != strings.ReplaceAll(written[at], "$${", "${") {
			name := "USHER_ARG_" + strconv.Itoa(at)
			container.Env, words[at] = append(container.Env, b.fromClaim(name, b.store([]byte(filled[at])))), "$("+name+")"
		}
	}
	return words
}

func megabytes(mb int64) resource.Quantity { return *resource.NewQuantity(mb<<20, resource.BinarySI) }

func (b *podBuilder) setResources(container *corev1.Container, task *allocator.Task) (hasDevices bool, err error) {
	cpu := *resource.NewMilliQuantity(task.CpuMhz+task.Cores*coreMHz, resource.DecimalSI)
	requests := merged(container.Resources.Requests, corev1.ResourceList{corev1.ResourceCPU: cpu, corev1.ResourceMemory: megabytes(task.MemoryMb)})
	limits := merged(container.Resources.Limits, corev1.ResourceList{corev1.ResourceMemory: megabytes(max(task.MemoryMb, task.MemoryMaxMb))})
	if task.MemoryMaxMb < 0 {
		delete(limits, corev1.ResourceMemory)
	}
	if delete(limits, corev1.ResourceCPU); task.Cores > 0 {
		limits[corev1.ResourceCPU] = cpu // With that, a kubelet that pins cores does so.
	}
	counts, devices := map[corev1.ResourceName]int64{}, extendedResources(b.node)
	for _, grant := range b.work.Allocation.Devices {
		if devices[grant.Name] == "" {
			return false, fmt.Errorf("%w: %s", errNoDevice, grant.Name)
		} else if grant.Task == task.Name {
			counts[devices[grant.Name]] += grant.Count
		}
	}
	for name, count := range counts {
		requests[name], limits[name] = *resource.NewQuantity(count, resource.DecimalSI), *resource.NewQuantity(count, resource.DecimalSI)
	}
	container.Resources.Requests, container.Resources.Limits = requests, limits
	return len(counts) > 0, nil
}

// errNoDevice is the one error of a translation that is not the job's fault.
var errNoDevice = errors.New("the node no longer has the device")

func (b *podBuilder) setSecurity(container *corev1.Container, task *allocator.Task, docker *dockerConfig) error {
	spec, security := &b.pod.Spec, cmp.Or(container.SecurityContext, new(corev1.SecurityContext))
	container.SecurityContext = security
	if docker.Privileged.isTrue() {
		security.Privileged = new(true)
	}
	if docker.ReadOnly.isTrue() {
		security.ReadOnlyRootFilesystem = new(true)
	}
	if len(docker.CapAdd)+len(docker.CapDrop) > 0 {
		security.Capabilities = cmp.Or(security.Capabilities, new(corev1.Capabilities))
		security.Capabilities.Add = append(security.Capabilities.Add, capabilities(docker.CapAdd)...)
		security.Capabilities.Drop = append(security.Capabilities.Drop, capabilities(docker.CapDrop)...)
	}
	if docker.NetworkMode == "host" {
		spec.HostNetwork, spec.DNSPolicy = true, cmp.Or(spec.DNSPolicy, corev1.DNSClusterFirstWithHostNet)
	}
	if signal := strings.ToUpper(task.KillSignal); signal != "" && b.config.hasGate(gateStopSignals) {
		container.Lifecycle = cmp.Or(container.Lifecycle, new(corev1.Lifecycle))
		container.Lifecycle.StopSignal, spec.OS = new(corev1.Signal(signal)), &corev1.PodOS{Name: corev1.Linux}
	}
	if task.User == "" {
		return nil
	}
	user, group, hasGroup := strings.Cut(task.User, ":")
	uid, userErr := strconv.ParseInt(user, 10, 32)
	gid, groupErr := strconv.ParseInt(group, 10, 32)
	if userErr != nil || hasGroup && groupErr != nil || fixesUser(b.config.template) {
		return errors.New(`user must be a number such as "1000" or "1000:1000", and the queue's pod_template must set none`)
	}
	if security.RunAsUser = &uid; hasGroup {
		security.RunAsGroup = &gid
	}
	return nil
}

func capabilities(names []word) (list []corev1.Capability) {
	for _, name := range names {
		list = append(list, corev1.Capability(strings.TrimPrefix(strings.ToUpper(string(name)), "CAP_")))
	}
	return list
}
