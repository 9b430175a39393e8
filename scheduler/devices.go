package scheduler

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/broker"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

// Device is one model of a node's devices. How many there are stands under its name in the node's amounts.
type Device struct {
	// Name is "VENDOR/TYPE/MODEL", or "VENDOR/TYPE".
	Name string
	// IDs is set if usher chooses among them, and not the engine.
	IDs        []string
	Attributes map[string]string
}

// AddDevices gives the node count devices of one model, of which others hold taken.
func (n *Node) AddDevices(device Device, count, taken int64) {
	n.Total, n.Available = n.Total.WithDevices(device.Name, count), n.Available.WithDevices(device.Name, count-taken)
	n.Devices = append(slices.Clip(n.Devices), device)
	// The smallest that will do is taken first, which leaves the large ones for jobs that need them.
	slices.SortStableFunc(n.Devices, func(a, b Device) int { return cmp.Compare(a.Memory(), b.Memory()) })
}

// Memory returns that of each in bytes, or 0 if it is not known.
func (d Device) Memory() int64 {
	bytes, _, _ := resource.ParseQuantity(d.Attributes["memory"])
	return int64(bytes)
}

func (d Device) equal(other Device) bool {
	return d.Name == other.Name && slices.Equal(d.IDs, other.IDs) && maps.Equal(d.Attributes, other.Attributes)
}

// lookup answers a device block's constraints.
func (d Device) lookup(name string) (value string, set bool) {
	switch vendor, kind, model := resource.SplitDevice(d.Name); name {
	case "device.vendor":
		return vendor, true
	case "device.type":
		return kind, true
	case "device.model":
		return model, true
	case "device.ids":
		name = "device.attr.ids"
	}
	value, set = d.Attributes[strings.TrimPrefix(name, "device.attr.")]
	return value, set
}

func (m *matcher) suits(d Device, request *state.DeviceRequest) bool {
	vendor, kind, model := resource.SplitDevice(d.Name)
	wantedVendor, wantedKind, wantedModel := resource.SplitDevice(request.Name)
	return kind == wantedKind && cmp.Or(wantedVendor, vendor) == vendor && cmp.Or(wantedModel, model) == model &&
		!slices.ContainsFunc(request.Constraints, func(c *state.Constraint) bool { return !m.meets(d.lookup, inBaseUnits(d, c)) })
}

// inBaseUnits makes a comparison of two quantities one of numbers, so that "16 GiB" is more than "12000 MB".
func inBaseUnits(d Device, c *state.Constraint) *state.Constraint {
	leftText, _ := resolve(d.lookup, c.Left)
	rightText, _ := resolve(d.lookup, c.Right)
	left, leftUnit, _ := resource.ParseQuantity(leftText)
	right, rightUnit, isQuantity := resource.ParseQuantity(rightText)
	if !isQuantity || leftUnit != rightUnit {
		return c
	}
	return &state.Constraint{Left: strconv.FormatFloat(left, 'f', -1, 64), Operator: c.Operator, Right: strconv.FormatFloat(right, 'f', -1, 64)}
}

// offer is how one node would meet the extras of the parts with one selector.
type offer struct {
	// cores is in MHz.
	cores int64
	// choices has one for each device request, those with the fewest models first.
	choices []choice
}

// choice is the models that would do for a request. sizes has the request's count of each.
type choice struct {
	request int
	models  []*Device
	sizes   []resource.Vector
}

// offerOf returns nil if the node has no device for one of the requests.
func (m *matcher) offerOf(n *Node, extras *broker.Extras) *offer {
	o := &offer{cores: extras.Cores * n.coreMHz()}
	for i, request := range extras.Devices {
		c := choice{request: i}
		for j, device := range n.Devices {
			if m.suits(device, request) {
				c.models, c.sizes = append(c.models, &n.Devices[j]), append(c.sizes, resource.Vector{}.With(device.Name, request.Count))
			}
		}
		if c.models == nil {
			return nil
		}
		o.choices = append(o.choices, c)
	}
	slices.SortStableFunc(o.choices, func(a, b choice) int { return cmp.Compare(len(a.models), len(b.models)) })
	return o
}

