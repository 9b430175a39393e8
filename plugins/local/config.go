package local

import (
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/usher/usher/plugins/base"
)

// config is the body of an allocator "local" block.
type config struct {
	// CPU and Memory are in MHz and MB, and nil if they are to be detected.
	CPU    *int64 `hcl:"cpu,optional"`
	Memory *int64 `hcl:"memory,optional"`

	Devices []deviceBlock `hcl:"device,block"`

	WorkDir        string `hcl:"work_dir,optional"`
	AbandonWorkDir string `hcl:"abandon_work_dir,optional"`

	User           string            `hcl:"user,optional"`
	TaskEnv        map[string]string `hcl:"task_env,optional"`
	MaxKillTimeout time.Duration     `hcl:"max_kill_timeout,optional"`

	Class      string            `hcl:"class,optional"`
	Datacenter string            `hcl:"datacenter,optional"`
	Meta       map[string]string `hcl:"meta,optional"`
	MetaBlock  *struct {
		Values map[string]string `hcl:",remain"`
	} `hcl:"meta,block"`
}

// largestSize keeps sums of sizes far from overflow.
const largestSize = 1 << 31

func readConfig(block base.Config) (config, error) {
	c := config{MaxKillTimeout: 30 * time.Second}
	faults := []error{block.Decode(&c)}
	if c.CPU != nil && (*c.CPU < 1 || *c.CPU > largestSize) {
		faults = append(faults, block.Errorf("cpu", "Give the MHz that tasks may use, from 1 to %d, or leave it out to use the whole machine.", int64(largestSize)))
	}
	if c.Memory != nil && (*c.Memory < 1 || *c.Memory > largestSize) {
		faults = append(faults, block.Errorf("memory", "Give the MB that tasks may use, from 1 to %d, or leave it out to use the whole machine.", int64(largestSize)))
	}
	if c.WorkDir != "" && (!filepath.IsAbs(c.WorkDir) || strings.ContainsRune(c.WorkDir, 0)) {
		faults = append(faults, block.Errorf("work_dir", "%q must be an absolute path, since every server that leads has to find the same folder.", c.WorkDir))
	}
	for name, value := range c.TaskEnv {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(value, 0) {
			faults = append(faults, block.Errorf("task_env", "%q cannot be an environment variable.", name))
		}
	}
	if c.MetaBlock != nil {
		if c.Meta != nil {
			faults = append(faults, block.Errorf("meta", "It is given both as an attribute and as a block. Keep one."))
		}
		c.Meta = c.MetaBlock.Values
	}
	return c, errors.Join(append(faults, checkDevices(block, c.Devices)...)...)
}
