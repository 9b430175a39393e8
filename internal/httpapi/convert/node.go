package convert

import (
	"cmp"
	"math"
	"strings"

	"github.com/google/uuid"
	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/internal/leader"
	"github.com/usher/usher/state/resource"
)

// NodeID gives a node the UUID that Nomad's tools expect. One of Nomad's own nodes keeps its ID.
func NodeID(queue, id string) string {
	if len(id) == 36 && uuid.Validate(id) == nil {
		return id
	}
	return uuid.NewSHA1(uuid.Nil, []byte(queue+"\x00"+id)).String()
}

// Node has no HTTPAddr, so that clients ask usher for logs and not the node.
// What others hold of it counts as reserved.
func Node(row leader.Node) *nomad.Node {
	cores := uint16(min(math.MaxUint16, row.Total.CPU/cmp.Or(row.CoreMHz, resource.UsualCoreMHz)))
	n := &nomad.Node{
		ID: NodeID(row.Queue, row.ID), Name: row.Name, Datacenter: row.Datacenter, NodeClass: row.Class, NodePool: row.Queue,
		Status: nomad.NodeStatusReady, SchedulingEligibility: nomad.NodeSchedulingEligible,
		Attributes: map[string]string{}, Meta: map[string]string{}, Drivers: map[string]*nomad.DriverInfo{},
		NodeResources: &nomad.NodeResources{
			Cpu: nomad.NodeCpuResources{CpuShares: row.Total.CPU, TotalCpuCores: cores}, Memory: nomad.NodeMemoryResources{MemoryMB: row.Total.Memory},
			Devices: nodeDevices(&row.Node),
		},
		ReservedResources: &nomad.NodeReservedResources{
			Cpu:    nomad.NodeReservedCpuResources{CpuShares: uint64(max(0, row.Total.CPU-row.Available.CPU))},
			Memory: nomad.NodeReservedMemoryResources{MemoryMB: uint64(max(0, row.Total.Memory-row.Available.Memory))},
		},
	}
	if !row.Ready {
		n.Status, n.StatusDescription = nomad.NodeStatusDisconnected, "its allocator is down"
	}
	for key, value := range row.Attributes {
		if name, ok := strings.CutPrefix(key, "meta."); ok {
			n.Meta[name] = value
		} else {
			n.Attributes[strings.TrimPrefix(key, "attr.")] = value
		}
	}
	for _, driver := range row.Drivers {
		n.Drivers[driver] = &nomad.DriverInfo{Detected: true, Healthy: true}
	}
	return n
}

// NodeStub is a node as lists show it.
func NodeStub(n *nomad.Node, withResources bool) *nomad.NodeListStub {
	stub := &nomad.NodeListStub{
		ID: n.ID, Name: n.Name, Address: n.Attributes["unique.network.ip-address"], Version: n.Attributes["nomad.version"],
		Datacenter: n.Datacenter, NodeClass: n.NodeClass, NodePool: n.NodePool, Drivers: n.Drivers,
		Status: n.Status, StatusDescription: n.StatusDescription, SchedulingEligibility: n.SchedulingEligibility,
	}
	if withResources {
		stub.NodeResources, stub.ReservedResources = n.NodeResources, n.ReservedResources
	}
	return stub
}