// choose adds to a size the first model with room for each request, and tells chosen of it.
func (o *offer) choose(size, room resource.Vector, chosen func(request int, model *Device)) (resource.Vector, bool) {
requests:
	for _, c := range o.choices {
		for i, model := range c.models {
			if with := size.Plus(c.sizes[i]); room.Holds(with) {
				size = with
				chosen(c.request, model)
				continue requests
			}
		}
		return size, false
	}
	return size, true
}

// grant says which devices the allocation on a seat gets. It names no task, since jobs share a part whatever theirs are called.
func (t *timeline) grant(s seat, part *broker.Part) []*state.DeviceGrant {
	if part.Extras == nil || part.Extras.Devices == nil {
		return nil
	}
	grants, taken := make([]*state.DeviceGrant, len(part.Extras.Devices)), s.appendHeldIDs(append(make([]string, 0, 16), s.othersIDs...))
	var granted []string
	t.matcher.offer(s.node, part).choose(resource.Vector{}, s.size, func(i int, model *Device) {
		grant := &state.DeviceGrant{Name: model.Name, Count: part.Extras.Devices[i].Count}
		take := func(unusable func(id string) bool) {
			for _, id := range model.IDs {
				if int64(len(grant.Ids)) < grant.Count && !unusable(id) && !slices.Contains(granted, id) {
					grant.Ids, granted = append(grant.Ids, id), append(granted, id)
				}
			}
		}
		take(func(id string) bool { return slices.Contains(taken, id) })
		// Only a nominee can still lack some, and gets those that are being given up.
		take(func(id string) bool {
			return slices.Contains(s.othersIDs, id) || slices.ContainsFunc(s.deviceHolders, func(h *holding) bool { return slices.Contains(h.ids, id) && !t.departs(h) })
		})
		grants[i] = grant
	})
	return grants
}

func (n *node) appendHeldIDs(ids []string) []string {
	for _, h := range n.deviceHolders {
		ids = append(ids, h.ids...)
	}
	return ids
}

// devicesAmong counts those of the node's devices whose IDs are listed. So a held card
// counts under the name that the node gives it now, and not at all once it is gone.
func (n *Node) devicesAmong(ids []string) (size resource.Vector) {
	for _, device := range n.Devices {
		var count int64
		for _, id := range device.IDs {
			if slices.Contains(ids, id) {
				count++
			}
		}
		size = size.WithDevices(device.Name, count)
	}
	return size
}

// keptForDevices is the CPU and memory that would go with the node's idle devices, if all had equal parts.
func (n *node) keptForDevices(free resource.Vector) (kept resource.Vector) {
	for name, idle := range free.Named() {
		if total := n.Total.Amount(name); idle > 0 && !resource.IsModel(name) {
			kept = kept.Max(resource.Vector{CPU: n.Total.CPU / total * idle, Memory: n.Total.Memory / total * idle})
		}
	}
	return kept
}

// freedWithDevices is the least CPU and memory that will have come free by the time that the devices for a size have.
func (n *node) freedWithDevices(size resource.Vector) (freed resource.Vector) {
	for name, lacking := range n.free.Lacks(size).Named() {
		if n.Available.Amount(name) != n.Total.Amount(name) { // Others' devices come with nothing that is known.
			continue
		}
		each, holders := n.Total.Compute(), 0
		for _, h := range n.deviceHolders {
			if count := h.size.Amount(name); count > 0 {
				each, holders = each.Min(resource.Vector{CPU: h.size.CPU / count, Memory: h.size.Memory / count}), holders+1
			}
		}
		if holders > 0 {
			freed = freed.Max(each.Times(lacking))
		}
	}
	return freed
}
