//go:build e2e

package nomad

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/e2e/nomadagent"
	"github.com/usher/usher/internal/testkit/testbinary"
)

func TestGangsAndPrivilegesThroughUsher(t *testing.T) {
	t.Parallel()
	agent := nomadagent.Start(t, "client { node_max_allocs = 3 }")
	usher, notes := startServer(t, agent, `drivers = ["raw_exec", "docker"]`), newNotes(t)
	gang := func(id string, workers int) {
		job := notes.job(id, "a", 20, `echo "$NOMAD_GROUP_NAME $USHER_GANG_RANK/$PET_NNODES $PET_MASTER_ADDR:$PET_MASTER_PORT" >> "$1/$NOMAD_JOB_ID"`)
		job.SetMeta("usher_gang", "true").AddTaskGroup(&nomad.TaskGroup{Name: new("worker"), Count: &workers, Tasks: job.TaskGroups[0].Tasks})
		register(t, usher.client, job)
	}

	t.Run("MembersLearnTheirPlaces", func(t *testing.T) {
		gang("whole", 2)
		require.Zero(t, usher.exitCode("whole"))
		told := notes.lines("whole")
		first := regexp.MustCompile(`127\.0\.0\.1:1\d{4}$`).FindString(told[0])
		require.ElementsMatch(t, []string{"group 0/3 " + first, "worker 1/3 " + first, "worker 2/3 " + first}, told)
	})
	t.Run("NoMemberStartsIfNomadCannotPlaceOne", func(t *testing.T) {
		gang("wide", 3)
		testbinary.Wait(t, "the gang to start over", func() bool { return strings.Contains(usher.explain("wide"), "max allocation exceeded") })
		usher.MustRun("job", "stop", "wide")
		require.NotContains(t, notes.lines("starts"), "wide")
	})
	t.Run("PrivilegesAreWithheld", func(t *testing.T) {
		for config, want := range map[string]string{
			"driver = \"docker\"\nconfig { privileged = true }":          `allocator "nomad" of queue "default" does not allow "privileged"`,
			"driver = \"docker\"\nconfig { volumes = [\"/:/host\"] }":    `does not allow "host_path"`,
			"driver = \"docker\"\nconfig { network_mode = \"host\" }":    `does not allow "host_network"`,
			"driver = \"docker\"\nidentity { env = true }":               `does not allow "token"`,
			"driver = \"qemu\"\nconfig { image_path = \"local/a.img\" }": `cannot run driver "qemu"`,
		} {
			result := usher.RunWithInput(fmt.Sprintf("job \"greedy\" {\ntype = \"batch\"\ngroup \"g\" {\ntask \"t\" {\n%s\n}\n}\n}", config), "job", "run", "-")
			require.NotZero(t, result.ExitCode)
			require.Contains(t, strings.Join(strings.Fields(result.Stderr), " "), want)
		}
	})
}
