package agent_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/agent/agenttest"
	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/internal/testkit/testbinary"
	"github.com/usher/usher/state"
)

func TestMain(m *testing.M) { testbinary.Main(m) }

// marked is a default queue that its max_priority tells from others.
func marked(mark int) string {
	return fmt.Sprintf("queue \"default\" {\n  max_priority = %d\n}\n", mark)
}

func assertQueue(t *testing.T, store *state.Store, mark, version int) {
	t.Helper()
	queue := store.View().Queue("default")
	assert.EqualValues(t, mark, queue.GetConfig().GetMaxPriority(), "which config")
	assert.EqualValues(t, version, queue.GetVersion(), "version")
}

func applyByHand(t *testing.T, s *leader.Server, hcl string) {
	queues, err := config.ParseQueues("by-hand.hcl", []byte(hcl))
	require.NoError(t, err)
	_, err = s.ApplyQueues(t.Context(), leader.QueueChange{Configs: queues, Source: "an operator"})
	require.NoError(t, err)
}

func TestAChangedFileIsAppliedOnReloadAndAtStart(t *testing.T) {
	t.Parallel()
	a := agenttest.Start(t, marked(61))
	assertQueue(t, a.Store, 61, 1)
	assert.Equal(t, a.ConfigFile+":1 on server test", a.Store.View().Queue("default").Source)

	a.Configure("# A comment is no change.\n" + marked(61))
	require.NoError(t, a.Reload())
	a.Restart()
	assertQueue(t, a.Store, 61, 1)

	a.Configure(marked(62))
	require.NoError(t, a.Reload())
	assertQueue(t, a.Store, 62, 2)
	a.Configure(marked(63))
	a.Restart()
	assertQueue(t, a.Store, 63, 3)
	assert.NotContains(t, a.Log(), "usher queue apply")
}

func TestAFileUndoesNobodysChange(t *testing.T) {
	t.Parallel()
	a := agenttest.Start(t, marked(61))
	applyByHand(t, a.Server, marked(70))
	a.Restart()
	assertQueue(t, a.Store, 70, 2)

	a.Configure(marked(62))
	require.NoError(t, a.Reload())
	assertQueue(t, a.Store, 70, 2)
	assert.Regexp(t, `WARN.*usher queue apply.*source="an operator"`, a.Log())

	// Once the two agree, the file leads again.
	applyByHand(t, a.Server, marked(62))
	require.NoError(t, a.Reload())
	a.Configure(marked(63))
	require.NoError(t, a.Reload())
	assertQueue(t, a.Store, 63, 4)

	_, err := a.Server.Commit(t.Context(), &state.Command{Action: &state.Command_DeleteQueue{DeleteQueue: &state.DeleteQueue{Queue: "default"}}})
	require.NoError(t, err)
	a.Restart()
	assert.Nil(t, a.Store.View().Queue("default"))
}

func TestTheDefaultQueueGivesWayToAFileAndDoesNotComeBack(t *testing.T) {
	t.Parallel()
	a := agenttest.Start(t, "")
	assert.Equal(t, config.Digest(config.ForServer(config.DefaultQueue())), config.Digest(a.Store.View().Queue("default").Config))

	a.Configure(marked(61))
	require.NoError(t, a.Reload())
	assertQueue(t, a.Store, 61, 2)

	a.Configure("")
	a.Restart()
	assertQueue(t, a.Store, 61, 2)
	assert.Contains(t, a.Log(), "has left the config file")
}

func TestAReloadThatAPluginRefusesChangesNoQueue(t *testing.T) {
	t.Parallel()
	a := agenttest.Start(t, marked(61))
	a.Configure(marked(62) + "queue \"other\" {\n  allocator \"local\" { cpus = 1 }\n}\n")
	assert.Regexp(t, `usher.hcl:5.*cpus`, a.Reload())
	assertQueue(t, a.Store, 61, 1)
	assert.Nil(t, a.Store.View().Queue("other"))
}

func TestAReloadNamesWhatNeedsARestart(t *testing.T) {
	t.Parallel()
	a := agenttest.Start(t, marked(61))
	a.Configure(marked(61) + "allowed_hosts = [\"queue.example\"]\nlog_level = \"warn\"\n")
	require.NoError(t, a.Reload())
	assert.Regexp(t, `only after a restart: settings=\["allowed_hosts"\]`, a.Log())
}
