package demo

import nomad "github.com/hashicorp/nomad/api"

// newJob returns a department's job that runs a command once.
func newJob(id, department string, mhz, mb int, command string, args ...string) *nomad.Job {
	task := nomad.NewTask("work", "raw_exec").
		SetConfig("command", command).
		SetConfig("args", args).
		Require(&nomad.Resources{CPU: &mhz, MemoryMB: &mb})
	group := nomad.NewTaskGroup("work", 1).AddTask(task)
	group.RestartPolicy = &nomad.RestartPolicy{Attempts: new(0), Mode: new("fail")}
	group.ReschedulePolicy = &nomad.ReschedulePolicy{Attempts: new(0), Unlimited: new(false)}
	return nomad.NewBatchJob(id, id, "", 10).SetMeta("department", department).AddTaskGroup(group)
}

func withGPUs(job *nomad.Job, count uint64) *nomad.Job {
	job.TaskGroups[0].Tasks[0].Resources.Devices = []*nomad.RequestedDevice{{Name: "gpu", Count: &count}}
	return job
}
