package jobspec

import (
	"cmp"

	nomad "github.com/hashicorp/nomad/api"
)

const (
	defaultQueue    = "default"
	defaultPriority = 50
)

// Canonicalize fills in a job's defaults as Nomad does, except that a job with
// no datacenters may run in all.
func Canonicalize(job *nomad.Job) {
	*job = *copier{}.job(job)
	fillDefaults(job)
}

// fillDefaults needs a job with no nil in its lists, as a copier leaves it.
func fillDefaults(job *nomad.Job) {
	for _, text := range []**string{&job.Name, &job.Namespace, &job.Region, &job.Type} {
		if value(*text) == "" {
			*text = nil
		}
	}
	// Nomad's servers answer with an empty update block for a batch job.
	if job.Update != nil && job.Update.Empty() {
		job.Update = nil
	}
	job.Canonicalize()
	*job.Priority = cmp.Or(*job.Priority, defaultPriority)
	*job.NodePool = cmp.Or(*job.NodePool, defaultQueue)
	if len(job.Datacenters) == 0 {
		job.Datacenters = []string{"*"}
	}
	if job.ParameterizedJob != nil {
		job.ParameterizedJob.Payload = cmp.Or(job.ParameterizedJob.Payload, "optional")
	}
	job.Reschedule = nil // Each group has taken it in.
}

// forgetServerFields clears what a server adds to a job, so that one read back equals the one sent.
func forgetServerFields(job *nomad.Job) {
	job.Stop, job.ParentID, job.Dispatched, job.DispatchIdempotencyToken, job.Payload = nil, nil, false, nil, nil
	job.NomadTokenID, job.Status, job.StatusDescription, job.Stable = nil, nil, nil, nil
	job.Version, job.VersionTag, job.SubmitTime = nil, nil, nil
	job.CreateIndex, job.ModifyIndex, job.JobModifyIndex = nil, nil, nil
}
