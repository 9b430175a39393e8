package kubernetes

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/allocator/workload"
)

// A task's folders are where Nomad's docker driver puts them.
const (
	allocDir   = "/alloc"
	taskDir    = "/local"
	secretsDir = "/secrets"
)

const (
	volumeAlloc = "usher-alloc"
	volumeFiles = "usher-files"
)

// mounts goes by the path in the container.
type mounts map[string]corev1.VolumeMount

// list has each folder before what is in it.
func (m mounts) list() (all []corev1.VolumeMount) {
	for _, at := range slices.Sorted(maps.Keys(m)) {
		mount := m[at]
		mount.MountPath = at
		all = append(all, mount)
	}
	return all
}

// within returns what follows a folder in a clean path, if the path is the folder or lies in it.
func within(folder, name string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(name+"/", folder+"/")
	return strings.TrimSuffix(rest, "/"), ok
}

// setMounts gives a task its folders, with each file from the claim mounted on top.
func (b *podBuilder) setMounts(container *corev1.Container, task *allocator.Task, files []workload.File, volumes []string, shmSize string) error {
	emptyDir := func(purpose string, source corev1.EmptyDirVolumeSource) corev1.VolumeMount {
		return corev1.VolumeMount{Name: b.addVolume("usher-"+purpose+"-"+container.Name, corev1.VolumeSource{EmptyDir: &source}).Name}
	}
	own := mounts{
		allocDir:   {Name: volumeAlloc},
		taskDir:    emptyDir("local", corev1.EmptyDirVolumeSource{}),
		secretsDir: emptyDir("secrets", corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}),
	}
	if size, _ := strconv.ParseInt(shmSize, 10, 64); size > 0 {
		own["/dev/shm"] = emptyDir("shm", corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory, SizeLimit: resource.NewQuantity(size, resource.BinarySI)})
	}
	if task.PayloadFile != "" {
		files = slices.Insert(files, 0, workload.File{Destination: path.Join(taskDir, task.PayloadFile), Content: b.work.Allocation.Payload, Mode: 0o755})
	}
	for _, file := range files {
		// Under Docker, a task does not see what is elsewhere in its folder on the host.
		switch at := path.Join("/", file.Destination); {
		case strings.HasPrefix(at, allocDir+"/"):
			b.shared[at] = b.addFile(file)
		case strings.HasPrefix(at, taskDir+"/"), strings.HasPrefix(at, secretsDir+"/"):
			own[at] = b.addFile(file)
		}
	}
	all := maps.Clone(own)
	for _, volume := range volumes {
		if err := b.bind(all, own, volume); err != nil {
			return err
		}
	}
	container.VolumeMounts = slices.DeleteFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return all[m.MountPath].Name != "" })
	container.VolumeMounts = append(container.VolumeMounts, all.list()...)
	return nil
}

func (b *podBuilder) addFile(file workload.File) corev1.VolumeMount {
	key := b.store(file.Content)
	source := b.addVolume(volumeFiles, corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: b.pod.Name}}).Secret
	source.Items = append(source.Items, corev1.KeyToPath{Key: key, Path: key, Mode: new(int32(file.Mode.Perm()))})
	return corev1.VolumeMount{Name: volumeFiles, SubPath: key, ReadOnly: true}
}

// bind adds an entry of Docker's volumes: a path on the host, or a part of the task's own folders.
func (b *podBuilder) bind(all, own mounts, volume string) error {
	source, target, _ := strings.Cut(volume, ":")
	target, mode, _ := strings.Cut(target, ":")
	wrong := fmt.Errorf(`config: volumes: %q must be "SOURCE:/TARGET" or "SOURCE:/TARGET:ro", with a source in local/ or secrets/, or on the host`, volume)
	if !path.IsAbs(target) || !slices.Contains([]string{"", "ro", "rw"}, mode) {
		return wrong
	}
	target, readOnly := path.Clean(target), mode == "ro"
	if path.IsAbs(source) {
		name := fmt.Sprintf("usher-host-%d", len(b.pod.Spec.Volumes))
		b.addVolume(name, corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: source}})
		all[target] = corev1.VolumeMount{Name: name, ReadOnly: readOnly}
		return nil
	}
	source = "/" + path.Clean(source)
	for _, folder := range []string{taskDir, secretsDir} {
		if rest, ok := within(folder, source); ok {
			all[target] = corev1.VolumeMount{Name: own[folder].Name, SubPath: rest, ReadOnly: readOnly}
			for at, file := range own {
				if rest, ok := within(source, at); ok && file.Name == volumeFiles {
					all[path.Join(target, rest)] = file
				}
			}
			return nil
		}
	}
	return wrong
}
