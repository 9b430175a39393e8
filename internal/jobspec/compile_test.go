package jobspec

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/usher/usher/internal/lib/strictjson"
	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/state"
)

func compile(t testing.TB, text string) *Compiled {
	compiled, err := parse(t, text).Compile()
	require.NoError(t, err)
	return compiled
}

func requireSpec(t *testing.T, want, got any) {
	t.Helper()
	require.Empty(t, cmp.Diff(want, got, protocmp.Transform(), protocmp.IgnoreFields(&state.Spec{}, "source", "meta", "digests")))
}

func TestDefaults(t *testing.T) {
	const day = 86_400_000
	compiled := compile(t, jobText("", "", ""))
	require.Equal(t, []string{"default", "j"}, []string{compiled.Namespace, compiled.ID})
	require.Empty(t, compiled.Warnings)
	requireSpec(t, &state.Spec{Name: "j", Queue: "default", Priority: 50, Groups: []*state.Group{{
		Name: "g", Count: 1, CpuMhz: 100, MemoryMb: 300,
		Restart:    &state.RetryPolicy{Attempts: 3, IntervalMs: day, DelayMs: 15_000},
		Reschedule: &state.RetryPolicy{Attempts: 1, IntervalMs: day, DelayMs: 5000},
	}}}, compiled.Spec)
}

func TestCoresAndPools(t *testing.T) {
	const ofJob = `meta { usher_resources = " matlab , ansys = 4," }`
	request := func(group string) string {
		return compile(t, jobText(ofJob, group, "resources {\ncores = 3\ndevice \"gpu\" {}\n}")).Spec.Groups[0].Request().String()
	}
	require.Equal(t, "300 MB and 4 ansys and 3 cores and 1 gpu and 1 matlab", request(""))
	require.Equal(t, "300 MB and 3 cores and 1 gpu and 2 matlab", request(`meta { usher_resources = "matlab=2" }`))
}

func TestEveryBlock(t *testing.T) {
	compiled, err := parseFile(t, "testdata/blocks.nomad.hcl", Options{}).Compile()
	require.NoError(t, err)
	requireSpec(t, &state.Spec{
		Name: "All the blocks", Queue: "gpu", Priority: 70,
		Parameterized: &state.Parameterized{Payload: state.Parameterized_REQUIRED, MetaRequired: []string{"input"}, MetaOptional: []string{"format"}},
		Groups: []*state.Group{{
			Name: "main", CpuMhz: 550, MemoryMb: 600, Datacenters: []string{"eu-*", "us-1"},
			Named: []*state.Amount{{Name: "gpu", Count: 2}},
			Devices: []*state.DeviceRequest{{Task: "work", Name: "nvidia/gpu", Count: 2, Constraints: []*state.Constraint{
				{Left: "${device.attr.memory}", Operator: ">=", Right: "2 GiB"},
			}}},
			Constraints: []*state.Constraint{
				{Left: "${attr.kernel.version}", Operator: "version", Right: ">= 4.1"},
				{Left: "${meta.features}", Operator: "set_contains", Right: "a,b"},
				{Left: "${meta.rack}", Operator: "is_set"},
				{Left: "${attr.driver.docker.version}", Operator: "semver", Right: ">= 20.0.0"},
			},
			Restart:    &state.RetryPolicy{Attempts: 1, IntervalMs: 1_800_000, DelayMs: 10_000, Persist: true},
			Reschedule: &state.RetryPolicy{Attempts: 4, IntervalMs: 7_200_000, DelayMs: 10_000, Growth: state.RetryPolicy_FIBONACCI, MaxDelayMs: 300_000},
		}},
	}, compiled.Spec)
	require.Regexp(t, `:\d+: affinity: .*\n.*: spread: .*\n.*: affinity: .*\n.*: restart: `, strings.Join(compiled.Warnings, "\n"))
}

func TestUsherMeta(t *testing.T) {
	const meta = `meta = { usher_gang = true, usher_after = "a, b,a", usher_after_any = "b,c", usher_time_limit = "2d", usher_max_running = 5 }` + "\n"
	spec := compile(t, jobText(meta+`periodic { cron = "@daily" }`, "", "")).Spec
	require.True(t, spec.Gang)
	require.EqualValues(t, 5, spec.MaxRunning)
	requireSpec(t, []*state.Dependency{{JobId: "a"}, {JobId: "b"}, {JobId: "c", AnyOutcome: true}}, spec.Dependencies)
	requireSpec(t, &state.Periodic{Crons: []string{"@daily"}, TimeZone: "UTC"}, spec.Periodic)
	requireSpec(t, spec.Periodic, compile(t, jobText(`periodic { crons = ["@daily"] }`, "", "")).Spec.Periodic)

	const own = `meta { usher_time_limit = "1h" }` + "\n"
	for group, want := range map[string]int64{"": 172_800_000, own: 3_600_000, own + `max_run_duration = "1ns"`: 1} {
		require.Equal(t, want, compile(t, jobText(`meta { usher_time_limit = "2d" }`, group, "")).Spec.Groups[0].TimeLimitMs)
	}
}

