package broker

import "github.com/usher/usher/state"

// WithRows is a broker that finds the rows which it has been given, with no state behind it.
type WithRows struct {
	*Broker
	rows map[state.JobID]*state.Job
}

func NewWithRows(config *state.QueueConfig, feasibility FeasibilityCheck) *WithRows {
	w := &WithRows{New(config, feasibility, 0), map[state.JobID]*state.Job{}}
	w.SetJobs(w)
	return w
}

func (w *WithRows) Job(namespace, id string) *state.Job {
	return w.rows[state.JobID{Namespace: namespace, ID: id}]
}

func (w *WithRows) UpdateJob(job *state.Job) {
	w.rows[job.Key()] = job
	w.Broker.UpdateJob(job)
}
