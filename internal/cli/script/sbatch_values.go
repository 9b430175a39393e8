package script

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

func onlyOne(_ *translator, value string) error {
	if value == "1" || value == "1-1" {
		return nil
	}
	return errors.New("usher runs a script as one task on one node, and has no srun: ask for its cores with --cpus-per-task, or for many tasks with --array")
}

func (t *translator) partition(value string) error {
	if strings.Contains(value, ",") {
		return errors.New("a job waits in one queue: name one")
	}
	return t.set("queue", value)
}

var clock = regexp.MustCompile(`^(?:(\d{1,5})-)?(\d{1,7})(?::(\d{1,7}))?(?::(\d{1,7}))?$`)

// timeLimit reads M, M:S, H:M:S, D-H, D-H:M and D-H:M:S.
func (t *translator) timeLimit(value string) error {
	parts := clock.FindStringSubmatch(value)
	if parts == nil && !strings.EqualFold(value, "unlimited") && !strings.EqualFold(value, "infinite") {
		return fmt.Errorf("%q is not a time such as 30, 2:00:00 or 1-12", value)
	} else if parts == nil {
		return nil
	}
	units := []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second}
	if parts[1] == "" && parts[4] == "" {
		units = []time.Duration{0, time.Minute, time.Second, 0}
	}
	var seconds int64
	for i, unit := range units {
		n, _ := strconv.ParseInt(cmp.Or(parts[1+i], "0"), 10, 64)
		seconds += n * int64(unit/time.Second)
	}
	if seconds == 0 { // No limit of its own, which leaves the queue's.
		return nil
	}
	return t.set("time-limit", fmt.Sprint(seconds, "s"))
}

var fromNow = regexp.MustCompile(`^now(?:\+(\d{1,7})(?:(second|minute|hour|day)s?)?)?$`)

func (t *translator) begin(value string) error {
	if parts := fromNow.FindStringSubmatch(strings.ToLower(value)); parts != nil {
		value = cmp.Or(parts[1], "0") + cmp.Or(parts[2], "s")[:1]
	}
	return t.set("begin", value)
}

var size = regexp.MustCompile(`^(\d{1,9})(?:([KMGT])B?)?$`)

func (t *translator) memory(value string) error { return t.setMemory(value, 1) }

func (t *translator) memoryPerCPU(value string) error {
	cpus, _ := strconv.ParseInt(t.given["cpus-per-task"], 10, 16) // A bad one is refused on its own line.
	return t.setMemory(value, max(cpus, 1))
}

func (t *translator) setMemory(value string, times int64) error {
	parts := size.FindStringSubmatch(strings.ToUpper(value))
	if parts == nil {
		return fmt.Errorf("%q is not a size such as 500M or 4G", value)
	}
	amount, _ := strconv.ParseInt(parts[1], 10, 64)
	if amount == 0 {
		return errors.New("usher cannot give all of a node's memory: say how much")
	} else if parts[2] == "K" {
		amount, parts[2] = (amount+1023)/1024, "M"
	}
	return t.set("memory", fmt.Sprint(amount*times, parts[2]))
}

func (t *translator) gres(value string) error {
	rest, isGPU := strings.CutPrefix(value+":", "gpu:")
	if !isGPU || strings.Contains(value, ",") {
		return fmt.Errorf("of %q usher knows only one gpu[:MODEL][:COUNT]; for a queue's own resources, use #USHER -resource", value)
	}
	return t.gpus(strings.TrimSuffix(rest, ":"))
}

// gpus reads [MODEL][:][COUNT].
func (t *translator) gpus(value string) error {
	model, count, both := strings.Cut(value, ":")
	if _, err := strconv.Atoi(model); err == nil && !both {
		model, count = "", model
	}
	if model != "" {
		_ = t.set("gpu-model", model)
	}
	return t.set("gpus", cmp.Or(count, "1"))
}

var dependencyFlags = map[string]string{"afterok": "after", "afterany": "after-any", "afternotok": "after-failure"}

func (t *translator) dependency(value string) error {
	if strings.Count(value, "afternotok") > 1 || strings.Contains(value, "?") {
		return errors.New("usher cannot wait for one of several conditions, nor for several jobs all to fail")
	}
	for condition := range strings.SplitSeq(value, ",") {
		kind, ids, _ := strings.Cut(condition, ":")
		if dependencyFlags[kind] == "" {
			return fmt.Errorf("usher knows afterok, afterany and afternotok, not %q", kind)
		} else if kind == "afternotok" && strings.Contains(ids, ":") {
			return errors.New("usher cannot wait for several jobs all to fail: #USHER -after-failure waits for any of them to")
		}
		_ = t.set(dependencyFlags[kind], strings.ReplaceAll(ids, ":", ","))
	}
	return nil
}

func (t *translator) export(value string) error {
	var names []string
	for item := range strings.SplitSeq(value, ",") {
		if strings.Contains(item, "=") {
			_ = t.set("env", item)
		} else {
			names = append(names, item)
		}
	}
	return t.set("export", cmp.Or(strings.Join(names, ","), "none"))
}

func (t *translator) licences(value string) error {
	return t.set("resource", strings.ReplaceAll(value, ":", "="))
}

var placeholder = regexp.MustCompile(`%(\d*)(.?)`)

// fileAs turns Slurm's placeholders into usher's. In an array, Slurm's %j is another number for each task.
func fileAs(flag string) translation {
	return func(t *translator, value string) (err error) {
		pattern := placeholder.ReplaceAllStringFunc(value, func(match string) string {
			switch letter := match[len(match)-1]; {
			case letter == 'j' && t.given["array"] != "":
				return "%j_%a"
			case letter == 'j' || letter == 'A':
				return "%j"
			case letter == 'x' && t.given["job-name"] != "":
				return strings.ReplaceAll(t.given["job-name"], "%", "%%")
			case letter == 'x': // The ID starts with the script's name.
				return "%j"
			case letter != 'a' && match != "%%":
				err = fmt.Errorf("usher fills in %%j, %%A, %%a and %%x, not %s", match)
			}
			return match
		})
		return cmp.Or(err, t.set(flag, pattern))
	}
}