func TestSizeCountsTasksThatRunTogether(t *testing.T) {
	var tasks string
	for i, task := range [][3]any{{"prestart", true, 1}, {"prestart", false, 110}, {"poststart", false, 20}, {"poststop", false, 105}} {
		tasks += fmt.Sprintf("task \"t%d\" {\ndriver = \"x\"\nlifecycle {\nhook = %q\nsidecar = %v\n}\nresources { cpu = %v }\n}\n", i, task[0], task[1], task[2])
	}
	require.EqualValues(t, 1+100+20, compile(t, jobText("", tasks, "")).Spec.Groups[0].CpuMhz)
}

func TestSizeCountsWhatNomadAdds(t *testing.T) {
	const mesh = "service {\nname = \"s\"\nconnect {\nsidecar_service {}\n%s\n}\n}"
	const hooked = "task %[1]q {\ndriver = \"x\"\nlifecycle {\nhook = %[1]q\nsidecar = %v\n}\nresources { cpu = %d }\n}\n"
	for _, test := range []struct {
		group, task string
		cpu, memory int64
	}{
		{"", "resources {\nmemory = 100\nsecrets = 20\n}", 100, 120},
		{fmt.Sprintf(mesh, ""), "", 100 + 250, 300 + 128},
		{fmt.Sprintf(mesh, "sidecar_task {\nresources { cpu = 50 }\n}"), "", 100 + 50, 300 + 300},
		{fmt.Sprintf(hooked, "prestart", true, 1) + fmt.Sprintf(hooked, "poststop", false, 500), "", 500, 600},
	} {
		group := compile(t, jobText("", test.group, test.task)).Spec.Groups[0]
		require.Equal(t, []int64{test.cpu, test.memory}, []int64{group.CpuMhz, group.MemoryMb}, test)
	}
	require.ErrorContains(t, faultsOf(jobText("", "", "resources { secrets = -1 }"), Options{}), "secrets")
}

func TestDigestFollowsWhatTasksDo(t *testing.T) {
	digest := func(parts [3]string) uint64 {
		return compile(t, jobText(parts[0], parts[1], parts[2])).Spec.Digests[0]
	}
	plain := digest([3]string{})
	for _, same := range [][3]string{{"priority = 9"}, {`meta { usher_time_limit = "1h" }`}, {1: "count = 5"}, {1: "restart { attempts = 0 }"}, {2: "resources { cpu = 100 }"}} {
		require.Equal(t, plain, digest(same), same)
	}
	for _, changed := range [][3]string{{`meta { a = 1 }`}, {1: `meta { a = 1 }`}, {2: `env { A = 1 }`}, {2: `config { args = ["x"] }`}, {2: "resources { cpu = 101 }"}} {
		require.NotEqual(t, plain, digest(changed), changed)
	}
}

// Stored jobs leave these defaults out, so a change in them needs a new format.
func TestStoredSourceKeepsItsMeaning(t *testing.T) {
	const stored = "\x01{\x00\"j\"\x07[{\x01\"g\"\x0d[{\x01\"t\"\x0e\"raw_exec\"\x0f{\x10\"true\"}\x1b[{\x1c\"a\"\x1d\"b\"}]}]}]}"
	source := compile(t, jobText("", "", "template {\ndestination = \"a\"\ndata = \"b\"\n}")).Spec.Source
	require.Equal(t, stored, string(source))

	job, err := Decode(source)
	require.NoError(t, err)
	group := job.TaskGroups[0]
	task := group.Tasks[0]
	template := task.Templates[0]
	require.Equal(t,
		[]any{"batch", "j", "default", "global", "default", 50, []string{"*"}, 1, 300, 3, 1, 100, 300, 5 * time.Second, 10, 10, "0644", "restart", "{{", 5 * time.Second},
		[]any{
			*job.Type, *job.Name, *job.Namespace, *job.Region, *job.NodePool, *job.Priority, job.Datacenters,
			*group.Count, *group.EphemeralDisk.SizeMB, *task.RestartPolicy.Attempts, *group.ReschedulePolicy.Attempts,
			*task.Resources.CPU, *task.Resources.MemoryMB, *task.KillTimeout, *task.LogConfig.MaxFiles, *task.LogConfig.MaxFileSizeMB,
			*template.Perms, *template.ChangeMode, *template.LeftDelim, *template.Splay,
		})
	_, err = Decode([]byte("\x02{}"))
	require.ErrorContains(t, err, "format 2")
}

func TestAbbreviationsKeepTheirMeaning(t *testing.T) {
	stored := []byte(`{"First":0`)
	for abbreviation := range byte(' ') {
		stored = append(stored, abbreviation, '0')
	}
	require.Equal(t, `{"First":0,"ID":0,"Name":0,"Namespace":0,"NodePool":0,"Priority":0,"Datacenters":0,"Meta":0,"TaskGroups":0,`+
		`"Count":0,"MaxRunDuration":0,"RestartPolicy":0,"ReschedulePolicy":0,"Attempts":0,"Tasks":0,"Driver":0,"Config":0,`+
		`"command":0,"args":0,"image":0,"Env":0,"Resources":0,"CPU":0,"MemoryMB":0,"Constraints":0,`+
		`"LTarget":0,"RTarget":0,"Operand":0,"Templates":0,"DestPath":0,"EmbeddedTmpl":0,"LogConfig":0,"Disabled":0`, string(spellOut(stored)))
}

