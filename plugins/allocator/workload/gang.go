package workload

import (
	"hash/crc32"
	"strconv"

	"github.com/usher/usher/plugins/allocator"
)

// GangPort is the port for a gang's first member to listen on. Gangs may share a host's network, so it
// differs from one to the next. It lies below the ports that Nomad and the kernel hand out.
func GangPort(gang *allocator.Gang) int {
	return 11000 + int(crc32.ChecksumIEEE([]byte(gang.GetFirstAllocationId()))%9000)
}

// GangVars tells a member its place, and that the first member is at a host name or address.
// It is empty if gang is nil. Put it in [Place.Defaults].
func GangVars(gang *allocator.Gang, address string) map[string]string {
	if gang == nil {
		return map[string]string{}
	}
	rank, size, port := strconv.Itoa(int(gang.Rank)), strconv.Itoa(int(gang.Size)), strconv.Itoa(GangPort(gang))
	return map[string]string{
		"USHER_GANG_RANK": rank, "USHER_GANG_SIZE": size, "USHER_GANG_ADDR": address, "USHER_GANG_PORT": port,
		// torchrun takes the defaults of its flags from these.
		"PET_NODE_RANK": rank, "PET_NNODES": size, "PET_MASTER_ADDR": address, "PET_MASTER_PORT": port,
	}
}
