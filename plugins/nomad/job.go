package nomad

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/usher/usher/plugins/allocator/workload"
)

// ownerKey is the meta that names a job's owner in Nomad.
const ownerKey = "usher_owner"

// translate makes the Nomad job for one allocation. It changes work's group.
// Count, retries, periodic launches and dispatch stay with usher. gangAddress is that of a gang's first node.
func translate(work *workload.Workload, ref jobRef, pool, gangAddress string) (*api.Job, error) {
	source, group := work.Job, work.Group
	job := &api.Job{
		ID: &ref.id, Namespace: &ref.namespace, Name: new(work.JobName()), Type: new(api.JobTypeBatch), NodePool: &pool,
		Priority: source.Priority, Datacenters: source.Datacenters, UI: source.UI,
		Constraints: source.Constraints, Affinities: source.Affinities, Spreads: source.Spreads,
		TaskGroups: []*api.TaskGroup{group},
	}
	identity := identity(work)
	maps.Copy(identity, workload.GangVars(work.Allocation.GetGang(), gangAddress))
	fill := filler(identity, func(value string) string { return value })
	job.Meta, group.Meta = ownMeta(work.Meta(nil), fill), nil
	if owner := work.Allocation.GetOwner().GetName(); owner != "" {
		job.Meta[ownerKey] = owner
	}
	// Nomad would take all that follows from its own allocation, whose index is always 0.
	for _, volume := range group.Volumes {
		if volume != nil && volume.PerAlloc {
			volume.Source, volume.PerAlloc = fmt.Sprintf("%s[%d]", volume.Source, work.Allocation.GetIndex()), false
		}
	}
	if err := errors.Join(fillThroughout(&group.Services, identity), fillThroughout(&group.Networks, identity)); err != nil {
		return nil, err
	}
	group.Count, group.Scaling, group.Update, group.MaxRunDuration = new(1), nil, nil, nil
	group.ReschedulePolicy = &api.ReschedulePolicy{Attempts: new(0), Unlimited: new(false)}
	group.RestartPolicy = neverRestart()
	// Whatever its reschedule policy, Nomad replaces an allocation on a lost node.
	group.Disconnect = cmp.Or(group.Disconnect, new(api.DisconnectStrategy))
	group.Disconnect.Replace = new(false)
	for _, task := range group.Tasks {
		env := maps.Clone(identity)
		maps.Copy(env, filled(task.Env, fill))
		task.Env, task.Meta, task.RestartPolicy = env, ownMeta(task.Meta, fill), neverRestart()
		if err := deliverPayload(work, task); err != nil {
			return nil, err
		}
		// Nomad takes no time with an order to stop, so a preemption's must be there from the start.
		if grace := work.Allocation.GetGrace(); grace != nil {
			task.KillTimeout = new(max(killTimeout(task), grace.AsDuration()))
		}
	}
	if gang := work.Allocation.GetGang(); gang != nil {
		joinGang(group, ref, gang)
	}
	return job, nil
}

// deliverPayload turns the payload into a template, since Nomad takes one only
// for a job that it dispatches itself.
func deliverPayload(work *workload.Workload, task *api.Task) error {
	name, err := work.PayloadFile(task)
	if task.DispatchPayload = nil; name == "" {
		return err
	}
	payload := work.Allocation.GetPayload()
	for _, template := range task.Templates {
		// Nomad reads every source before it renders anything.
		if source := template.SourcePath; source != nil && (*source == "local/"+name || *source == "${NOMAD_TASK_DIR}/"+name) {
			template.SourcePath, template.EmbeddedTmpl = nil, new(string(payload))
		}
	}
	task.Templates = slices.Insert(task.Templates, 0, &api.Template{
		DestPath: new("local/" + name), Perms: new("0755"), ChangeMode: new("noop"),
		EmbeddedTmpl: new(`{{ base64Decode "` + base64.StdEncoding.EncodeToString(payload) + `" }}`),
	})
	return nil
}

