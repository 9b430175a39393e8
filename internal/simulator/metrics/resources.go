package metrics

import (
	"slices"

	"github.com/usher/usher/internal/simulator/replay"
	"github.com/usher/usher/state/resource"
)

// Resource is one whose utilization is measured.
type Resource int

// The resources.
const (
	CPU Resource = iota
	Memory
	GPUs
	resources
)

// Bounded returns the resources of which a cluster has a stated amount.
func Bounded(cluster replay.Cluster) []Resource {
	return slices.DeleteFunc([]Resource{CPU, Memory, GPUs}, func(r Resource) bool { return r.In(cluster.Total()) == 0 })
}

func (r Resource) String() string { return [resources]string{"CPU", "memory", "GPUs"}[r] }

// In returns how much of the resource a size has.
func (r Resource) In(size resource.Vector) float64 {
	return float64([resources]int64{size.CPU, size.Memory, size.Amount(resource.GPU)}[r])
}

// Used returns the utilization of one of the cluster's Bounded resources.
func (s Stats) Used(r Resource) float64 {
	return *[resources]*float64{&s.Utilization, s.MemoryUtilization, s.GPUUtilization}[r]
}