func TestUsersTextIsNoAbbreviation(t *testing.T) {
	var controls []byte
	for c := range byte(' ') {
		controls = append(controls, c)
	}
	job := parse(t, jobText("", "", "")).Job
	config := map[string]any{"command": string(controls), string(controls): `"Name":`, "Name": map[string]any{"ID": "{"}}
	job.TaskGroups[0].Tasks[0].Driver, job.TaskGroups[0].Tasks[0].Config = "other", config
	compiled, err := Compile(job)
	require.NoError(t, err)
	back, err := Decode(compiled.Spec.Source)
	require.NoError(t, err)
	require.Equal(t, config, back.TaskGroups[0].Tasks[0].Config)
}

func TestSourceLosesNothingAndIgnoresServerFields(t *testing.T) {
	asJSON := func(job *nomad.Job) *nomad.Job {
		encoded, err := json.Marshal(job)
		require.NoError(t, err)
		job, err = parseJSON(encoded)
		require.NoError(t, err)
		return job
	}
	for _, path := range seedFiles(t) {
		if strings.Contains(path, "refused") {
			continue
		}
		job := parseFile(t, path, Options{}).Job
		written := asJSON(job)
		compiled, err := Compile(job)
		require.NoError(t, err, path)
		require.Equal(t, written, asJSON(job), "Compile changed its argument")

		spare := asJSON(job)
		spare.TaskGroups, spare.Constraints = append(spare.TaskGroups, nil), append(spare.Constraints, nil)
		spare.TaskGroups[0].Tasks = append([]*nomad.Task{nil}, spare.TaskGroups[0].Tasks...)
		consumed, err := Consume(spare)
		require.NoError(t, err, path)
		require.True(t, compiled.Spec.EqualVT(consumed.Spec), path)

		back, err := Decode(compiled.Spec.Source)
		require.NoError(t, err)
		Canonicalize(written)
		require.Empty(t, cmp.Diff(asJSON(written), asJSON(back), cmpopts.EquateEmpty()), path)

		back.Version, back.Status, back.SubmitTime, back.JobModifyIndex, back.Stop = new(uint64(3)), new("dead"), new(int64(7)), new(uint64(9)), new(true)
		back.Update = &nomad.UpdateStrategy{MaxParallel: new(0)}
		again, err := Compile(back)
		require.NoError(t, err)
		require.Equal(t, string(compiled.Spec.Source), string(again.Spec.Source))
	}
}

func TestExamplesNeedOnlyRawExec(t *testing.T) {
	paths, _ := filepath.Glob("../../examples/jobs/*.nomad.hcl")
	require.NotEmpty(t, paths)
	for _, path := range paths {
		compiled, err := parseFile(t, path, Options{}).Compile()
		require.NoError(t, err)
		require.Empty(t, compiled.Warnings)
		require.NoError(t, compiled.Check("plain", &allocator.Capabilities{Drivers: []string{"raw_exec"}, Gangs: true}))
		require.Less(t, len(compiled.Spec.Source), 400*len(compiled.Spec.Groups), path)
	}
}

// BenchmarkSubmit sets each step of a submission beside plain decoding of the same request.
func BenchmarkSubmit(b *testing.B) {
	job := parseFile(b, "../../examples/jobs/hello.nomad.hcl", Options{}).Job
	request, err := json.Marshal(job)
	require.NoError(b, err)
	compiled, err := Compile(job)
	require.NoError(b, err)
	for _, step := range []struct {
		name string
		run  func() error
	}{
		{"baseline", func() error { return json.Unmarshal(request, new(nomad.Job)) }},
		{"Unmarshal", func() error { return strictjson.UnmarshalForeign(request, new(nomad.Job)) }},
		{"Compile", func() error { _, err := Compile(job); return err }},
		{"Decode", func() error { _, err := Decode(compiled.Spec.Source); return err }},
	} {
		b.Run(step.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := step.run(); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(len(compiled.Spec.Source)), "source-bytes")
		})
	}
}

// BenchmarkAbbreviations gives the heap that the sources of the example jobs take, as stored and spelt out.
func BenchmarkAbbreviations(b *testing.B) {
	paths, _ := filepath.Glob("../../examples/jobs/*.nomad.hcl")
	var stored, plain int
	for b.Loop() {
		stored, plain = 0, 0
		for _, path := range paths {
			compiled, err := parseFile(b, path, Options{}).Compile()
			require.NoError(b, err)
			// A clone's capacity is its size class.
			stored += cap(bytes.Clone(compiled.Spec.Source))
			plain += cap(bytes.Clone(spellOut(compiled.Spec.Source[1:])))
		}
	}
	b.ReportMetric(float64(stored)/float64(len(paths)), "stored-B/job")
	b.ReportMetric(float64(plain)/float64(len(paths)), "plain-B/job")
}
