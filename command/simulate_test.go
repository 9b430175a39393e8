package command_test

import (
	"encoding/csv"
	"encoding/json"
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

func TestEvictionsAreReportedByTenant(t *testing.T) {
	t.Parallel()
	agent := testbinary.NewAgent(t)
	file := func(name, content string) string {
		require.NoError(t, os.WriteFile(filepath.Join(agent.Dir, name), []byte(content), 0o600))
		return filepath.Join(agent.Dir, name)
	}
	read := func(path string) string {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		return string(content)
	}
	// Ann's job holds 4 cores and a GPU for 1,770 s and the grace, which is 2 of the 10 core-hours that she uses.
	log := file("log.csv", "id,tenant,submit,run,cpus,gpus\nlong,ann,0,2h,4,1\nowed,bo,1770,1h,2,0\n")
	config := file("queue.hcl", "queue \"default\" {\npreemption {}\ntenant \"bo\" {\nguarantee { cores = 2 }\n}\n}")
	page, jobs := file("page.html", ""), file("jobs.csv", "")
	simulate := func(args ...string) string {
		return agent.MustRun(slices.Concat([]string{"simulate", "-procs", "4", "-node-gpus", "1", log}, args)...)
	}

	assert.Regexp(t, `(?m)^EVICTED .*\n\(all\) +\S+ +1 +2\.0 +16\.7% +0\.5\nann +\S+ +1 +2\.0 +20\.0% +0\.5\n\n`, simulate("-config", config, "-report", page, "-jobs", jobs))
	assert.Regexp(t, `>ann<td class="text">[^<]+<td>1<td>2\.0<td>20\.0%<td>0\.5\n`, read(page))
	assert.Regexp(t, `,long,ann,.*,5400,12600,7200,5400,1\.7500,1,head,1,[^,]*,1,7200\n`, read(jobs))
	var report struct {
		Configs []struct{ Tenants []map[string]any }
	}
	require.NoError(t, json.Unmarshal([]byte(simulate("-config", config, "-json")), &report))
	assert.Subset(t, report.Configs[0].Tenants[0], map[string]any{"name": "ann", "evictions": 1.0, "lost_core_s": 7200.0, "lost_gpu_s": 1800.0, "lost_share": 0.2})
	assert.NotContains(t, simulate(), "EVICTED")
}
