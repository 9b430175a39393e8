package nomad

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/usher/usher/plugins/allocator"
)

// instance is one device on a node.
type instance struct{ group, id string }

func deviceName(vendor, kind, model string) string {
	return strings.TrimSuffix(vendor+"/"+kind+"/"+model, "/")
}

// devicesOf leaves Ids unset, since Nomad chooses among them.
func devicesOf(node *api.Node) (devices []*allocator.Device, healthy map[instance]bool) {
	healthy = map[instance]bool{}
	for _, group := range node.NodeResources.Devices {
		if group == nil {
			continue
		}
		device := &allocator.Device{Name: deviceName(group.Vendor, group.Type, group.Name), Attributes: map[string]string{}}
		var ids []string
		for _, one := range group.Instances {
			if one == nil {
				continue
			}
			if ids = append(ids, one.ID); one.Healthy {
				healthy[instance{device.Name, one.ID}] = true
				device.Count++
			}
		}
		for name, value := range group.Attributes {
			if value != nil {
				device.Attributes[name] = value.String()
			}
		}
		slices.Sort(ids)
		device.Attributes["ids"] = strings.Join(ids, ",") // This answers a constraint on ${device.ids}.
		devices = append(devices, device)
	}
	// Nomad's order varies, and must not pass for a change.
	slices.SortFunc(devices, func(a, b *allocator.Device) int { return cmp.Compare(a.Name, b.Name) })
	return devices, healthy
}

// coreMHz is what Nomad charges for a core or, if that is more, a core's part of the node.
// So where cpu_total_compute overstates the node, usher still hands out no more cores than it has.
func coreMHz(node *api.Node, totalMHz int64) int64 {
	number := func(attribute string) int64 {
		n, _ := strconv.ParseInt(node.Attributes[attribute], 10, 32)
		return n
	}
	speed := number("cpu.frequency")
	if cores := cmp.Or(number("cpu.reservablecores"), number("cpu.numcores")); cores > 0 {
		return max(speed, totalMHz/cores)
	}
	return speed
}

// narrowDevices has each device block name the group that usher counted it against.
// It reports whether usher has thereby seen to all of them.
func narrowDevices(group *api.TaskGroup, grants []*allocator.DeviceGrant) (counted bool) {
	counted = true
	for _, task := range group.Tasks {
		if task.Resources == nil {
			continue
		}
		own := slices.DeleteFunc(slices.Clone(grants), func(g *allocator.DeviceGrant) bool { return g.Task != task.Name })
		for i, block := range task.Resources.Devices {
			if len(own) != len(task.Resources.Devices) || block == nil {
				counted = false
				continue
			}
			block.Name = own[i].Name
			counted = counted && !slices.ContainsFunc(block.Constraints, namesIDs)
		}
	}
	return counted
}

// namesIDs reports whether a constraint asks for certain devices. Only Nomad knows whether those are free.
func namesIDs(c *api.Constraint) bool {
	return c != nil && (c.LTarget == "${device.ids}" || c.RTarget == "${device.ids}")
}
