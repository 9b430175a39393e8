package virtual

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/yarn/appmaster"
	"github.com/usher/usher/plugins/internal/yarn/protocol"
	"github.com/usher/usher/plugins/internal/yarn/sim"
)

// misreport has the nodes that broken picks end every container with a status.
func (u *usher) misreport(exit int32, diagnostics string, broken func(node int) bool) {
	tamper(u, func(r *protocol.AllocateResponse) {
		for _, status := range r.Completed {
			for _, c := range u.grants {
				if c.ID == status.Id.Id && broken(c.Node) {
					status.ExitStatus, status.Diagnostics = &exit, diagnostics
				}
			}
		}
	})
}

func everyNode(int) bool { return true }

// try runs one more allocation to its end, and says on which node.
func (u *usher) try(j *job) (state allocator.State, node int) {
	j.id, j.duration = strconv.Itoa(len(u.jobs)), time.Second
	u.start(j)
	u.RunUntil(time.Hour, func() bool { return j.outcomes > 0 })
	return j.status.GetState(), u.grants[len(u.grants)-1].Node
}

func TestStatusesThatAreNotTheTasksOwn(t *testing.T) {
	const (
		launcher = "Exception from container-launch.\nExit code: 35\nLast 4096 bytes of prelaunch.err :\n"
		memory   = "Container [pid=1] is running 9B beyond the 'PHYSICAL' memory limit. Killing container.\nDump of the process-tree"
	)
	launched, finished := &protocol.RecordResponse{Launched: true}, &protocol.RecordResponse{Launched: true, ExitCode: new(int32)}
	for name, test := range map[string]struct {
		exit        int32
		diagnostics string
		record      *protocol.RecordResponse
		want        allocator.State
	}{
		"a restarted node has lost it":          {154, "Container exited with a non-zero exit code 154", launched, lost},
		"and does not answer":                   {154, "Container exited with a non-zero exit code 154", nil, lost},
		"but it had finished":                   {154, "Container exited with a non-zero exit code 154", finished, succeeded},
		"the task's own 154":                    {154, launcher + "Last 4096 bytes of stderr :\n", nil, failed},
		"the node's launcher failed":            {35, launcher, &protocol.RecordResponse{}, lost},
		"the task's own 35, with no stderr":     {35, launcher, launched, failed},
		"it exits with 0 when killed":           {0, memory, launched, failed},
		"it finished just before being killed":  {0, memory, finished, succeeded},
		"it exits with 0 as its node shuts off": {0, "Container Killed by ResourceManager", launched, lost},
		"its stderr reads like YARN":            {1, "Last 4096 bytes of stderr :\nContainer Killed by ResourceManager", launched, failed},
	} {
		u := lead(twoNodes)
		u.misreport(test.exit, test.diagnostics, everyNode)
		deliver := u.Deliver
		u.Deliver = func(call protocol.Call) (proto.Message, error) {
			if _, ok := call.Request.(*protocol.RecordRequest); !ok {
				return deliver(call)
			} else if test.record == nil {
				return nil, sim.ErrLost
			}
			return test.record, nil
		}
		state, _ := u.try(&job{})
		require.Equal(t, test.want, state, name)
	}
}

func TestATasksOutputIsOnlyInItsOwnMessage(t *testing.T) {
	for exit, diagnostics := range map[int32]string{
		3:    "Container exited with a non-zero exit code 3. Error file: prelaunch.err.\nLast 4096 bytes of stderr :\nhunter2",
		-104: "Killing container.\nDump of the process-tree for container_1 :\n|- 1 mysql -phunter2",
	} {
		u := lead(twoNodes)
		u.misreport(exit, diagnostics, everyNode)
		j := &job{}
		u.try(j)
		require.Contains(t, j.status.Tasks[0].Message, "hunter2")
		require.NotEmpty(t, j.status.Details[appmaster.DetailDiagnostics])
		j.status.Tasks = nil
		require.NotContains(t, j.status.String(), "hunter2")
	}
}

func TestANodeThatCannotLaunchIsBlacklistedForAWhile(t *testing.T) {
	for _, exit := range []int32{protocol.ExitNone, protocol.ExitLaunchFailed, protocol.ExitDisksFailed} {
		u := lead(twoNodes)
		u.misreport(exit, "No space left on device", func(node int) bool { return node == 1 })
		avoided := func() {
			for range 3 {
				state, node := u.try(&job{artifact: true})
				require.Equal(t, []any{succeeded, 0}, []any{state, node})
			}
		}
		state, node := u.try(&job{artifact: true})
		require.Equal(t, []any{lost, 1}, []any{state, node})
		avoided()
		u.failOver(time.Second)
		avoided()
		u.Cluster.Applications[0].Blacklist, u.Cluster.Applications[0].Registered = nil, false // As a restart leaves it.
		avoided()

		u.Run(10 * time.Minute)
		_, node = u.try(&job{})
		require.Equal(t, 1, node)
	}
}

func TestTheBlacklistLeavesSomewhereToRun(t *testing.T) {
	for nodes := 1; nodes <= 3; nodes++ {
		config := twoNodes
		config.Nodes = nodes
		u := lead(config)
		broken := true
		u.misreport(protocol.ExitNone, "No space left on device", func(int) bool { return broken })
		for range 6 {
			state, _ := u.try(&job{retryOf: "job"})
			require.Equal(t, lost, state)
		}
		broken = false
		state, _ := u.try(&job{retryOf: "job", timeout: 5 * time.Second})
		require.Equal(t, succeeded, state)
	}
}

func TestAnArtifactThatNoNodeCanFetchFailsItsTask(t *testing.T) {
	for diagnostics, want := range map[string][]allocator.State{
		"java.io.FileNotFoundException: https://example.com/a":           {failed},
		"java.io.FileNotFoundException: File file:/nfs/a does not exist": {lost, lost, failed},
	} {
		config := twoNodes
		config.Nodes = 6
		u := lead(config)
		u.misreport(protocol.ExitNone, diagnostics, everyNode)
		for _, want := range want {
			j := &job{retryOf: "job", artifact: true}
			state, _ := u.try(j)
			require.Equal(t, want, state)
			require.Contains(t, j.status.Message, diagnostics)
		}
		u.Run(5 * time.Second)
		require.Empty(t, u.Cluster.Applications[0].Blacklist)
	}
}

func TestResultsAreRecoveredAfterYARNEndsTheApplication(t *testing.T) {
	for _, secondFailover := range []bool{false, true} {
		u := lead(twoNodes)
		good, bad := &job{id: "good", duration: time.Minute}, &job{id: "bad", duration: time.Minute, exit: 7}
		// YARN kills it within its limit, and usher hears of that only later.
		cut := &job{id: "cut", duration: time.Hour, limit: 15 * time.Minute}
		u.start(good, bad, cut)
		u.Run(5 * time.Second)
		if !secondFailover {
			u.failOver(20 * time.Minute)
		} else {
			u.Fate = func(call protocol.Call) sim.Fate {
				_, record := call.Request.(*protocol.RecordRequest)
				return sim.Fate{ReplyLost: record}
			}
			u.failOver(11 * time.Minute)
			u.Run(10 * time.Second)
			require.Len(t, u.Cluster.Applications, 2)
			u.Fate = func(protocol.Call) sim.Fate { return sim.Fate{} }
			u.failOver(time.Second)
		}
		u.await(t, good, succeeded)
		u.await(t, bad, failed)
		require.EqualValues(t, 7, bad.status.Tasks[0].ExitCode)
		u.await(t, cut, lost)
	}
}
