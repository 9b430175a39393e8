package trace_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/simulator/trace"
	"github.com/usher/usher/state/resource"
)

func sacctWith(columns, cells string) string {
	return "JobID|User|Submit|Elapsed|Timelimit|AllocCPUS|" + columns + "\n1|ann|2030-01-13T00:00:00|01:00|05:00|4|" + cells + "\n"
}

func csvWith(columns, cells string) string {
	return "user,submit,run,limit,cpus," + columns + "\nann,0,60,300,4," + cells + "\n"
}

func fixedWith(tres string) string {
	return "JobID User              Submit Elapsed Timelimit AllocCPUS         AllocTRES\n----- ---- ------------------- ------- --------- --------- -----------------\n" +
		"1      ann 2030-01-31T17:00:00   01:00     05:00         4 " + tres + "\n"
}

func TestGPUs(t *testing.T) {
	for text, want := range map[string]int64{
		sacctWith("AllocTRES", "billing=9,cpu=4,gres/gpu=2,node=3"):                 2,
		sacctWith("AllocTRES", "cpu=4,gres/gpu:a100=2,gres/gpu=2"):                  2,
		sacctWith("AllocTRES", "cpu=4,gres/gpu=3,gres/gpu:a100=2"):                  3,
		sacctWith("AllocTRES", "gres/gpu:a100=2,gres/gpu:1g.10gb=1"):                3,
		sacctWith("AllocTRES", "gres/gpumem=8G,gres/gpuutil=90,gres/shard=2,cpu=4"): 0,
		sacctWith("AllocTRES", "gres/gpu=1K"):                                       1024,
		sacctWith("ReqTRES|AllocTRES", "gres/gpu=1|gres/gpu=8"):                     8,
		sacctWith("ReqTRES|AllocTRES", "gres/gpu=1|"):                               1,
		fixedWith("gres/gpu=2,mem=1+"):                                              2,
		csvWith("gpus", "2"):                                                        2,
		csvWith("Num GPUs", "2.0"):                                                  2,
		csvWith("gpu", "0.25"):                                                      1,
		csvWith("gpus", "N/A"):                                                      0,
		csvWith("gpu_type,gpu_hours", "a100,7"):                                     0,
		"submit,run,limit,user,cpu_mhz,gpus,cores\n0,60,300,ann,4000,2,1\n":         2,
	} {
		log, err := trace.Read(strings.NewReader(text), trace.Options{GPUs: true})
		require.NoError(t, err, text)
		assert.Equal(t, resource.Vector{CPU: 4000}.With(resource.GPU, want), log.Jobs[0].Size, text)
		assert.Empty(t, log.Warnings, text)

		log = read(t, text)
		assert.Equal(t, resource.Vector{CPU: 4000}, log.Jobs[0].Size, text)
		assert.Equal(t, want > 0, strings.Contains(strings.Join(log.Warnings, "\n"), "-node-gpus"), text)
	}
}

func TestAFaultInGPUsMattersOnlyWhereTheyDo(t *testing.T) {
	for text, want := range map[string]string{
		csvWith("gpu", "a100"):                       `line 2: column gpu: "a100" is not a number`,
		csvWith("gpus", "1e9"):                       "is not from 0 to 1000000",
		csvWith("gpus,GPUs", "1,2"):                  `two columns named "gpus"`,
		sacctWith("AllocTRES", "gres/gpu:a100=many"): "line 2: column AllocTRES",
		fixedWith("cpu=4,gres/gpu=1+"):               "export with --parsable2",
	} {
		_, err := trace.Read(strings.NewReader(text), trace.Options{GPUs: true})
		assert.ErrorContains(t, err, want)
		assert.Len(t, read(t, text).Jobs, 1)
	}
}

func TestAHeterogeneousJobHasItsPartsGPUs(t *testing.T) {
	log, err := trace.Read(strings.NewReader(`JobID|User|Submit|Elapsed|Timelimit|AllocTRES
8+0|bo|2030-01-13T01:00:00|01:00|05:00|cpu=1,gres/gpu=1
8+1|bo|2030-01-13T01:00:00|01:00|05:00|cpu=1
8+2|bo|2030-01-13T01:00:00|01:00|05:00|cpu=1,gres/gpu=4
`), trace.Options{GPUs: true})
	require.NoError(t, err)
	assert.Equal(t, resource.Vector{CPU: 3000}.With(resource.GPU, 5), log.Jobs[0].Size)
}
