//go:build e2e

package nomad

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/e2e/nomadagent"
	"github.com/usher/usher/internal/testkit/testbinary"
)

// withCards is the config of a node that has the pretendCards.
func withCards(t *testing.T, sick notes) string {
	self, err := os.Executable()
	require.NoError(t, err)
	dir := t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\n%s='%s' exec '%s'\n", cardsVariable, sick, self)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "cards"), []byte(script), 0o700))
	return fmt.Sprintf("plugin_dir = %q\nplugin \"cards\" {}\n", dir)
}

func (n notes) gpuJob(id, name string, count uint64, script string, constraints ...*nomad.Constraint) *nomad.Job {
	job := n.job(id, "", 20, `echo $CARDS > "$1/`+id+`"; `+script)
	job.TaskGroups[0].Tasks[0].Resources.Devices = []*nomad.RequestedDevice{{Name: name, Count: &count, Constraints: constraints}}
	return job
}

func TestDevicesAndCores(t *testing.T) {
	t.Parallel()
	notes := newNotes(t)
	agent := nomadagent.Start(t, withCards(t, notes)+"client { cpu_total_compute = 1000000 }")
	watcher := newRig(t, agent, "")
	awaitOffer := func(t *testing.T, want string) {
		t.Helper()
		testbinary.Wait(t, want, func() bool {
			var got []string
			for _, d := range watcher.Nodes()[0].Devices {
				got = append(got, fmt.Sprintf("%s %s %d/%d", d.Name, d.Attributes["memory"], d.Taken, d.Count))
			}
			return strings.Join(got, ", ") == want
		})
	}
	const idle = "nvidia/gpu/Large 40960 MiB 0/2, nvidia/gpu/Small 8192 MiB 0/2"
	awaitOffer(t, idle)

	t.Run("HealthAndOthersJobs", func(t *testing.T) {
		register(t, agent.Client, notes.gpuJob("theirs", "nvidia/gpu/Large", 1, until("leave")))
		notes.write(t, "GPU-s1")
		const busy = "nvidia/gpu/Large 40960 MiB 1/2, nvidia/gpu/Small 8192 MiB 0/1"
		awaitOffer(t, busy)
		watcher.Lead()
		awaitOffer(t, busy)
		notes.write(t, "leave")
		require.NoError(t, os.Remove(filepath.Join(string(notes), "GPU-s1")))
		awaitOffer(t, idle)
	})

	t.Run("NomadTakesFromTheGroupThatWasCounted", func(t *testing.T) {
		task := notes.task(`echo $CARDS > "$1/narrowed"`)
		// Left to itself, Nomad would follow the affinity.
		block := &nomad.RequestedDevice{Name: "gpu", Count: new(uint64(2)), Affinities: []*nomad.Affinity{nomad.NewAffinity("${device.model}", "=", "Small", 100)}}
		task.Resources = &nomad.Resources{CPU: new(20), MemoryMB: new(32), Devices: []*nomad.RequestedDevice{block}}
		allocation := watcher.run(task)
		require.Equal(t, "nvidia/gpu/Large", allocation.Devices[0].Name)
		watcher.Await(allocation.Id, succeeded)
		require.ElementsMatch(t, []string{"GPU-l1", "GPU-l2"}, strings.Split(notes.lines("narrowed")[0], ","))
	})

	// Only plans, since a reserved core is taken from every Nomad agent on the machine.
	t.Run("CoresAreCountedAsNomadDoes", func(t *testing.T) {
		node := watcher.Nodes()[0]
		fits := func(cores int) bool {
			job := notes.job("cores", "", 0, "true")
			job.TaskGroups[0].Tasks[0].Resources.Cores = &cores
			plan, _, err := agent.Client.Jobs().Plan(job, false, nil)
			require.NoError(t, err)
			return len(plan.FailedTGAllocs) == 0
		}
		most := int(node.Total.CpuMhz / node.CoreMhz)
		require.True(t, fits(most))
		require.False(t, fits(most+1))
	})

	t.Run("JobsWaitInUsher", func(t *testing.T) {
		usher := startServer(t, agent)
		large := nomad.NewConstraint("${device.attr.memory}", ">=", "16 GiB")
		register(t, usher.client, notes.gpuJob("first", "gpu", 2, until("next"), large))
		require.Regexp(t, `^GPU-l.,GPU-l.$`, notes.await(t, "first", 1)[0])
		register(t, usher.client, notes.gpuJob("by-id", "gpu", 1, "true", nomad.NewConstraint("${device.ids}", "set_contains", "GPU-s2")))
		require.Equal(t, "GPU-s2", notes.await(t, "by-id", 1)[0])
		register(t, usher.client, notes.gpuJob("second", "nvidia/gpu/Large", 1, "true"))
		testbinary.Wait(t, "the wait to be explained", func() bool { return strings.Contains(strings.ToLower(usher.explain("second")), "gpu") })
		notes.write(t, "next")
		require.Zero(t, usher.exitCode("second"))
		tries, _, err := usher.client.Jobs().Allocations("second", true, nil)
		require.NoError(t, err)
		require.Len(t, tries, 1)
	})
}
