package jobspec

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/internal/lib/hcltext"
	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/allocator/workload"
)

// need is something that a job asks of its allocator.
type need struct {
	kind needKind
	name string
	// Where it was asked for.
	group *nomad.TaskGroup
	task  *nomad.Task
	owner any
	field string
}

type needKind int

const (
	needsFeature needKind = iota
	needsDriver
	needsGangs
	needsNodes
	// needsVariant is a use of a feature, which an allocator has unless it says that it lacks it.
	needsVariant
	needsSetting
	needsPrivilege
)

// Check refuses by name each driver, gang, constraint or feature of the job that an allocator lacks.
func (c *Compiled) Check(allocatorName string, has *allocator.Capabilities) error {
	offers := func(names []string, name string) bool {
		return slices.Contains(names, name) || slices.Contains(names, "*")
	}
	var faults hcltext.Faults
	for _, n := range c.checked.needs {
		var lack string
		switch {
		case n.kind == needsDriver && !offers(has.GetDrivers(), n.name):
			lack = fmt.Sprintf("cannot run driver %q; it runs %s: change the driver, or pick another queue with node_pool", n.name, strings.Join(has.GetDrivers(), ", "))
			if n.name == "raw_exec" && slices.Contains(has.GetDrivers(), "docker") {
				lack += "; with usher run or usher submit, give -image"
			}
		case n.kind == needsFeature && !offers(has.GetFeatures(), n.name):
			lack = fmt.Sprintf("does not support %q%s: remove it, or pick another queue with node_pool", n.name, featureHints[n.name])
		case n.kind == needsGangs && !has.GetGangs():
			lack = "cannot start a gang: remove " + MetaGang + ", or pick another queue with node_pool"
		case n.kind == needsNodes && !has.GetChoosesNodes():
			lack = "chooses no nodes, so it cannot honour a constraint: remove it, or pick another queue with node_pool"
		case n.kind == needsVariant && slices.Contains(has.GetLacks(), n.name):
			lack = fmt.Sprintf("does not support %q%s: change it, or pick another queue with node_pool", n.name, featureHints[n.name])
		case n.kind == needsPrivilege && slices.Contains(has.GetWithheld(), n.name):
			lack = fmt.Sprintf("does not allow %q, which %s needs: remove that, or have the operator add %[1]q to allow in the allocator block", n.name, n.field)
		case n.kind == needsSetting || n.kind == needsDriver:
			lack = settingFault(n, has.GetDriverSettings()[n.task.Driver])
		}
		if lack == "" {
			continue
		}
		at := checker{file: c.checked.file, places: c.checked.places, j: c.checked.j, g: n.group, t: n.task}
		faults = append(faults, at.about(n.owner, n.field, fmt.Sprintf("allocator %q of queue %q %s", allocatorName, c.Spec.Queue, lack)))
	}
	return faults.Err()
}

// settingFault names a setting that a driver does not take, or those that it needs and was not given.
func settingFault(n need, settings *allocator.DriverSettings) string {
	if settings == nil {
		return ""
	}
	if known := slices.Concat(settings.Required, settings.Optional); n.kind == needsSetting && !slices.Contains(known, n.name) {
		return fmt.Sprintf("does not support %q; for %s it takes %s", n.field, n.task.Driver, strings.Join(known, ", "))
	}
	for _, key := range settings.Required {
		if setting := n.task.Config[key]; n.kind == needsDriver && (setting == nil || setting == "") {
			return fmt.Sprintf("needs %s in the config of a %s task", key, n.name)
		}
	}
	return ""
}

var featureHints = map[string]string{
	"user.name":         ` (a user that is not a number, such as "1000" or "1000:1000")`,
	"kill_signal.other": " (a kill_signal other than SIGTERM)",
	"multiple_tasks":    " (several tasks in a group)",
	"device.model":      " (a device's model)",
	"device.constraint": " (a constraint in a device block)",
	"device.ids":        " (a constraint on a device's ID)",
	"template.full":     ` (a template with a source, owner, wait, script, or any action but {{ env "NAME" }})`,
	"artifact.options":  " (an artifact's options, headers, insecure or chown)",
}

func (c *checker) need(owner any, field string, kind needKind, name string) {
	c.needs = append(c.needs, need{kind, name, c.g, c.t, owner, field})
}

// uses notes a feature that has the name of its field.
func (c *checker) uses(owner any, feature string, used bool) {
	if used {
		c.need(owner, feature, needsFeature, feature)
	}
}

