package workload

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	nomad "github.com/hashicorp/nomad/api"
)

// The privileges that an operator can withhold from submitters.
const (
	privileged  = "privileged"
	hostPath    = "host_path"
	hostNetwork = "host_network"
	token       = "token"
)

// Privilege is a part of a group that reaches beyond its tasks' containers.
type Privilege struct {
	// Name is as in Capabilities.Withheld.
	Name string
	// Field, of Block, asks for it. Task is nil if that belongs to the group.
	Task  *nomad.Task
	Block any
	Field string
}

// Privileges lists what a group asks for. A setting with a reference counts as the worst that it could come to.
func Privileges(group *nomad.TaskGroup) (found []Privilege) {
	ask := func(name string, task *nomad.Task, block any, field string, asked bool) {
		if asked {
			found = append(found, Privilege{name, task, block, field})
		}
	}
	for _, volume := range group.Volumes {
		ask(hostPath, nil, volume, "type", volume != nil && volume.Type != "csi")
	}
	ask(hostNetwork, nil, group, "network", slices.ContainsFunc(group.Networks, takesHostPort))
	for _, service := range group.Services {
		for key, setting := range value(value(value(service).Connect).SidecarTask).Config {
			name := privilegeOf(key, setting)
			ask(name, nil, group, "service", name != "")
		}
	}
	for _, task := range group.Tasks {
		if task == nil {
			continue
		}
		if task.Driver != "raw_exec" { // It has no container to reach beyond.
			for _, key := range slices.Sorted(maps.Keys(task.Config)) {
				name := privilegeOf(key, task.Config[key])
				ask(name, task, task, "config."+key, name != "")
			}
		}
		ask(privileged, task, task, "csi_plugin", task.CSIPluginConfig != nil)
		ask(hostNetwork, task, task.Resources, "network", task.Resources != nil && slices.ContainsFunc(task.Resources.Networks, takesHostPort))
		ask(token, task, task, "identity", exposed(task.Identity) || slices.ContainsFunc(task.Identities, exposed))
		ask(token, task, task, "vault", task.Vault != nil)
		ask(token, task, task, "consul", task.Consul != nil)
	}
	return found
}

// CheckPrivileges refuses a group that asks for one that is withheld. usher does so at
// submission, but the allocator's config may have changed since.
func CheckPrivileges(group *nomad.TaskGroup, withheld []string) error {
	for _, p := range Privileges(group) {
		if slices.Contains(withheld, p.Name) {
			return fmt.Errorf("%s needs %q, which is not in allow in the queue's allocator block", p.Field, p.Name)
		}
	}
	return nil
}

func takesHostPort(network *nomad.NetworkResource) bool { return len(value(network).ReservedPorts) > 0 }

func exposed(identity *nomad.WorkloadIdentity) bool {
	return value(identity).Env || value(identity).File
}

// baselineCapabilities are those that the baseline Pod Security level lets a container add.
var baselineCapabilities = strings.Fields("audit_write chown dac_override fowner fsetid kill mknod net_bind_service setfcap setgid setpcap setuid sys_chroot")

// privilegeOf goes by the settings of the docker, podman, exec, exec2 and java drivers.
func privilegeOf(key string, setting any) string {
	unless := func(name string, harmless func(any) bool) string {
		if slices.ContainsFunc(items(setting), func(item any) bool { return !harmless(item) }) {
			return name
		}
		return ""
	}
	oneOf := func(words ...string) func(any) bool {
		return func(item any) bool {
			word, err := configText(item)
			return err == nil && (word == "" || slices.Contains(words, word))
		}
	}
	switch strings.ToLower(key) {
	case "privileged":
		return unless(privileged, oneOf("false"))
	case "cap_add":
		return unless(privileged, func(item any) bool {
			name, _ := item.(string)
			return slices.Contains(baselineCapabilities, strings.TrimPrefix(strings.ToLower(name), "cap_"))
		})
	case "pid_mode", "ipc_mode", "uts_mode", "userns_mode", "userns", "cgroupns":
		return unless(privileged, oneOf("private"))
	case "security_opt":
		return unless(privileged, oneOf("no-new-privileges", "no-new-privileges:true", "no-new-privileges=true"))
	case "devices", "sysctl", "runtime", "selinux_opts", "apparmor_profile", "socket":
		return unless(privileged, oneOf())
	case "network_mode":
		return unless(hostNetwork, oneOf("bridge", "default", "none"))
	case "volumes":
		return unless(hostPath, func(item any) bool {
			text, _ := item.(string)
			source, _, _ := strings.Cut(text, ":")
			return inTaskFolder(source)
		})
	case "mount", "mounts":
		return unless(hostPath, func(item any) bool {
			mount, _ := item.(map[string]any)
			source, _ := mount["source"].(string)
			return mount["type"] == "tmpfs" || mount["type"] == "bind" && inTaskFolder(source)
		})
	case "volume_driver", "unveil":
		return unless(hostPath, oneOf())
	}
	return ""
}

// items gives a setting as a list, whichever form HCL or JSON left it in.
func items(setting any) (list []any) {
	switch setting := setting.(type) {
	case nil:
	case []any:
		return setting
	case []string:
		for _, item := range setting {
			list = append(list, item)
		}
	case []map[string]any:
		for _, item := range setting {
			list = append(list, item)
		}
	default:
		return []any{setting}
	}
	return list
}

func inTaskFolder(source string) bool {
	folder, _, _ := strings.Cut(path.Clean(source), "/")
	return !strings.Contains(source, "${") && (folder == "local" || folder == "secrets")
}

// Withhold returns those of an allocator's privileges that its allow setting leaves out.
func Withhold(privileges, allow []string) ([]string, error) {
	for _, name := range allow {
		if !slices.Contains(privileges, name) {
			return nil, fmt.Errorf("%q is not one of %s", name, strings.Join(privileges, ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(privileges), func(name string) bool { return slices.Contains(allow, name) }), nil
}
