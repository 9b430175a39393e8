package replay_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/httpapi/usage"
	"github.com/usher/usher/internal/leader/pluginhost"
	"github.com/usher/usher/internal/simulator/metrics"
	"github.com/usher/usher/internal/simulator/replay"
	"github.com/usher/usher/internal/simulator/trace"
)

const (
	byUsage    = "weight \"usage\" { weight = 10 }\n"
	department = "tenant \"ml\" {\ntenant \"x\" {}\ntenant \"y\" {}\n"
	// Ann and Bob share an account, so Cy's is the one that has used nothing when Ann's job ends.
	accounts = `JobID|User|Account|Submit|Elapsed|Timelimit|AllocCPUS
1|ann|ml|1970-01-01T00:00:00|00:00:10|00:01:00|4
2|bob|ml|1970-01-01T00:00:01|00:00:10|00:01:00|4
3|cy|bio|1970-01-01T00:00:02|00:00:10|00:01:00|4
`
)

func run(t *testing.T, workload *replay.Workload, queue string) *replay.Result {
	result, err := replay.Run(t.Context(), workload, queueOf(t, queue), weightsOf(t, workload, pluginhost.Options{}), nil)
	require.NoError(t, err)
	return result
}

func TestTrees(t *testing.T) {
	daily := "budget {\nperiod = \"day\"\ncore_hours = 1\n}\n"
	for name, c := range map[string]struct{ queue, log, want, warning string }{
		"a team stands by its department's usage": {
			queue: byUsage + department + "}", log: columns + "a,x,0,10,,4\nb,y,1,10,,4\nc,z,2,10,,4\n", want: "a 0-10, b 20-30, c 10-20",
		},
		"owners take turns": {
			queue: byUsage, log: "id,tenant,user,submit,run,cpus\na,x,ann,0,10,4\nb,x,ann,1,10,4\nc,x,bob,2,10,4\n", want: "a 0-10, b 20-30, c 10-20",
		},
		"Slurm's accounts are tenants":      {queue: byUsage, log: accounts, want: "1 0-10, 2 20-30, 3 10-20"},
		"but not if the config names users": {queue: byUsage + `tenant "ann" {}`, log: accounts, want: "1 0-10, 2 10-20, 3 20-30"},
		"a quota holds back only its own, and refuses what could never fit": {
			queue: department + "quota { cores = 2 }\n}", log: columns + "a,x,0,10,10,2\nb,y,0,10,10,1\nc,z,0,10,10,1\nwide,x,0,10,10,3\n",
			want: "a 0-10, b 10-20, c 0-10", warning: "the queue refused 1 job",
		},
		"a history's cores are those of its server": {
			queue: department + "quota { cores = 1 }\n}", log: "id,tenant,submit,run,cpu_mhz,cores\na,x,0,10,2000,1\nb,y,0,10,2000,1\n", want: "a 0-10, b 10-20",
		},
		"the replay runs on into the next periods": {
			queue: "time_zone = \"Asia/Tokyo\"\n" + department + daily + "}", log: columns + "a,x,0,3600,3600,1\nb,y,0,3600,3600,1\nc,y,0,60,60,1\n",
			want: "a 0-3600, b 54000-57600, c 140400-140460",
		},
		"and ends if a job can never start": {
			queue: department + daily + "}\ntenant \"z\" {\nbudget {\nperiod = \"year\"\ncore_hours = 0\n}\n}", log: columns + "long,x,0,10,7200,1\nb,y,0,10,10,1\nc,z,0,1,1,1\n",
			want: "b 0-10", warning: `too small for 2 jobs, which the figures leave out unless a part ran (the first is long: its tenant is "x")`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			workload := workloadOf(t, replay.Processors(4), c.log)
			result := run(t, workload, c.queue)
			assert.Equal(t, c.want, schedule(workload, result))
			assert.Equal(t, c.warning != "", len(result.Warnings) > 0)
			assert.Contains(t, strings.Join(result.Warnings, "\n"), c.warning)
		})
	}
}

