package local

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/base"
	"github.com/usher/usher/plugins/local/internal/supervisor"
)

const maxDevices = 1024

// deviceBlock lists devices that are alike.
type deviceBlock struct {
	Name string   `hcl:"name,label"`
	IDs  []string `hcl:"ids"`
	// Memory is each one's, in MB.
	Memory int64  `hcl:"memory,optional"`
	Env    string `hcl:"env,optional"`
}

var (
	validName     = regexp.MustCompile(`^[\w.-]+/[\w.-]+(/[^\pC]+)?$`)
	validID       = regexp.MustCompile(`^[\w.:/-]{1,128}$`)
	validVariable = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

func checkDevices(block base.Config, devices []deviceBlock) (faults []error) {
	names, ids, variables := map[string]bool{}, map[string]bool{}, deviceVariables(devices)
	for _, d := range devices {
		refuse := func(format string, args ...any) {
			faults = append(faults, block.Errorf("device", "In device %q: %s", d.Name, fmt.Sprintf(format, args...)))
		}
		kind := supervisor.DeviceKind(d.Name)
		switch {
		case !validName.MatchString(d.Name):
			refuse(`name it as VENDOR/TYPE or VENDOR/TYPE/MODEL, such as "nvidia/gpu".`)
		case names[d.Name]:
			refuse("the name is given twice. List all the IDs in one block, or add a model to each name.")
		case d.Memory < 0 || d.Memory > largestSize:
			refuse("memory must be the MB of each one, up to %d.", int64(largestSize))
		case d.Env != "" && !validVariable.MatchString(d.Env):
			refuse("env must be the name of an environment variable.")
		case d.Env != "" && d.Env != variables[kind]:
			refuse("env must be the same for every model of %s.", kind)
		}
		names[d.Name] = true
		for _, id := range d.IDs {
			if !validID.MatchString(id) {
				refuse(`%q is not an ID. Give each in quotes of its own, as in ["GPU-a", "GPU-b"].`, id)
			} else if ids[id] {
				refuse("ID %q is listed twice. It must be unique on the machine.", id)
			}
			ids[id] = true
		}
	}
	if len(ids) > maxDevices {
		faults = append(faults, block.Errorf("device", "%d devices are listed, and the limit is %d.", len(ids), maxDevices))
	}
	return faults
}

var (
	vendorVariables = map[string]string{
		nvidiaGPU: supervisor.CUDAVariable, "amd/gpu": supervisor.ROCmVariable, "intel/gpu": supervisor.LevelZeroVariable,
	}
	notInVariable = regexp.MustCompile(`\W`)
)

// deviceVariables says, by kind, which variable tells a task its devices. NVIDIA's
// is always among them, since the machine may have cards that were not found.
func deviceVariables(devices []deviceBlock) map[string]string {
	variables := map[string]string{nvidiaGPU: supervisor.CUDAVariable}
	for _, d := range devices {
		kind := supervisor.DeviceKind(d.Name)
		vendor, _, _ := strings.Cut(kind, "/")
		usual := notInVariable.ReplaceAllString(strings.ToUpper(vendor), "_") + "_VISIBLE_DEVICES"
		variables[kind] = cmp.Or(d.Env, variables[kind], vendorVariables[kind], usual)
	}
	return variables
}

func (c config) listedDevices() (devices []*allocator.Device) {
	for _, d := range c.Devices {
		if len(d.IDs) > 0 {
			devices = append(devices, newDevice(d.Name, d.IDs, d.Memory))
		}
	}
	return devices
}

func (c config) listsNvidia() bool {
	return slices.ContainsFunc(c.Devices, func(d deviceBlock) bool { return supervisor.DeviceKind(d.Name) == nvidiaGPU })
}

func newDevice(name string, ids []string, memoryMiB int64) *allocator.Device {
	device := &allocator.Device{Name: name, Count: int64(len(ids)), Ids: ids}
	if memoryMiB > 0 {
		device.Attributes = map[string]string{"memory": mebibytes(memoryMiB)}
	}
	return device
}

// mebibytes is empty for an amount that is unknown.
func mebibytes(amount int64) string {
	if amount == 0 {
		return ""
	}
	return fmt.Sprintf("%d MiB", amount)
}
