package job

import (
	"cmp"
	"fmt"
	"maps"
	"os"

	nomad "github.com/hashicorp/nomad/api"
)

// addSlurmVariables gives a script what sbatch would tell it of its job.
func (f *runFlags) addSlurmVariables(job *nomad.Job, queue string) {
	id, cores := "${NOMAD_JOB_ID}", max(f.size.cores, 1)
	dir, _ := os.Getwd()
	vars := map[string]any{
		"JOB_NAME": *job.Name, "SUBMIT_DIR": dir, "JOB_PARTITION": queue, "NTASKS": 1, "JOB_NUM_NODES": 1,
		"CPUS_PER_TASK": cores, "CPUS_ON_NODE": cores, "MEM_PER_NODE": "${NOMAD_MEMORY_LIMIT}",
	}
	if list := f.tasks.array.indices; f.tasks.isArray() {
		step := 1
		if len(list) == 1 {
			step = list[0].Step
		}
		maps.Copy(vars, map[string]any{
			"ARRAY_JOB_ID": id, "ARRAY_TASK_ID": "${USHER_INDEX}", "ARRAY_TASK_COUNT": f.tasks.count,
			"ARRAY_TASK_MIN": list.At(0), "ARRAY_TASK_MAX": list.At(f.tasks.count - 1), "ARRAY_TASK_STEP": step,
		})
		id += "_${USHER_INDEX}" // Scripts name scratch folders by it, so each task needs its own.
	}
	vars["JOB_ID"], vars["JOBID"] = id, id

	task := job.TaskGroups[0].Tasks[0]
	if task.Env == nil {
		task.Env = map[string]string{}
	}
	for name, value := range vars {
		task.Env["SLURM_"+name] = cmp.Or(task.Env["SLURM_"+name], fmt.Sprint(value))
	}
}
