package kubernetes

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	nomad "github.com/hashicorp/nomad/api"
)

// dockerKeys are the settings of Nomad's docker driver that a pod can express. The first is required.
var dockerKeys = []string{
	"image", "command", "args", "entrypoint", "work_dir", "force_pull", "shm_size", "readonly_rootfs",
	"cap_add", "cap_drop", "volumes", "privileged", "network_mode",
}

// dockerConfig is a docker task's config, with its references still in it.
type dockerConfig struct {
	Image       word   `json:"image"`
	Command     word   `json:"command"`
	Args        []word `json:"args"`
	Entrypoint  []word `json:"entrypoint"`
	WorkDir     word   `json:"work_dir"`
	ForcePull   word   `json:"force_pull"`
	ShmSize     word   `json:"shm_size"`
	ReadOnly    word   `json:"readonly_rootfs"`
	CapAdd      []word `json:"cap_add"`
	CapDrop     []word `json:"cap_drop"`
	Volumes     []word `json:"volumes"`
	Privileged  word   `json:"privileged"`
	NetworkMode word   `json:"network_mode"`
}

// word is a string, or a number or bool that HCL would take for one.
type word string

func (w *word) UnmarshalJSON(text []byte) error {
	if text[0] == '"' || string(text) == "null" {
		return json.Unmarshal(text, (*string)(w))
	} else if text[0] == '[' || text[0] == '{' {
		return errors.New("must be a string")
	}
	*w = word(text)
	return nil
}

func (w word) isTrue() bool { return w == "true" }

func readDocker(task *nomad.Task) (*dockerConfig, error) {
	if task.Driver != "docker" {
		return nil, fmt.Errorf("driver %q is not supported here; use \"docker\"", task.Driver)
	}
	docker := new(dockerConfig)
	for _, key := range slices.Sorted(maps.Keys(task.Config)) {
		if !slices.Contains(dockerKeys, key) {
			return nil, fmt.Errorf("config: %q is not supported here; docker takes %s", key, strings.Join(dockerKeys, ", "))
		}
		// One at a time, so that the error can name it.
		setting, err := json.Marshal(map[string]any{key: task.Config[key]})
		if err != nil || json.Unmarshal(setting, docker) != nil {
			return nil, fmt.Errorf("config: %q has the wrong type", key)
		}
	}
	if _, err := strconv.ParseUint(string(docker.ShmSize), 10, 63); docker.ShmSize != "" && err != nil {
		return nil, errors.New(`config: "shm_size" must be a number of bytes`)
	}
	if !slices.Contains([]word{"", "bridge", "default", "host"}, docker.NetworkMode) {
		return nil, errors.New(`config: "network_mode" must be "bridge" or "host" here`)
	}
	if docker.Image == "" {
		return nil, errors.New(`config: "image" is required`)
	}
	return docker, nil
}

func texts(words ...word) []string {
	list := make([]string, len(words))
	for at, w := range words {
		list[at] = string(w)
	}
	return list
}
