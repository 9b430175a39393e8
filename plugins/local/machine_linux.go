package local

import (
	"os"
	"path"
	"regexp"
	"strconv"
)

const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// coreMHz returns 0 if the machine does not say.
func coreMHz() int64 {
	if khz := findNumber("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq", `^(\d+)`); khz > 0 {
		return khz / 1000
	}
	return findNumber("/proc/cpuinfo", `^cpu MHz\s*: (\d+)`)
}

// memoryMB heeds the limits of the server's cgroup, which its tasks share.
func memoryMB() int64 {
	bytes := findNumber("/proc/meminfo", `^MemTotal:\s*(\d+) kB`) << 10
	for group := path.Join("/", find("/proc/self/cgroup", `^0::(.*)`)); ; group = path.Dir(group) {
		if limit := findNumber(path.Join("/sys/fs/cgroup", group, "memory.max"), `^(\d+)`); limit > 0 {
			bytes = min(bytes, limit)
		}
		if group == "/" {
			return bytes >> 20
		}
	}
}

func osName() string { return find("/etc/os-release", `^ID="?([^"\n]*)`) }

// find returns what the pattern's group first matches in the file's lines.
func find(file, pattern string) string {
	content, _ := os.ReadFile(file)
	if match := regexp.MustCompile("(?m)" + pattern).FindSubmatch(content); match != nil {
		return string(match[1])
	}
	return ""
}

func findNumber(file, pattern string) int64 {
	number, _ := strconv.ParseInt(find(file, pattern), 10, 64)
	return number
}