func neverRestart() *api.RestartPolicy {
	return &api.RestartPolicy{Attempts: new(0), Mode: new(api.RestartPolicyModeFail)}
}

// identity has the variables that Nomad would set for the job that we register,
// as they are for the user's. A task's env overrides Nomad's own, but not in
// that env itself, in meta or in the group's blocks, so those are filled in here.
func identity(work *workload.Workload) map[string]string {
	allocation := work.Allocation
	vars := map[string]string{
		"NOMAD_JOB_ID":         allocation.GetJobId(),
		"NOMAD_NAMESPACE":      allocation.GetNamespace(),
		"NOMAD_ALLOC_ID":       allocation.GetId(),
		"NOMAD_SHORT_ALLOC_ID": allocation.GetId()[:min(8, len(allocation.GetId()))],
		"NOMAD_ALLOC_NAME":     work.Name(),
		"NOMAD_ALLOC_INDEX":    strconv.Itoa(int(allocation.GetIndex())),
	}
	if parent := allocation.GetParentId(); parent != "" {
		vars["NOMAD_JOB_PARENT_ID"] = parent
	}
	if preemptions := allocation.GetPreemptions(); preemptions > 0 {
		vars["USHER_PREEMPTIONS"] = strconv.Itoa(int(preemptions))
	}
	return vars
}

func filler(vars map[string]string, escape func(string) string) *strings.Replacer {
	var pairs []string
	for name, value := range vars {
		pairs = append(pairs, "${"+name+"}", escape(value))
	}
	return strings.NewReplacer(pairs...)
}

// fillThroughout fills the variables into every text of a block, however deep.
func fillThroughout[T any](block *T, vars map[string]string) error {
	encoded, err := json.Marshal(block)
	if err != nil {
		return err
	}
	text := filler(vars, func(value string) string {
		quoted, _ := json.Marshal(value)
		return string(quoted[1 : len(quoted)-1])
	}).Replace(string(encoded))
	*block = *new(T)
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(block)
}

// ownMeta is a submitter's meta, less any claim to an owner.
func ownMeta(meta map[string]string, fill *strings.Replacer) map[string]string {
	meta = filled(meta, fill)
	maps.DeleteFunc(meta, func(key, _ string) bool { return strings.EqualFold(key, ownerKey) })
	return meta
}

func filled(values map[string]string, fill *strings.Replacer) map[string]string {
	result := make(map[string]string, len(values))
	for key, value := range values {
		result[key] = fill.Replace(value)
	}
	return result
}

// pinned returns a copy of the job that can run on one node only. That also
// keeps Nomad from moving it when the node is drained.
func pinned(job *api.Job, node string) *api.Job {
	clone := *job
	clone.Constraints = append(slices.Clone(job.Constraints), api.NewConstraint("${node.unique.id}", "=", node))
	return &clone
}

// tombstone is a job that holds an ID and can never run.
func tombstone(ref jobRef, pool, driver string) *api.Job {
	return &api.Job{
		ID: &ref.id, Namespace: &ref.namespace, Name: new("withdrawn"), Type: new(api.JobTypeBatch), NodePool: &pool, Stop: new(true),
		TaskGroups: []*api.TaskGroup{{Name: new("withdrawn"), Count: new(0), Tasks: []*api.Task{{Name: "withdrawn", Driver: driver}}}},
	}
}

// needsMoreThanRoom reports whether the group asks a node for something that
// usher's scheduler does not see.
func needsMoreThanRoom(group *api.TaskGroup) bool {
	return len(group.Volumes) > 0 || len(group.Networks) > 0 || len(group.Services) > 0 ||
		slices.ContainsFunc(group.Tasks, func(task *api.Task) bool {
			return task.Vault != nil || len(task.Services) > 0 ||
				task.Resources != nil && len(task.Resources.Networks) > 0
		})
}
