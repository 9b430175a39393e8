//go:build e2e

package nomad

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/usher/usher/e2e/nomadagent"
	"github.com/usher/usher/internal/testkit/testbinary"
)

// server is a real usher in front of a Nomad agent.
type server struct {
	*testbinary.Agent
	t      testing.TB
	client *nomad.Client
}

// startServer adds lines to the allocator's block.
func startServer(t testing.TB, agent *nomadagent.Agent, settings ...string) *server {
	usher := testbinary.StartAgent(t, fmt.Sprintf(`
queue "default" {
  tenant_by = "meta.team"
  allocator "nomad" {
    address = %q
    %s
  }
  weight "age" { weight = 10 }
  weight "usage" { weight = 10 }
}`, agent.Address, strings.Join(settings, "\n")))
	client, err := nomad.NewClient(&nomad.Config{Address: usher.Address()})
	require.NoError(t, err)
	return &server{Agent: usher, t: t, client: client}
}

// exitCode waits for a job, and returns what `usher job wait` exits with.
func (s *server) exitCode(id string) int { return s.Run("job", "wait", id).ExitCode }

// explain returns what `usher job explain` says, on one line.
func (s *server) explain(id string) string {
	return strings.Join(strings.Fields(s.MustRun("job", "explain", id)), " ")
}

// oneSlot has A hold the only slot and queue 30 jobs, and then B queue 5. It
// returns the places, from 1, in which B's jobs start.
func oneSlot(t *testing.T, client *nomad.Client, prefix string, hold time.Duration, queued func()) []int {
	notes := newNotes(t)
	register(t, client, notes.job(prefix+"holder", "a", nomadagent.CPU, fmt.Sprintf("sleep %.1f; ", hold.Seconds())+until("queued")))
	notes.await(t, "starts", 1)
	for i := range 30 {
		register(t, client, notes.job(fmt.Sprintf("%sa-%02d", prefix, i), "a", nomadagent.CPU, "sleep 0.1"))
	}
	for i := range 5 {
		register(t, client, notes.job(fmt.Sprintf("%sb-%d", prefix, i), "b", nomadagent.CPU, "sleep 0.1"))
	}
	queued()
	notes.write(t, "queued")
	var places []int
	for place := 1; len(places) < 5; place++ {
		if strings.HasPrefix(notes.await(t, "starts", place+1)[place], prefix+"b-") {
			places = append(places, place)
		}
	}
	return places
}

func TestOneSlotStory(t *testing.T) {
	t.Parallel()
	// On a machine with many cores, Nomad's schedulers would race for the slot.
	agent := nomadagent.Start(t, "server { num_schedulers = 1 }")
	began := time.Now()
	alone := oneSlot(t, agent.Client, "alone-", 2*time.Second, func() { awaitBlocked(t, agent, 35) })
	require.Equal(t, []int{31, 32, 33, 34, 35}, alone)

	// Nomad's nodes report once a second, so even a job of 0.1 s holds the slot that
	// long, and B rightly loses its lead once it has used as much as A. So A holds the
	// slot for longer than B's five will, however slow this machine is.
	turn := time.Since(began) / 36
	through := oneSlot(t, startServer(t, agent).client, "through-", max(2*time.Second, 12*turn), func() {})
	t.Logf("a turn took %s; B's jobs started in places %v on Nomad alone, and %v through usher", turn, alone, through)
	require.Equal(t, []int{1, 2, 3, 4, 5}, through)
}

func TestBacklogStaysInUsher(t *testing.T) {
	t.Parallel()
	const slots, backlog = 4, 2000
	agent, notes := nomadagent.Start(t, ""), newNotes(t)
	usher := startServer(t, agent)
	var clients errgroup.Group
	clients.SetLimit(16)
	for i := range slots + backlog {
		clients.Go(func() error {
			_, _, err := usher.client.Jobs().Register(notes.job(fmt.Sprint("job-", i), "a", nomadagent.CPU/slots, until("go")), nil)
			return err
		})
	}
	require.NoError(t, clients.Wait())
	notes.await(t, "starts", slots)
	require.Len(t, jobsIn(t, agent, true), slots)

	notes.write(t, "go")
	testbinary.Wait(t, "ten turns of the slots", func() bool {
		require.LessOrEqual(t, len(jobsIn(t, agent, false)), slots)
		return len(notes.lines("starts")) >= 10*slots
	})
	// An evaluation that was ever blocked is still named by the one before it.
	evaluations, _, err := agent.Client.Evaluations().List(nil)
	require.NoError(t, err)
	for _, evaluation := range evaluations {
		require.Empty(t, evaluation.BlockedEval)
	}
}

