package local

import "golang.org/x/sys/unix"

const defaultPath = "/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"

// coreMHz returns 0 if the machine does not say.
func coreMHz() int64 {
	hertz, _ := unix.SysctlUint64("hw.cpufrequency")
	return int64(hertz / 1e6)
}

func osName() string { return "darwin" }