func (c *checker) groupNeeds() {
	g := c.g
	disk := g.EphemeralDisk
	c.uses(g, "multiple_tasks", len(g.Tasks) > 1)
	c.uses(g, "ephemeral_disk", *disk.Sticky || *disk.Migrate || *disk.SizeMB != 300)
	c.uses(g, "network", len(g.Networks) > 0)
	c.uses(g, "service", len(g.Services) > 0)
	c.uses(g, "volume", len(g.Volumes) > 0)
	c.uses(g, "consul", g.Consul != nil)
	c.uses(g, "shutdown_delay", value(g.ShutdownDelay) != 0)
	//nolint:staticcheck // Older jobspecs still use the deprecated fields.
	c.uses(g, "disconnect", g.Disconnect != nil || g.StopAfterClientDisconnect != nil || g.MaxClientDisconnect != nil || value(g.PreventRescheduleOnLost))
	for _, p := range workload.Privileges(g) {
		c.needs = append(c.needs, need{needsPrivilege, p.Name, g, p.Task, p.Block, p.Field})
	}
}

var numericUser = regexp.MustCompile(`^\d{1,9}(:\d{1,9})?$`)

// taskVariants notes the uses that an engine may lack though it has the feature.
func (c *checker) taskVariants() {
	t := c.t
	if t.Driver != "raw_exec" { // Its settings are features.
		for _, key := range slices.Sorted(maps.Keys(t.Config)) {
			c.need(t, "config."+key, needsSetting, key)
		}
	}
	if l := t.Lifecycle; l != nil {
		c.need(l, "hook", needsVariant, "lifecycle."+l.Hook)
		if l.Sidecar {
			c.need(l, "sidecar", needsVariant, "lifecycle.sidecar")
		}
	}
	if t.User != "" && !numericUser.MatchString(t.User) {
		c.need(t, "user", needsVariant, "user.name")
	}
	if t.KillSignal != "" && !strings.EqualFold(t.KillSignal, "SIGTERM") {
		c.need(t, "kill_signal", needsVariant, "kill_signal.other")
	}
}

func (c *checker) taskNeeds() {
	t := c.t
	r, logs := t.Resources, t.LogConfig
	c.need(t, "driver", needsDriver, t.Driver)
	c.taskVariants()
	c.uses(t, "user", t.User != "")
	c.uses(t, "lifecycle", t.Lifecycle != nil)
	c.uses(t, "leader", t.Leader)
	c.uses(t, "kill_signal", t.KillSignal != "")
	c.uses(t, "kill_timeout", *t.KillTimeout != 5*time.Second)
	c.uses(t, "shutdown_delay", t.ShutdownDelay != 0)
	c.uses(t, "logs", *logs.MaxFiles != 10 || *logs.MaxFileSizeMB != 10 || *logs.Disabled || logs.Enabled != nil && !*logs.Enabled)
	c.uses(t, "service", len(t.Services) > 0)
	c.uses(t, "vault", t.Vault != nil)
	c.uses(t, "consul", t.Consul != nil)
	c.uses(t, "identity", t.Identity != nil || len(t.Identities) > 0)
	c.uses(t, "secret", len(t.Secrets) > 0)
	c.uses(t, "action", len(t.Actions) > 0)
	c.uses(t, "schedule", t.Schedule != nil)
	c.uses(t, "csi_plugin", t.CSIPluginConfig != nil)
	c.uses(r, "network", len(r.Networks) > 0)
	c.uses(r, "cores", *r.Cores != 0)
	c.uses(r, "device", len(r.Devices) > 0)
	c.uses(r, "numa", r.NUMA != nil)
	c.uses(r, "memory_max", value(r.MemoryMaxMB) != 0)
	c.uses(r, "resources.secrets", value(r.SecretsMB) != 0)
	for _, a := range t.Artifacts {
		c.uses(a, "artifact", true)
		c.uses(a, "artifact.options", len(a.GetterOptions)+len(a.GetterHeaders) > 0 || *a.GetterInsecure || a.Chown)
	}
	for _, template := range t.Templates {
		simple := isSimple(template)
		c.uses(template, "template", simple)
		c.uses(template, "template.full", !simple)
	}
}

var envAction = regexp.MustCompile("^-?\\s*env\\s+(\"[^\"]*\"|`[^`]*`)\\s*-?$")

// isSimple reports whether a template is inline text that uses only env.
func isSimple(t *nomad.Template) bool {
	if *t.SourcePath != "" || t.ChangeScript != nil || t.Wait != nil || t.Uid != nil || t.Gid != nil {
		return false
	}
	for rest := *t.EmbeddedTmpl; ; {
		var action string
		var found bool
		if _, rest, found = strings.Cut(rest, cmp.Or(*t.LeftDelim, "{{")); !found {
			return true
		}
		if action, rest, found = strings.Cut(rest, cmp.Or(*t.RightDelim, "}}")); !found || !envAction.MatchString(action) {
			return false
		}
	}
}