func TestKillingUsherOrNomadLosesNothing(t *testing.T) {
	t.Parallel()
	agent, notes := nomadagent.Start(t, ""), newNotes(t)
	usher := startServer(t, agent)
	// Each exits with its own code once told to, and none is retried.
	submit := func(id string, code int) {
		job := notes.job(id, "a", nomadagent.CPU/2, until(id)+fmt.Sprintf(`echo output of %s; echo >> "$1/ends"; exit %d`, id, code))
		job.TaskGroups[0].RestartPolicy = &nomad.RestartPolicy{Attempts: new(0)}
		job.TaskGroups[0].ReschedulePolicy = &nomad.ReschedulePolicy{Attempts: new(0)}
		register(t, usher.client, job)
	}
	submit("ends-without-usher", 3)
	submit("survives-both", 4)
	submit("ends-without-nomad", 5)
	notes.await(t, "starts", 2)

	usher.Kill()
	notes.write(t, "ends-without-usher")
	notes.await(t, "ends", 1)
	usher.Start()
	usher.WaitForLeader()
	require.Equal(t, 3, usher.exitCode("ends-without-usher"))
	notes.await(t, "starts", 3)
	testbinary.Wait(t, "Nomad to record both starts", func() bool {
		allocs, _, err := agent.Client.Allocations().List(&nomad.QueryOptions{Filter: `ClientStatus == "running"`})
		return err == nil && len(allocs) == 2
	})

	agent.Kill()
	notes.write(t, "ends-without-nomad")
	notes.await(t, "ends", 2)
	submit("waits", 0)
	testbinary.Wait(t, "explain to name the outage", func() bool {
		return strings.Contains(usher.explain("waits"), "Nomad at "+agent.Address+" is unavailable")
	})

	agent.Launch()
	notes.write(t, "waits")
	require.Equal(t, 5, usher.exitCode("ends-without-nomad"))
	require.Equal(t, 0, usher.exitCode("waits"))
	notes.write(t, "survives-both")
	require.Equal(t, 4, usher.exitCode("survives-both"))
	require.Equal(t, []string{"ends-without-nomad", "ends-without-usher", "survives-both", "waits"}, slices.Sorted(slices.Values(notes.lines("starts"))))
	require.Equal(t, "output of ends-without-usher\n", usher.MustRun("job", "logs", "ends-without-usher"))
}

func TestJobspecsThroughUsher(t *testing.T) {
	t.Parallel()
	agent := nomadagent.Start(t, "")
	usher := startServer(t, agent)
	for _, name := range []string{"report", "container"} {
		spec, err := os.ReadFile("testdata/" + name + ".nomad.hcl")
		require.NoError(t, err)
		result := usher.RunWithInput(string(spec), "job", "run", "-")
		require.Zero(t, result.ExitCode, result.Stderr)
	}

	child, _, err := usher.client.Jobs().Dispatch("report", map[string]string{"day": "monday"}, []byte("rows"), "", nil)
	require.NoError(t, err)
	require.Zero(t, usher.exitCode(child.DispatchedJobID))
	allocs, _, err := usher.client.Jobs().Allocations(child.DispatchedJobID, true, nil)
	require.NoError(t, err)
	var outputs []string
	for _, alloc := range allocs {
		frames, failure := usher.client.AllocFS().Logs(&nomad.Allocation{ID: alloc.ID}, false, "main", "stdout", "start", 0, nil, nil)
		require.Empty(t, failure)
		output := ""
		for frame := range frames {
			output += string(frame.Data)
		}
		outputs = append(outputs, output)
	}
	id := child.DispatchedJobID
	require.ElementsMatch(t, []string{id + " 0 MONDAY rows has-a-port\n", id + " 1 MONDAY rows has-a-port\n"}, outputs)

	// This node has no Docker, so the job stays in usher, with Nomad's reason.
	testbinary.Wait(t, "explain to give Nomad's reason", func() bool { return strings.Contains(usher.explain("container"), "missing drivers") })
	awaitBlocked(t, agent, 0)
}
