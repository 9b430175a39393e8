package leader

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/broker"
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
