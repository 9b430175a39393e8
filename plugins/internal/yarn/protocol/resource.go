package protocol

// gpuResource is YARN's name for GPUs.
const gpuResource = "yarn.io/gpu"

// NewResource names GPUs only if there are any, so it suits a cluster that knows of none.
func NewResource(memoryMB int64, vcores int32, gpus int64) *Resource {
	r := &Resource{MemoryMb: memoryMB, Vcores: vcores}
	if gpus > 0 {
		r.Named = []*Resource_Named{{Name: gpuResource, Amount: gpus}}
	}
	return r
}

// GPUs is the amount of yarn.io/gpu.
func (r *Resource) GPUs() int64 {
	for _, named := range r.GetNamed() {
		if named.Name == gpuResource {
			return named.Amount
		}
	}
	return 0
}
