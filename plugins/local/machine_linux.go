package local

import (
	"os"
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
