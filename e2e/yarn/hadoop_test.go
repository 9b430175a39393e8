//go:build e2e

// Package yarn_test holds the YARN allocator to its promises on real Hadoop.
package yarn_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/e2e/yarn/hadoop"
	"github.com/usher/usher/internal/testkit/testbinary"
	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/allocator/conformance"
	"github.com/usher/usher/plugins/yarn"
)

func TestMain(m *testing.M) { testbinary.Main(m) }

const (
	running   = allocator.State_STATE_RUNNING
	succeeded = allocator.State_STATE_SUCCEEDED
	failed    = allocator.State_STATE_FAILED
	withdrawn = allocator.State_STATE_WITHDRAWN
)

// cluster is the one Hadoop that all the cases share, one after another.
type cluster struct {
	*hadoop.Cluster
	probePath string
}

func TestHadoop(t *testing.T) {
	c := startCluster(t)
	t.Run("ListensOnLoopbackOnly", c.listensOnLoopbackOnly)
	t.Run("AnswersAsTheSimulationDoes", c.answersAsTheSimulationDoes)

	// The ResourceManager takes a minute and a half to retire a key, so other cases run meanwhile.
	survivesRollOver := c.beginRollOver(t)
	t.Run("FiftyTasksGetFiftyContainers", c.fiftyTasksGetFiftyContainers)
	t.Run("Conformance", c.conformance)
	t.Run("InputArrivesByteForByte", c.inputArrivesByteForByte)
	t.Run("Artifacts", c.artifacts)
	t.Run("SecondResourceManager", c.secondResourceManager)
	t.Run("Refusals", c.refusals)
	t.Run("TwoDepartments", c.twoDepartments)
	t.Run("ExitCodes", c.exitCodes)
	t.Run("VictimsHaveTheirGrace", c.victimsHaveTheirGrace)
	t.Run("AFailureReachesTheJobsPage", c.aFailureReachesTheJobsPage)
	t.Run("TokenRollOver", func(*testing.T) { survivesRollOver() })

	if runtime.GOOS == "linux" {
		t.Run("OldLogsAreDeleted", c.oldLogsAreDeleted)
		t.Run("BrokenNode", c.brokenNode)
		t.Run("RestartedNode", c.restartedNode)
	}
	t.Run("Failures", c.failures)
}

func needHadoop(t testing.TB) {
	if program := hadoop.Missing(); program != "" && os.Getenv("CI") == "true" {
		t.Fatalf("Hadoop needs %s", program)
	} else if program != "" {
		t.Skipf("Hadoop needs %s", program)
	}
}

func startCluster(t testing.TB) cluster {
	needHadoop(t)
	dir := testbinary.TempDir(t)
	probePath := dir + "/probe"
	output, err := exec.Command("go", "build", "-o", probePath, "../../plugins/internal/yarn/probe").CombinedOutput()
	require.NoError(t, err, "%s", output)

	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	defer cancel()
	options := hadoop.Options{Dir: dir, Nodes: 2, NodeMemoryMB: 4096, OwnHosts: runtime.GOOS == "linux", Properties: map[string]string{
		"yarn.am.liveness-monitor.expiry-interval-ms":                        "20000",
		"yarn.resourcemanager.am-rm-tokens.master-key-rolling-interval-secs": "61",
	}}
	if nodesRecover {
		options.LevelDB = "testdata/leveldb"
	}
	started, err := hadoop.Start(ctx, options)
	require.NoError(t, err)
	t.Cleanup(started.Stop)
	return cluster{started, probePath}
}

func (c cluster) settings() string { return fmt.Sprintf("hadoop_conf_dir = %q\n", c.ConfDir) }

func (c cluster) engine(settings string) conformance.Engine {
	return conformance.Engine{New: yarn.New, Config: settings, Patience: testbinary.Patience}
}

// lead runs the allocator by itself, with no server.
func (c cluster) lead(t *testing.T) *conformance.Rig {
	rig := conformance.NewRig(t, c.engine(c.settings()))
	rig.Lead()
	return rig
}

func (c cluster) probe(t testing.TB, args ...string) string {
	command := exec.Command(c.probePath, args...)
	command.Stderr = t.Output()
	output, err := command.Output()
	require.NoError(t, err)
	return string(output)
}

func shell(script string, args ...string) *nomad.Task {
	return &nomad.Task{Name: "main", Driver: "raw_exec", Config: map[string]any{
		"command": "/bin/sh", "args": append([]string{"-c", script, "sh"}, args...),
	}}
}

// An open ResourceManager runs anyone's commands.
func (c cluster) listensOnLoopbackOnly(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs ss")
	}
	sockets, err := exec.Command("ss", "--no-header", "--listening", "--tcp", "--udp", "--numeric", "--processes").Output()
	require.NoError(t, err)
	for _, id := range c.ProcessIDs() {
		found := 0
		for line := range strings.Lines(string(sockets)) {
			if strings.Contains(line, fmt.Sprintf("pid=%d,", id)) {
				found++
				require.Regexp(t, `^127\.0\.0\.[12]:`, strings.Fields(line)[4])
			}
		}
		require.GreaterOrEqual(t, found, 3)
	}
}

func (c cluster) answersAsTheSimulationDoes(t *testing.T) {
	real := c.probe(t, "exchange", c.ClientAddress, c.SchedulerAddress)
	require.Equal(t, real, c.probe(t, "exchange"))
	require.Contains(t, real, "1 wanted and restated before the pull, granted: 2")
}

func (c cluster) conformance(t *testing.T) {
	conformance.Run(t, func(t *testing.T) conformance.Engine {
		t.Parallel()
		return c.engine(c.settings())
	})
}

// beginRollOver starts a task, and returns a check that it can still be reached
// once the key of the token that it was started under has been retired.
func (c cluster) beginRollOver(t *testing.T) (check func()) {
	rig := c.lead(t)
	allocation := rig.Place(shell("exec sleep 1200"))
	rig.Start(allocation)
	rig.Await(allocation.Id, running)
	before, err := c.Log()
	require.NoError(t, err)

	return func() {
		testbinary.Wait(t, "a key to be retired", func() bool {
			log, _ := c.Log()
			_, since, _ := strings.Cut(log[min(len(before), len(log)):], "Rolling master-key for amrm-tokens")
			return strings.Contains(since, "AMRMTokenSecretManager: Activating next master key")
		})
		require.Empty(t, rig.Lead())
		rig.Stop(allocation.Id)
		// Had the application been given up, its end would be the cause.
		require.Contains(t, rig.Await(allocation.Id, allocator.State_STATE_STOPPED).Details["diagnostics"], "killed by the ApplicationMaster")
	}
}

func (c cluster) secondResourceManager(t *testing.T) {
	// A standby does not listen.
	standby := fmt.Sprintf("127.0.0.1:%d", testbinary.FreePort(t))
	rig := conformance.NewRig(t, c.engine(fmt.Sprintf("resource_managers = [%q, %q]\nschedulers = [%q, %q]",
		standby, c.ClientAddress, standby, c.SchedulerAddress)))
	rig.Lead()
	allocation := rig.Place(shell("exit 0"))
	rig.Start(allocation)
	rig.Await(allocation.Id, succeeded)
}
