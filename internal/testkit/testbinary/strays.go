package testbinary

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// ProcessesUnder lists the processes whose working directory or executable lies
// under dir. That finds tasks and their supervisors, which outlive a server by
// design and belong to no process group of ours.
func ProcessesUnder(dir string) []int {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	var pids []int
	for pid, paths := range processPaths() {
		for _, path := range paths {
			if pid > 1 && pid != os.Getpid() && strings.HasPrefix(path+"/", dir+"/") {
				pids = append(pids, pid)
				break
			}
		}
	}
	return pids
}

// KillUnder kills the ProcessesUnder dir, which the test must have made itself.
func KillUnder(dir string) error {
	deadline := time.Now().Add(Patience)
	for pids := ProcessesUnder(dir); len(pids) > 0; pids = ProcessesUnder(dir) {
		if time.Now().After(deadline) {
			return fmt.Errorf("processes %v still run under %s", pids, dir)
		}
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL) // It may have exited.
		}
		time.Sleep(10 * time.Millisecond)
	}
	return nil
}

// processPaths returns each process's working directory and executable.
func processPaths() map[int][]string {
	paths := map[int][]string{}
	if runtime.GOOS != "linux" {
		listing, _ := exec.Command("lsof", "-a", "-u", strconv.Itoa(os.Getuid()), "-d", "cwd,txt", "-Fpn").Output()
		pid := 0
		for field := range strings.SplitSeq(string(listing), "\n") {
			if digits, ok := strings.CutPrefix(field, "p"); ok {
				pid, _ = strconv.Atoi(digits)
			} else if path, ok := strings.CutPrefix(field, "n"); ok {
				paths[pid] = append(paths[pid], path)
			}
		}
		return paths
	}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		for _, link := range []string{"cwd", "exe"} {
			if path, err := os.Readlink(filepath.Join("/proc", entry.Name(), link)); err == nil {
				paths[pid] = append(paths[pid], strings.TrimSuffix(path, " (deleted)"))
			}
		}
	}
	return paths
}
