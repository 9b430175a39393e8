package jobspec

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The limits that callers share.
const (
	MaxCount        = 1_000_000
	MaxPriority     = 100
	MaxPayloadBytes = 16 << 10
)

const (
	maxNameBytes    = 256
	maxGroups       = 1000
	maxTasks        = 100
	maxGang         = 1000
	maxDependencies = 1000
	maxConstraints  = 100
	maxCrons        = 100
	maxMetaBytes    = 64 << 10
	maxMetaKeys     = 1000
	// With these two, a job's size stays under 2e17.
	maxCPU    = 100_000_000
	maxMemory = 100_000_000
	// A job, its meta and its facts must fit in one raft entry.
	maxSpecBytes = 480 << 10
)

// CheckID says what is wrong with a job's ID, if anything.
func CheckID(id string) error {
	if strings.ContainsFunc(id, unicode.IsSpace) {
		return fmt.Errorf("%.80q holds white space", id)
	}
	if id == "." || id == ".." {
		return fmt.Errorf("%q cannot stand in a URL", id)
	}
	return CheckName(id)
}

// CheckName says what is wrong with a name that people will read, if anything.
func CheckName(name string) error {
	switch {
	case name == "":
		return errors.New("must not be empty")
	case len(name) > maxNameBytes:
		return fmt.Errorf("%.40q... is longer than %d bytes", name, maxNameBytes)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, isControl):
		return fmt.Errorf("%q holds a control character", name)
	}
	return nil
}

// isControl includes the marks that make a terminal show text in another order.
func isControl(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxASCII && unicode.Is(unicode.Bidi_Control, r)
}

// CheckPriority says what is wrong with a job's priority, if anything.
func CheckPriority(priority int) error {
	if priority < 1 || priority > MaxPriority {
		return fmt.Errorf("priority must be from 1 to %d, not %d", MaxPriority, priority)
	}
	return nil
}

// maxDispatchFaults keeps the answer to a batch in proportion to its body.
const maxDispatchFaults = 4

// CheckDispatch says what is wrong with the meta and payload of a dispatch, whatever its parent.
func CheckDispatch(meta map[string]string, payload []byte) error {
	var faults []error
	if len(payload) > MaxPayloadBytes {
		faults = append(faults, fmt.Errorf("the payload has %d bytes, above the limit of %d: pass a path or URL instead", len(payload), MaxPayloadBytes))
	}
	if err := checkMetaSize(meta); err != nil {
		return errors.Join(append(faults, fmt.Errorf("meta %w", err))...)
	}
	for key, text := range meta {
		if err := checkMetaEntry(key, text, inTask); err != nil {
			faults = append(faults, fmt.Errorf("meta %.80q: %w", key, err))
		}
	}
	slices.SortFunc(faults, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	if more := len(faults) - maxDispatchFaults; more > 0 {
		faults = append(faults[:maxDispatchFaults], fmt.Errorf("and %d more", more))
	}
	return errors.Join(faults...)
}

func checkMetaSize(meta map[string]string) error {
	size := 0
	for key, text := range meta {
		size += len(key) + len(text)
	}
	if size > maxMetaBytes || len(meta) > maxMetaKeys {
		return fmt.Errorf("has %d keys and %d bytes, and the limits are %d and %d", len(meta), size, maxMetaKeys, maxMetaBytes)
	}
	return nil
}
