package jobspec

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/internal/lib/hcltext"
	"github.com/usher/usher/state"
	"github.com/usher/usher/state/resource"
)

const (
	maxCores        = 10_000
	maxDevices      = 1000
	maxDeviceBlocks = 8
	maxPooledKinds  = 16
)

var deviceTargets = []string{"${device.vendor}", "${device.type}", "${device.model}", "${device.ids}"}

func (c *checker) resources(r *nomad.Resources) {
	if *r.Cores == 0 {
		c.between(r, "cpu", *r.CPU, 1, maxCPU)
	} else {
		c.between(r, "cores", *r.Cores, 1, maxCores)
		c.refuse(r, "cores", *r.CPU != 0, "a task asks for cores or for cpu in MHz, not both: remove one")
	}
	c.between(r, "memory", *r.MemoryMB, 1, maxMemory)
	if secrets := value(r.SecretsMB); secrets != 0 {
		c.between(r, "secrets", secrets, 1, *r.MemoryMB)
	}
	if most := value(r.MemoryMaxMB); most != 0 && most != -1 {
		c.between(r, "memory_max", most, *r.MemoryMB, maxMemory)
	}
	c.refuse(r, "disk", value(r.DiskMB) != 0, "a task cannot ask for disk: give its group an ephemeral_disk block")
	c.refuse(r, "iops", value(r.IOPS) != 0, "no engine honours this: remove it")
	if len(r.Devices) > maxDeviceBlocks {
		c.failf(r, "device", "a task has at most %d of these blocks", maxDeviceBlocks)
		return
	}
	for _, device := range r.Devices {
		c.device(device)
	}
}

func (c *checker) device(d *nomad.RequestedDevice) {
	vendor, kind, model := resource.SplitDevice(d.Name)
	switch {
	case state.CheckName(d.Name) != nil || kind == "" || vendor == "" && resource.IsModel(d.Name):
		c.failf(d, "device", `%.80q is not a name such as "gpu", "nvidia/gpu" or "nvidia/gpu/MODEL"`, d.Name)
	case kind == resource.Cores:
		c.failf(d, "device", "cores are no device: set cores in the resources block")
	case kind != resource.GPU && strings.EqualFold(strings.TrimSuffix(kind, "s"), resource.GPU):
		c.failf(d, "device", "no node has a device of type %q: write %q", kind, resource.GPU)
	}
	c.between(d, "count", int(min(*d.Count, 1<<31)), 1, maxDevices)
	if model != "" {
		c.need(d, "device", needsFeature, "device.model")
	}
	if len(d.Affinities) > 0 {
		c.warn(d, "affinity", "has no effect here: usher picks the smallest device that meets the constraints")
	}
	if len(d.Constraints) > maxConstraints {
		c.failf(d, "constraint", "there are more than %d", maxConstraints)
		return
	}
	for _, k := range d.Constraints {
		c.constraint(k, c.deviceTarget)
		c.need(k, "constraint", needsFeature, "device.constraint")
		if k.LTarget == "${device.ids}" || k.RTarget == "${device.ids}" {
			c.need(k, "constraint", needsFeature, "device.ids")
		}
		if _, unit, _ := resource.ParseQuantity(k.RTarget); k.LTarget == "${device.attr.memory}" && k.RTarget != "" && unit != "B" {
			c.failf(k, "value", `%.40q is not an amount of memory with its unit, such as "16 GiB"`, k.RTarget)
		}
	}
}

func (c *checker) deviceTarget(k *nomad.Constraint, field, text string) {
	if strings.HasPrefix(text, "${") && !strings.HasPrefix(text, "${device.attr.") && !slices.Contains(deviceTargets, text) {
		c.failf(k, field, "%q is not ${device.attr.NAME} or one of %s%s", text, strings.Join(deviceTargets, ", "), hcltext.Suggest(text, deviceTargets))
	}
}

// addHardware adds up a group's cores and devices. Each task has its own for the allocation's whole life, as in Nomad.
func addHardware(group *state.Group, tasks []*nomad.Task) {
	var devices resource.Vector
	for _, task := range tasks {
		group.Cores += int64(*task.Resources.Cores)
		for _, d := range task.Resources.Devices {
			devices = devices.With(resource.TypeOf(d.Name), int64(*d.Count))
			group.Devices = append(group.Devices, &state.DeviceRequest{Task: task.Name, Name: d.Name, Count: int64(*d.Count), Constraints: constraintsOf(d.Constraints)})
		}
	}
	group.Named = state.Amounts(devices)
}

// LeaveDevicesUncounted is for an allocator that takes device blocks but reports no devices, on which no node could meet them.
func (c *Compiled) LeaveDevicesUncounted() {
	for _, group := range c.Spec.Groups {
		group.Devices, group.Named = nil, nil
	}
}

// MaxPoolSize bounds a queue's pool, and so what a job asks of it.
const MaxPoolSize = 1_000_000_000

var poolName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,63}$`)

// CheckPoolName says what is wrong with the name of a resource that belongs to no node, if anything.
func CheckPoolName(name string) error {
	if !poolName.MatchString(name) {
		return fmt.Errorf("%.80q is not a resource's name, which is up to 64 letters, digits, - and _, starting with a letter", name)
	}
	if slices.Contains([]string{"cpu", "memory", "core", resource.GPU}, strings.TrimSuffix(strings.ToLower(name), "s")) {
		return fmt.Errorf("%s belongs to nodes: a task asks for it in its resources block, and usher run has a flag for it", name)
	}
	return nil
}

// parsePooled reads "matlab=1,ansys=4". A name alone asks for one.
func parsePooled(text string) (pooled resource.Vector, err error) {
	var names []string
	for item := range strings.SplitSeq(text, ",") {
		if strings.TrimSpace(item) == "" {
			continue
		}
		name, amount, counted := strings.Cut(item, "=")
		if name = strings.TrimSpace(name); !counted {
			amount = "1"
		}
		count, err := strconv.ParseInt(strings.TrimSpace(amount), 10, 64)
		switch {
		case strings.Contains(name, ":"), err != nil, count < 0, count > MaxPoolSize:
			return pooled, fmt.Errorf(`%.80q is not a name and a whole number up to %d, such as "matlab=1"`, item, MaxPoolSize)
		case slices.Contains(names, name):
			return pooled, fmt.Errorf("names %s twice", name)
		case len(names) == maxPooledKinds:
			return pooled, fmt.Errorf("names more than %d resources", maxPooledKinds)
		}
		if err := CheckPoolName(name); err != nil {
			return pooled, err
		}
		names, pooled = append(names, name), pooled.With(name, count)
	}
	return pooled, nil
}

// pooledBy takes a group's own key in place of the job's.
func pooledBy(job *nomad.Job, g *nomad.TaskGroup) []*state.Amount {
	pooled, _ := parsePooled(cmp.Or(g.Meta[MetaResources], job.Meta[MetaResources]))
	return state.Amounts(pooled)
}
