package workload

import (
	"encoding/json"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPrivileges(t *testing.T) {
	config := func(settings string) string { return `"Tasks": [{"Driver": "docker", "Config": {` + settings + `}}]` }
	for group, want := range map[string]string{
		config(`"image": "a", "privileged": false, "cap_add": ["CAP_CHOWN"], "network_mode": "bridge", "pid_mode": "private"`): "",
		config(`"volumes": ["local/a:/a"], "mount": [{"type": "tmpfs"}, {"type": "bind", "source": "secrets"}]`):               "",
		`"Networks": [{"DynamicPorts": [{"Label": "a"}]}], "Volumes": {"a": {"Type": "csi"}}`:                                  "",

		config(`"privileged": "${NOMAD_META_wish}"`):                                           "privileged",
		config(`"cap_add": ["chown", "all"]`):                                                  "privileged",
		config(`"pid_mode": "host"`):                                                           "privileged",
		config(`"security_opt": ["seccomp=unconfined"]`):                                       "privileged",
		config(`"devices": [{"host_path": "/dev/sda"}]`):                                       "privileged",
		`"Services": [{"Connect": {"SidecarTask": {"Config": {"privileged": true}}}}]`:         "privileged",
		config(`"volumes": ["local/../../..:/a"]`):                                             "host_path",
		config(`"volumes": ["local/${NOMAD_META_up}:/a"]`):                                     "host_path",
		config(`"mount": {"type": "volume", "source": "local"}`):                               "host_path",
		`"Volumes": {"a": {"Type": "host"}}`:                                                   "host_path",
		config(`"network_mode": "container:other"`):                                            "host_network",
		`"Networks": [{"ReservedPorts": [{"Label": "a", "Value": 22}]}]`:                       "host_network",
		`"Tasks": [{"Driver": "exec", "Identities": [{"Name": "cloud", "File": true}]}, null]`: "token",
		`"Tasks": [{"Driver": "exec", "Vault": {}}]`:                                           "token",
	} {
		decoded := new(nomad.TaskGroup)
		require.NoError(t, json.Unmarshal([]byte("{"+group+"}"), decoded))
		got := ""
		for _, p := range Privileges(decoded) {
			got += p.Name
		}
		assert.Equal(t, want, got, group)
	}
}
