package api

// Resources is an amount of what nodes have.
type Resources struct {
	// CPU is in MHz.
	CPU      int64
	MemoryMB int64
	// Cores is CPU over the speed of a core on its node, which is 1,000 MHz if the allocator does not tell.
	Cores float64
	GPUs  int64
}

// Device is one model of a node's devices. Its amounts mean what those of a Capacity do.
type Device struct {
	// Name is "VENDOR/TYPE/MODEL", or "VENDOR/TYPE".
	Name string
	// MemoryMB is that of each, or 0 if it is not known.
	MemoryMB int64
	// IDs is empty where the engine chooses among them.
	IDs                              []string
	Total, Available, Used, Reserved int64
}

// DeviceGrant is devices of one model that are held.
type DeviceGrant struct {
	// Name is that of the node's Device.
	Name  string
	Count int64
	// IDs is empty where the engine chooses them.
	IDs []string
}

// Pool is one of a queue's own resources, such as licences.
type Pool struct {
	Name  string
	Total int64
	// Used is above Total if that was lowered.
	Used int64
	// Reserved is what waiting jobs will take. Some of that may still be Used.
	Reserved int64
}

// Request is what each allocation of one task group asks for.
type Request struct {
	Group string
	Count int
	// CPU is in MHz.
	CPU int64
	// Cores are whole ones, besides CPU.
	Cores    int64
	MemoryMB int64
	Devices  []DeviceRequest `json:",omitempty"`
	// Pooled is what it takes of the queue's own resources, by name.
	Pooled map[string]int64 `json:",omitempty"`
}

// DeviceRequest is one device block.
type DeviceRequest struct {
	// Name is "TYPE", "VENDOR/TYPE" or "VENDOR/TYPE/MODEL".
	Name  string
	Count int64
	// Constraints are in words.
	Constraints []string `json:",omitempty"`
}

// Holding is the sum of a job's live allocations.
type Holding struct {
	Allocations int
	Resources
	// Devices has an entry for each model, with its first 16 IDs.
	Devices []DeviceGrant `json:",omitempty"`
	// Pooled is what they hold of the queue's own resources, by name.
	Pooled map[string]int64 `json:",omitempty"`
}
