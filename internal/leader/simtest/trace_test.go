package simtest

import (
	"fmt"
	"hash/crc32"
	"strings"
)

func (w *world) history() string {
	var text strings.Builder
	for _, line := range w.trace {
		fmt.Fprintln(&text, line)
	}
	return text.String()
}

func digest(data []byte) uint32 { return crc32.ChecksumIEEE(data) }

func (t *task) String() string {
	return fmt.Sprintf("%s/%s[%d] (%.8s)", t.GetJobId(), t.GetGroup(), t.GetIndex(), t.id)
}

// String ends with a digest, so that it differs if any byte does.
func (e entry) String() string {
	if e.isBackup {
		return fmt.Sprintf("a backup #%x", digest(e.data))
	} else if e.data == nil {
		return "a barrier"
	}
	command := decode(e.data)
	_, kind, _ := strings.Cut(fmt.Sprintf("%T", command.Action), "_")
	words := []string{kind + " " + command.GetRegisterJob().GetId() + command.RequestId}
	plan := command.GetPlan()
	for _, placement := range plan.GetPlacements() {
		for _, a := range placement.Allocations {
			verb := "places"
			if a.Nomination != nil {
				verb = "nominates"
			}
			words = append(words, fmt.Sprintf("%s %s/%s[%d] (%.8s) on %s", verb, a.JobId, a.Group, a.Index, a.Id, a.NodeId))
		}
	}
	for victim := range plan.Victims() {
		words = append(words, fmt.Sprintf("evicts %.8s", victim.AllocationId))
	}
	for _, id := range plan.GetCleared() {
		words = append(words, fmt.Sprintf("clears %.8s", id))
	}
	for _, id := range plan.GetWithdrawn() {
		words = append(words, fmt.Sprintf("withdraws %.8s", id))
	}
	for _, update := range command.GetUpdateAllocations().GetUpdates() {
		words = append(words, fmt.Sprintf("%.8s is %v", update.AllocationId, update.Status.State))
	}
	return fmt.Sprintf("%s #%x", strings.Join(words, ", "), digest(e.data))
}
