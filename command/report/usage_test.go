package report

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
)

var (
	vision = api.Consumption{CoreSeconds: 7200, GPUSeconds: 1800, Jobs: 3, MeanWait: time.Minute, WorstWait: 2 * time.Minute}
	rows   = []api.UsageRow{
		{Name: "=1+1", Queue: "q", Consumption: api.Consumption{CoreSeconds: 3600, Jobs: 1, MeanWait: 5 * time.Minute, WorstWait: 5 * time.Minute}, Share: 0.2, Due: 0.25},
		{Name: "ml", Queue: "q", Subtree: &vision, Share: 0.8, Due: 0.75},
		{Name: "speech", Queue: "q", Parent: "ml", Due: 0.25},
		{Name: "vision", Queue: "q", Parent: "ml", Consumption: vision, Share: 0.8, Due: 0.5},
	}
)

func TestTheTableRollsTeamsUpAndTotalsThemOnce(t *testing.T) {
	var out strings.Builder
	require.NoError(t, usageTable("tenant", rows).Print(&out))
	assert.Equal(t, `TENANT     CORE-HOURS  GB-HOURS  GPU-HOURS  JOBS  MEAN WAIT  WORST WAIT  SHARE    DUE
=1+1                1         0          0     1      5m00s       5m00s  20.0%  25.0%
ml                  2         0        0.5     3      1m00s       2m00s  80.0%  75.0%
├─ speech           0         0          0     0          -           -   0.0%  25.0%
└─ vision           2         0        0.5     3      1m00s       2m00s  80.0%  50.0%
total               3         0        0.5     4      2m00s       5m00s
`, out.String())
}

func TestTheCSVAddsUpAndItsCellsStayText(t *testing.T) {
	var out strings.Builder
	require.NoError(t, writeCSV(&out, "tenant", rows[:2]))
	assert.Equal(t, `tenant,core_hours,gb_hours,gpu_hours,jobs,mean_wait_s,worst_wait_s,share,due,parent,queue
'=1+1,1.000000,0.000000,0.000000,1,300.000000,300.000000,0.200000,0.250000,,q
ml,0.000000,0.000000,0.000000,0,0.000000,0.000000,0.800000,0.750000,,q
`, out.String())
}
