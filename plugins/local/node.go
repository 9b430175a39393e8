package local

import (
	"cmp"
	"errors"
	"os"
	"runtime"
	"strconv"

	"github.com/google/uuid"
	"golang.org/x/sys/unix"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/local/internal/proc"
)

// assumedMHz is the speed of a core where the machine does not say, as on most
// Arm machines.
const assumedMHz = 2000

// describeNode describes this machine, with the attributes that Nomad would give it.
func describeNode(c config, handover *allocator.Handover) (*allocator.Node, error) {
	bytes, _ := proc.MachineMemory()
	cores, mhz, memory := int64(proc.Cores()), cmp.Or(coreMHz(), assumedMHz), bytes>>20
	machine := &allocator.Resources{CpuMhz: cores * mhz, MemoryMb: memory}
	total := &allocator.Resources{CpuMhz: *cmp.Or(c.CPU, &machine.CpuMhz), MemoryMb: *cmp.Or(c.Memory, &memory)}
	if total.MemoryMb == 0 {
		return nil, errors.New("cannot tell how much memory this machine has; set memory in the allocator block")
	}
	host, _ := os.Hostname()
	var kernel unix.Utsname
	_ = unix.Uname(&kernel)

	id := uuid.NewSHA1(uuid.NameSpaceURL, []byte("usher:local:"+handover.GetQueue())).String()
	attributes := map[string]string{
		"attr.kernel.name":       runtime.GOOS,
		"attr.kernel.arch":       unix.ByteSliceToString(kernel.Machine[:]),
		"attr.kernel.version":    unix.ByteSliceToString(kernel.Release[:]),
		"attr.os.name":           osName(),
		"attr.cpu.arch":          runtime.GOARCH,
		"attr.cpu.numcores":      strconv.FormatInt(cores, 10),
		"attr.cpu.frequency":     strconv.FormatInt(mhz, 10),
		"attr.cpu.totalcompute":  strconv.FormatInt(total.CpuMhz, 10),
		"attr.memory.totalbytes": strconv.FormatInt(total.MemoryMb<<20, 10),
		"attr.driver.raw_exec":   "1",
		"attr.unique.hostname":   host,
		"node.unique.id":         id,
		"node.unique.name":       host,
		"node.pool":              handover.GetQueue(),
		"node.class":             c.Class,
		"node.datacenter":        c.Datacenter,
	}
	for name, value := range attributes {
		if value == "" {
			delete(attributes, name)
		}
	}
	for key, value := range c.Meta {
		attributes["meta."+key] = value
	}
	return &allocator.Node{
		Id: id, Name: host, Datacenter: c.Datacenter, Class: c.Class, Attributes: attributes, Total: total, Machine: machine, CoreMhz: mhz,
	}, nil
}
