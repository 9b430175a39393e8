package trace

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/usher/usher/internal/lib/terminal"
)

// Reasons words counts by reason, as in "job step: 2, no run time: 8".
func Reasons(counts map[string]int) string {
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, reason+": "+terminal.Number(counts[reason]))
	}
	return strings.Join(parts, ", ")
}

// NoJobs is the error for a log of which nothing is left.
func NoJobs(leftOut map[string]int) error {
	if len(leftOut) == 0 {
		return errors.New("the log holds no jobs")
	}
	return fmt.Errorf("the log holds no job to replay: every row was left out (%s)", Reasons(leftOut))
}
