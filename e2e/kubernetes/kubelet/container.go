//go:build e2e && linux

package kubelet

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// start goes in the kubelet's order: the image, the variables, the process. It leaves the container's
// own troubles in its state, and returns those of the API server.
func (w *worker) start(pod *corev1.Pod, c *container) error {
	if c.spec.Image == MissingImage {
		c.state = waiting("ErrImagePull", "repository does not exist")
		return nil
	}
	secrets := map[string]*corev1.Secret{}
	secret := func(name string) (*corev1.Secret, error) {
		if secrets[name] != nil {
			return secrets[name], nil
		}
		secrets[name] = new(corev1.Secret)
		return secrets[name], w.kubelet.plane.Get(w.ctx, "namespaces/"+pod.Namespace+"/secrets/"+name, secrets[name])
	}
	env, err := w.environment(c.spec, secret)
	if missing := new(missingKey); errors.As(err, missing) || apierrors.IsNotFound(err) {
		c.state = waiting("CreateContainerConfigError", err.Error())
		return nil
	} else if err != nil {
		return err
	}
	argv := slices.Concat(c.spec.Command, c.spec.Args)
	for at := range argv {
		argv[at] = expand(argv[at], env)
	}

	var p *process
	if w.mode == Simulated {
		seconds, _ := strconv.ParseFloat(argv[len(argv)-1], 64)
		p = simulate(seconds, w.nudge)
	} else {
		mounts, err := w.mounts(pod, c.spec, secret)
		if err != nil {
			return err
		}
		security := cmp.Or(c.spec.SecurityContext, new(corev1.SecurityContext))
		sandbox := sandbox{Argv: argv, Env: env, Dir: cmp.Or(c.spec.WorkingDir, "/"), Mounts: mounts, Hosts: w.kubelet.hosts(w.ctx, pod), User: security.RunAsUser}
		if p, err = sandbox.spawn(filepath.Join(w.dir, c.spec.Name), w.nudge); err != nil {
			c.state = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
				Reason: "StartError", Message: err.Error(), ExitCode: 128, StartedAt: metav1.Unix(0, 0), FinishedAt: metav1.Now(),
			}}
			return nil
		}
	}
	w.kubelet.countStart(pod.Namespace, env["NOMAD_JOB_ID"])
	c.process.Store(p)
	if c.state = (corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: p.started}}); p.hasExited() {
		c.state = corev1.ContainerState{Terminated: p.exit} // A kubelet too may never see a short one run.
	}
	return nil
}

// missingKey is worded as the kubelet's error is.
type missingKey struct{ key, secret string }

func (m missingKey) Error() string {
	return fmt.Sprintf("couldn't find key %s in Secret %s", m.key, m.secret)
}

func (w *worker) environment(spec *corev1.Container, secret func(string) (*corev1.Secret, error)) (map[string]string, error) {
	api, _ := url.Parse(w.kubelet.plane.Address)
	env := map[string]string{"PATH": "/usr/bin:/bin", "KUBERNETES_SERVICE_HOST": api.Hostname(), "KUBERNETES_SERVICE_PORT": api.Port()}
	for _, variable := range spec.Env {
		if variable.ValueFrom == nil {
			env[variable.Name] = expand(variable.Value, env)
			continue
		}
		ref := variable.ValueFrom.SecretKeyRef
		source, err := secret(ref.Name)
		if err != nil {
			return nil, err
		}
		value, found := source.Data[ref.Key]
		if !found {
			return nil, missingKey{ref.Key, source.Namespace + "/" + source.Name}
		}
		env[variable.Name] = string(value)
	}
	return env, nil
}

var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

func expand(text string, env map[string]string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		} else if value, ok := env[match[2:len(match)-1]]; ok {
			return value
		}
		return match
	})
}

// mounts fills the pod's volumes. A projected one is taken for the service account's.
func (w *worker) mounts(pod *corev1.Pod, spec *corev1.Container, secret func(string) (*corev1.Secret, error)) (all []mount, err error) {
	for _, wanted := range spec.VolumeMounts {
		volume := pod.Spec.Volumes[slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == wanted.Name })]
		dir := filepath.Join(w.dir, "volumes", volume.Name)
		err = errors.Join(os.MkdirAll(dir, 0o777), os.Chmod(dir, 0o777))
		write := func(name string, content []byte, mode int32) {
			path := filepath.Join(dir, name)
			if _, absent := os.Stat(path); absent != nil { // Another container may be running it.
				err = errors.Join(err, os.WriteFile(path, content, 0o600), os.Chmod(path, os.FileMode(mode)))
			}
		}
		switch {
		case volume.HostPath != nil:
			dir = volume.HostPath.Path
		case volume.Secret != nil:
			source, unread := secret(volume.Secret.SecretName)
			if unread != nil {
				return nil, unread
			}
			for _, item := range volume.Secret.Items {
				write(item.Path, source.Data[item.Key], *item.Mode)
			}
		case volume.Projected != nil:
			token, refusal := w.kubelet.plane.Token(w.ctx, pod.Namespace, pod.Spec.ServiceAccountName)
			ca, unread := os.ReadFile(w.kubelet.plane.CA)
			err = errors.Join(err, refusal, unread)
			write("token", []byte(token), 0o644)
			write("ca.crt", ca, 0o644)
		}
		source := filepath.Join(dir, wanted.SubPath)
		if _, absent := os.Stat(source); absent != nil {
			err = errors.Join(err, os.MkdirAll(source, 0o777))
		}
		if all = append(all, mount{source, wanted.MountPath, wanted.ReadOnly}); err != nil {
			return nil, err
		}
	}
	return all, nil
}
