//go:build e2e && linux

package bench

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// usage is what some processes and all their descendants have used.
type usage struct {
	residentBytes int
	// processor is by the name of the process, or "tasks" for children that have ended.
	processor map[string]time.Duration
}

// The fields of /proc/PID/stat, counted from the end of the name.
const (
	statParent       = 1
	statOwnTime      = 11
	statChildrenTime = 13
	statResident     = 21
	clockTick        = 10 * time.Millisecond
)

func usageOf(roots []int) usage {
	names, stats, children := map[int]string{}, map[int][]int{}, map[int][]int{}
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		head, rest, ok := strings.Cut(string(text), " (")
		if err != nil || !ok {
			continue // It has exited.
		}
		pid, _ := strconv.Atoi(head)
		end := strings.LastIndexByte(rest, ')')
		names[pid] = rest[:end]
		for field := range strings.FieldsSeq(rest[end+1:]) {
			number, _ := strconv.Atoi(field)
			stats[pid] = append(stats[pid], number)
		}
		children[stats[pid][statParent]] = append(children[stats[pid][statParent]], pid)
	}

	u := usage{processor: map[string]time.Duration{}}
	for family := slices.Clone(roots); len(family) > 0; family = append(family[1:], children[family[0]]...) {
		name, stat := names[family[0]], stats[family[0]]
		if stat == nil {
			continue
		}
		u.residentBytes += stat[statResident] * os.Getpagesize()
		u.processor[name] += time.Duration(stat[statOwnTime]+stat[statOwnTime+1]) * clockTick
		u.processor["tasks"] += time.Duration(stat[statChildrenTime]+stat[statChildrenTime+1]) * clockTick
	}
	return u
}

// since says where the processor's time went, for each job.
func (u usage) since(before usage, jobs int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(u.processor)) {
		if used := u.processor[name] - before.processor[name]; used > 0 {
			parts = append(parts, fmt.Sprintf("%s %s µs", name, figure(float64(used.Microseconds())/float64(jobs))))
		}
	}
	return strings.Join(parts, ", ")
}
