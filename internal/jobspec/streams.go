package jobspec

import (
	"errors"
	"fmt"
	"slices"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/allocator/workload"
)

const (
	streamsFeature   = "streams"
	maxFileNameBytes = 4096
)

// FileName fills in the pattern of MetaStdin, MetaStdout or MetaStderr.
func FileName(pattern, jobID string, index int) (string, error) {
	return workload.FileName(pattern, jobID, index)
}

func checkFileName(pattern string) error {
	if pattern == "" || len(pattern) > maxFileNameBytes {
		return errors.New("must be a file's name, of up to 4096 bytes")
	}
	_, err := FileName(pattern, "", 0)
	return err
}

// CheckStreams refuses a job whose streams are files, unless the allocator opens those. One
// that takes every feature and hands the jobspec to its engine would pass over them in silence.
func (c *Compiled) CheckStreams(allocatorName string, has *allocator.Capabilities) error {
	if features := has.GetFeatures(); !c.checked.hasStreams || slices.Contains(features, streamsFeature) || slices.Contains(features, "*") && has.GetReadsTasks() {
		return nil
	}
	return fmt.Errorf(`allocator %q of queue %q cannot connect a task's streams to files: leave out -out, -err and -stdin (%s and its kin), and give usher submit "-out -"`,
		allocatorName, c.Spec.Queue, MetaStdout)
}
