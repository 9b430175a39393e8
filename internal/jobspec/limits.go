package jobspec

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/usher/usher/state"
)

// The limits that callers share.
const (
	MaxCount        = 1_000_000
	MaxPriority     = 100
	MaxPayloadBytes = 16 << 10
)

const (
	maxGroups       = 1000
	maxTasks        = 100
	maxGang         = 1000
	maxDependencies = 1000
	maxConstraints  = 100
	maxCrons        = 100
	maxMetaBytes    = 64 << 10
	maxMetaKeys     = 1000
	// Each child waits for all of its parent's dependencies, so the end of each rewrites every child.
	maxParentDependencies = 32
	// With these two, a job's size stays under 2e17.
	maxCPU    = 100_000_000
	maxMemory = 100_000_000
	// A job, its meta and its facts must fit in one raft entry.
	maxSpecBytes = 480 << 10
)

// CheckID says what is wrong with a job's ID, if anything.
func CheckID(id string) error {
	if strings.ContainsFunc(id, unicode.IsSpace) {
		return fmt.Errorf("%.80q holds white space: use - or _ in its place", id)
	}
	if id == "." || id == ".." {
		return fmt.Errorf("%q cannot stand in a URL: choose another", id)
	}
	return state.CheckName(id)
}

// CheckPriority says what is wrong with a job's priority, if anything.
func CheckPriority(priority int) error {
	if priority < 1 || priority > MaxPriority {
		return fmt.Errorf("priority must be from 1 to %d, not %d", MaxPriority, priority)
	}
	return nil
}

func checkMetaSize(meta map[string]string) error {
	size := 0
	for key, text := range meta {
		if key != MetaLines { // No task gets more than one of them.
			size += len(key) + len(text)
		}
	}
	if size > maxMetaBytes || len(meta) > maxMetaKeys {
		return fmt.Errorf("has %d keys and %d bytes, and the limits are %d and %d", len(meta), size, maxMetaKeys, maxMetaBytes)
	}
	return nil
}
