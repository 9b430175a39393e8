package queue

import (
	"encoding/csv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
)

func TestHistoryCSV(t *testing.T) {
	submitted := time.Date(2026, 3, 1, 13, 0, 0, 123456789, time.FixedZone("", 3600))
	var out strings.Builder
	require.NoError(t, writeHistoryCSV(&out, []api.Record{
		{ID: "later", Count: 1, SubmitTime: submitted.Add(time.Second), FinishTime: submitted.Add(time.Minute), Outcome: api.Stopped},
		{
			ID: "a,b", Namespace: "default", Queue: "gpu", Tenant: "research", BasePriority: 50, Count: 4, CPU: 400, MemoryMB: 1200, Cores: 0.16, GPUs: 8, Gang: true,
			TimeLimit: 1500 * time.Millisecond, SubmitTime: submitted, StartTime: submitted.Add(time.Second), FinishTime: submitted.Add(time.Hour),
			Outcome: api.Failed, ExitCode: 3, Placement: &api.Placement{Route: api.Backfill, AdjustedPriority: 61.25},
		},
	}))
	assert.Equal(t, `id,namespace,parent,queue,tenant,priority,count,cpu_mhz,memory_mb,gang,time_limit_s,submit,start,finish,outcome,exit_code,route,score,owner,gpus,cores
"a,b",default,,gpu,research,50,4,400,1200,true,1.5,2026-03-01T12:00:00.123Z,2026-03-01T12:00:01.123Z,2026-03-01T13:00:00.123Z,failed,3,backfill,61.250000,,8,0.16
later,,,,,0,1,0,0,false,,2026-03-01T12:00:01.123Z,,2026-03-01T12:01:00.123Z,stopped,0,,,,0,0
`, out.String())
}

func TestHistoryCSVHoldsNoFormula(t *testing.T) {
	for _, text := range []string{"=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "'quoted"} {
		var out strings.Builder
		require.NoError(t, writeHistoryCSV(&out, []api.Record{{ID: text, Namespace: text, ParentID: text, Queue: text, Tenant: text}}))
		rows, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
		require.NoError(t, err)
		for _, cell := range rows[1][:5] {
			assert.Equal(t, "'"+text, cell)
		}
	}
}
