package leader

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/internal/jobspec"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

func TestDemandHasFewShapes(t *testing.T) {
	shapes := demandByShape{}
	shapes.set([]broker.Demand{
		{Part: &broker.Part{Size: resource.Vector{CPU: 2001, Memory: 1024}}, Allocations: 2},
		{Part: &broker.Part{Size: resource.Vector{Memory: 300}, Extras: &broker.Extras{Cores: 4}}, Allocations: 1},
	})
	small := shape{"4", "1", "0", ""}
	require.Equal(t, demandByShape{small: {allocations: 3, cpuMHz: 8002, memoryMB: 2348}}, shapes)

	var odd []broker.Demand
	for i := range 2 * maxShapes {
		odd = append(odd, broker.Demand{Allocations: 1, Part: &broker.Part{Extras: &broker.Extras{Devices: []*state.DeviceRequest{{Name: fmt.Sprint("made-up-", i)}}}}})
	}
	shapes.set(odd)
	require.Len(t, shapes, maxShapes+1)
	require.Equal(t, []int64{0, maxShapes + 1}, []int64{shapes[small].allocations, shapes[otherShapes].allocations})
}

func TestDemandIsReadAgainOnlyOnceItMayHaveChanged(t *testing.T) {
	s := lead(t, new(scriptedLog), 100)
	file, err := jobspec.Parse("job.hcl", []byte(`job "holder" {
  type = "batch"
  task "t" {
    driver = "raw_exec"
    config {
      command = "sleep"
      args    = ["600"]
    }
    resources {
      cpu    = 100
      memory = 100
    }
  }
}`), jobspec.Options{})
	require.NoError(t, err)
	_, err = s.Register(t.Context(), Registration{Job: file.Job})
	require.NoError(t, err)
	defer func() { require.NoError(t, s.StopTasks(t.Context())) }()
	require.Eventually(t, func() bool { return s.store.View().Job("default", "holder").Live > 0 }, time.Minute, time.Millisecond)

	q, err := s.queue(t.Context(), "default")
	require.NoError(t, err)
	d := &queueDemand{demandByShape: demandByShape{}}
	// The second job joins the demand by time alone.
	for i, delay := range []time.Duration{0, time.Second} {
		spec := &state.Spec{Queue: "default", BeginTime: time.Now().Add(delay).UnixNano(), Groups: []*state.Group{{Name: "g", Count: 1, CpuMhz: 1}}}
		job := &state.RegisterJob{Namespace: "default", Id: fmt.Sprint(i), Spec: spec}
		_, err := s.Commit(t.Context(), &state.Command{Format: state.Format, Action: &state.Command_RegisterJob{RegisterJob: job}})
		require.NoError(t, err)
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			assert.Zero(c, d.refresh(t.Context(), q), "the time spent reading")
			assert.EqualValues(c, i+1, d.demandByShape[shape{"1", "0", "0", ""}].allocations)
		}, 30*time.Second, time.Millisecond)
	}
}
