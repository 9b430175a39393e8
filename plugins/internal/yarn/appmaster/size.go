package appmaster

import (
	"fmt"
	"math"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

// YARN's GPUs are NVIDIA's, and it tells no model.
const gpuType, gpuName = "gpu", "nvidia/gpu"

// size is an amount of what YARN allocates.
type size struct {
	memoryMB, vcores, gpus int64
}

func sizeOf(r *protocol.Resource) size {
	// YARN's word for no limit on GPUs is the largest number.
	return size{max(r.GetMemoryMb(), 0), int64(max(r.GetVcores(), 0)), min(max(r.GPUs(), 0), math.MaxInt32)}
}

func (s size) resource() *protocol.Resource {
	return protocol.NewResource(s.memoryMB, int32(s.vcores), s.gpus)
}

func (s size) plus(o size) size {
	return size{s.memoryMB + o.memoryMB, s.vcores + o.vcores, s.gpus + o.gpus}
}

func (s size) minus(o size) size {
	return size{s.memoryMB - o.memoryMB, s.vcores - o.vcores, s.gpus - o.gpus}
}

func (s size) atMost(o size) size {
	return size{min(s.memoryMB, o.memoryMB), min(s.vcores, o.vcores), min(s.gpus, o.gpus)}
}

func (s size) atLeast(o size) size {
	return size{max(s.memoryMB, o.memoryMB), max(s.vcores, o.vcores), max(s.gpus, o.gpus)}
}

func (s size) within(o size) bool { return s.atMost(o) == s }

func (s size) String() string {
	switch s.gpus {
	case 0:
		return fmt.Sprintf("%d MB and %d vcores", s.memoryMB, s.vcores)
	case 1:
		return fmt.Sprintf("%d MB, %d vcores and 1 GPU", s.memoryMB, s.vcores)
	}
	return fmt.Sprintf("%d MB, %d vcores and %d GPUs", s.memoryMB, s.vcores, s.gpus)
}

// sizeFor rounds as YARN will, so that tasks of nearly one size share an ask.
func (c Config) sizeFor(r *allocator.Resources) size {
	steps := func(amount, step int64) int64 { return (min(max(amount, 1), math.MaxInt32) + step - 1) / step }
	return size{steps(max(r.GetMemoryMb(), c.MinimumMB), c.StepMB) * c.StepMB, steps(r.GetCpuMhz(), c.MHzPerVcore), max(r.GetDevices()[gpuType], 0)}
}

func (c Config) resources(s size) *allocator.Resources {
	return &allocator.Resources{CpuMhz: s.vcores * c.MHzPerVcore, MemoryMb: s.memoryMB}
}