func TestAPluginFollowsADepartmentsBudget(t *testing.T) {
	workload := workloadOf(t, replay.Processors(1), columns+"other,z,0,100,100,1\na,x,0,3600,3600,1\nb,x,0,100,100,1\n")
	queue := queueOf(t, "weight \"size\" { weight = 10 }\ntenant \"rich\" {\nbudget { core_hours = 1.5 }\ntenant \"x\" {}\n}")
	result, err := replay.Run(t.Context(), workload, queue, weightsOf(t, workload, ownPlugin(t, "policy")), nil)
	require.NoError(t, err)
	assert.Equal(t, "other 3600-3700, a 0-3600, b 3700-3800", schedule(workload, result))
}

func TestLevelsAreMeasured(t *testing.T) {
	workload, body := workloadOf(t, replay.Processors(4), accounts), byUsage+"tenant \"science\" {\ntenant \"ml\" {}\n}"
	waits := map[string]float64{}
	for _, level := range metrics.Levels(workload, queueOf(t, body), run(t, workload, body).Outcomes) {
		waits[strings.Repeat(".", level.Depth())+level.Name] = level.MeanWait
	}
	assert.Equal(t, map[string]float64{"science": 9.5, ".ml": 9.5, "..ann": 0, "..bob": 19, "bio": 8, ".cy": 8}, waits)
}

func report(t *testing.T, result *replay.Result, options api.UsageOptions) map[string]api.Consumption {
	rows, err := usage.Report(result.State, usage.Query{UsageOptions: options})
	require.NoError(t, err)
	byName := map[string]api.Consumption{}
	for _, row := range rows {
		byName[row.Name] = row.Consumption
	}
	return byName
}

func TestTheReportEqualsALogsProcessorSeconds(t *testing.T) {
	workload := kth(t)
	seconds, jobs := map[string]float64{}, map[string]int{}
	for i, job := range workload.Jobs {
		// Some ran past their limits, where a replay would end them.
		workload.Jobs[i].Limit = max(job.Limit, job.Run)
		seconds[workload.Owners[job.Owner]] += float64(job.Size.CPU / trace.ProcessorMHz * job.Run / 1000)
		jobs[workload.Owners[job.Owner]]++
	}
	reported := report(t, run(t, workload, "time_zone = \"Europe/Stockholm\"\n"+byUsage), api.UsageOptions{By: "user"})
	require.Len(t, reported, len(seconds))
	require.Greater(t, len(reported), 200)
	for user, row := range reported {
		assert.Equal(t, seconds[user], row.CoreSeconds, user)
		assert.Equal(t, jobs[user], row.Jobs, user)
	}
}

func TestTheReportSplitsWorkAtAPeriodsEdge(t *testing.T) {
	// In Tokyo, February begins an hour after the first job has started.
	workload := workloadOf(t, replay.Cluster{Nodes: 1, CPUMHz: 2000, GPUs: 1},
		"id,tenant,submit,run,cpus,gpus\na,x,2030-01-31T14:00:00Z,3h,2,1\nb,x,2030-01-31T14:00:00Z,1h,1,0\n")
	result := run(t, workload, `time_zone = "Asia/Tokyo"`)
	january, february := report(t, result, api.UsageOptions{Month: "2030-01"})["x"], report(t, result, api.UsageOptions{Since: "2030-02-01", Until: "2030-02-01"})["x"]
	assert.Equal(t, api.Consumption{CoreSeconds: 2 * 3600, GPUSeconds: 3600, Jobs: 1}, january)
	assert.Equal(t, api.Consumption{CoreSeconds: 5 * 3600, GPUSeconds: 2 * 3600, Jobs: 1, MeanWait: 3 * time.Hour, WorstWait: 3 * time.Hour}, february)
}
