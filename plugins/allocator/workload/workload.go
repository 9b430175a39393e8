// Package workload gives an allocation the meaning that it has to Nomad's client: each
// task's environment, command and files. Allocators share it, so that a job means the same
// on every engine. Most start from [Tasks]; one that needs the Nomad job itself, from [Decode].
package workload

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/plugins/allocator"
)

// Workload is an allocation with its job decoded.
type Workload struct {
	Allocation *allocator.Allocation
	// Job has its defaults filled in, and no group but Group. For a child it is the parent's job.
	Job *nomad.Job
	// Group is the one that the allocation is an instance of. It has a task.
	Group *nomad.TaskGroup
}

// Decode reads the allocation's job and finds its group.
func Decode(allocation *allocator.Allocation) (*Workload, error) {
	job := new(nomad.Job)
	decoder := json.NewDecoder(bytes.NewReader(allocation.GetJob()))
	decoder.UseNumber() // The integers in a driver's config must stay exact.
	if err := decoder.Decode(job); err != nil {
		return nil, fmt.Errorf("cannot read job %q: %w", allocation.GetJobId(), err)
	}
	for _, group := range job.TaskGroups {
		if group == nil || group.Name == nil || *group.Name != allocation.GetGroup() {
			continue
		}
		if len(group.Tasks) == 0 || slices.Contains(group.Tasks, nil) {
			return nil, fmt.Errorf("group %q of job %q has no task", allocation.GetGroup(), allocation.GetJobId())
		}
		w := &Workload{Allocation: allocation, Job: job, Group: group}
		for i, task := range group.Tasks {
			group.Tasks[i] = w.forIndex(task)
		}
		return w, nil
	}
	return nil, fmt.Errorf("job %q has no group %q", allocation.GetJobId(), allocation.GetGroup())
}

// Name is the allocation's name in Nomad's form, such as "report.main[3]".
func (w *Workload) Name() string { return allocationName(w.Allocation) }

func allocationName(allocation *allocator.Allocation) string {
	return fmt.Sprintf("%s.%s[%d]", allocation.GetJobId(), allocation.GetGroup(), allocation.GetIndex())
}

// JobName is the job's name. A child is named after its ID.
func (w *Workload) JobName() string {
	if w.Allocation.GetParentId() != "" || w.Job.Name == nil {
		return w.Allocation.GetJobId()
	}
	return *w.Job.Name
}

// Meta merges the meta of the job, the dispatch, the group and the task, each
// overriding those before it. task may be nil.
func (w *Workload) Meta(task *nomad.Task) map[string]string {
	meta := map[string]string{}
	if w.Job.ParameterizedJob != nil {
		for _, key := range w.Job.ParameterizedJob.MetaOptional {
			meta[key] = ""
		}
	}
	maps.Copy(meta, w.Job.Meta)
	maps.Copy(meta, w.Allocation.GetDispatchMeta())
	maps.Copy(meta, w.Group.Meta)
	if task != nil {
		maps.Copy(meta, task.Meta)
	}
	return meta
}

// PayloadFile says where the task wants the dispatch payload, as a clean path
// within NOMAD_TASK_DIR. It is empty if there is nothing to write.
func (w *Workload) PayloadFile(task *nomad.Task) (string, error) {
	if task.DispatchPayload == nil || task.DispatchPayload.File == "" || len(w.Allocation.GetPayload()) == 0 {
		return "", nil
	}
	name := path.Clean(task.DispatchPayload.File)
	if name == "." || name == ".." || path.IsAbs(name) || strings.HasPrefix(name, "../") || strings.ContainsRune(name, 0) {
		return "", fmt.Errorf("dispatch_payload: file %q must be a path within the task's local folder", task.DispatchPayload.File)
	}
	return name, nil
}
