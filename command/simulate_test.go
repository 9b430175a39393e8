package command_test

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

// idsBy returns the id column of some CSV, in the order of another column.
func idsBy(t *testing.T, text, column string) (ids []string) {
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	require.NoError(t, err)
	id, by := slices.Index(rows[0], "id"), slices.Index(rows[0], column)
	slices.SortStableFunc(rows[1:], func(a, b []string) int {
		return strings.Compare(fmt.Sprintf("%30s", a[by]), fmt.Sprintf("%30s", b[by]))
	})
	for _, row := range rows[1:] {
		ids = append(ids, row[id])
	}
	return ids
}

func TestAReplayStartsJobsInTheOrderThatAServerDid(t *testing.T) {
	t.Parallel()
	agent := testbinary.StartAgent(t, fmt.Sprintf(`queue "default" {
  tenant_by = "meta.team"
  allocator "yarnsim" {
    nodes       = 1
    node_cpu    = 4000
    node_memory = 4096
    work_dir    = %q
  }
  weight "age" { weight = 10 }
  weight "usage" { weight = 10 }
  weight "size" {
    weight   = 10
    max_size = 8000
  }
}`, testbinary.TempDir(t)))
	run := func(name, tenant string, cpu, priority int, limit, duration string) {
		agent.MustRun("run", "-detach", "-name", name, "-tenant", tenant, "-cpu", strconv.Itoa(cpu), "-memory", "128",
			"-priority", strconv.Itoa(priority), "-time-limit", limit, "-meta", "usher_sim_duration="+duration, "--", "true")
	}
	// The gate holds the rest back until all are in, however slow the machine.
	run("gate", "ann", 3000, 90, "1h", "1h")
	run("wide", "ann", 4000, 70, "2h", "200ms")
	for i, tenant := range []string{"ann", "ann", "bo", "cy", "bo", "ann", "cy"} {
		run(fmt.Sprintf("%s-%d", tenant, i), tenant, 2100+i*5%7*200, 50+i%2, "2h", "200ms")
	}
	run("filler", "bo", 1000, 10, "1m", "200ms")
	agent.MustRun("job", "wait", "filler")
	agent.MustRun("job", "stop", "gate")

	var history string
	testbinary.Wait(t, "ten finished jobs", func() bool {
		history = agent.MustRun("queue", "history", "-csv")
		return strings.Count(history, "\n") == 11
	})
	log, outcomes := filepath.Join(agent.Dir, "history.csv"), filepath.Join(agent.Dir, "outcomes.csv")
	require.NoError(t, os.WriteFile(log, []byte(history), 0o600))
	agent.MustRun("simulate", "-config", agent.ConfigFile, "-nodes", "1", "-node-cpu", "4000", "-node-memory", "4096", "-jobs", outcomes, log)
	replayed, err := os.ReadFile(outcomes)
	require.NoError(t, err)

	live := idsBy(t, history, "start")
	assert.Equal(t, live, idsBy(t, string(replayed), "start_order"))
	assert.Equal(t, []string{"gate", "filler", "wide"}, live[:3])
	assert.NotEqual(t, idsBy(t, history, "submit")[2:9], live[3:], "the weights changed nothing")
}

func TestATunedConfigIsReadyToApply(t *testing.T) {
	t.Parallel()
	agent := testbinary.StartAgent(t, "")
	const examples = "../examples/simulate"
	tuned := filepath.Join(agent.Dir, "tuned.hcl")
	output := agent.MustRun("tune", "-trials", "8", "-out", tuned, examples+"/jobs.csv")
	assert.Regexp(t, `(?m)^unseen +tuned +349 `, output)
	assert.Contains(t, agent.MustRun("queue", "apply", tuned), "Queue default is")

	output = agent.MustRun("tune", "-trials", "2", "-max-wait", "1m", "-config", examples+"/queue.hcl", "-out", tuned, examples+"/jobs.csv")
	assert.Contains(t, output, "Found nothing better: no config kept within the bounds")
}
