package workload

import (
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/testing/protocmp"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/usher/usher/plugins/allocator"
)

const report = `{
	"Name": "Report", "Region": "global", "Meta": {"a": "job", "b": "job", "c": "job", "d": "job", "my-key": "${attr.rack}"},
	"ParameterizedJob": {"MetaOptional": ["unset", "a"]},
	"TaskGroups": [{"Name": "other"}, {"Name": "g", "Meta": {"c": "group", "d": "group"}, "Tasks": [{
		"Name": "t", "Driver": "raw_exec", "Meta": {"d": "task"}, "Resources": {"CPU": 100, "MemoryMB": 300},
		"Env": {"PATH": "/opt:${PATH}", "OUT": "${NOMAD_TASK_DIR}/${NOMAD_META_B}", "LEFT": "${OUT} $HOME"},
		"Config": {"command": "${NOMAD_TASK_DIR}/x", "args": ["${OUT}", "${NOPE}", "$${OUT}", "${LEFT}", 7, 1e21, true]}
	}]}]
}`

func reportTask(t testing.TB) (*Workload, *nomad.Task, *Env) {
	work, err := Decode(&allocator.Allocation{
		Id: "0123456789", Namespace: "ns", JobId: "report/dispatch-1", ParentId: "report", Group: "g", Index: 3,
		Job: []byte(report), DispatchMeta: map[string]string{"b": "dispatch", "c": "dispatch"}, Payload: []byte("x"),
	})
	require.NoError(t, err)
	task := work.Group.Tasks[0]
	return work, task, work.Env(task, Place{
		Node:     &allocator.Node{Datacenter: "dc", Attributes: map[string]string{"attr.rack": "r7"}},
		AllocDir: "/a", TaskDir: "/t", SecretsDir: "/s", Defaults: map[string]string{"PATH": "/bin"},
	})
}

func TestEnv(t *testing.T) {
	_, _, env := reportTask(t)
	require.Equal(t, strings.Split(`LEFT=${OUT} $HOME
NOMAD_ALLOC_DIR=/a
NOMAD_ALLOC_ID=0123456789
NOMAD_ALLOC_INDEX=3
NOMAD_ALLOC_NAME=report/dispatch-1.g[3]
NOMAD_CPU_LIMIT=100
NOMAD_DC=dc
NOMAD_GROUP_NAME=g
NOMAD_JOB_ID=report/dispatch-1
NOMAD_JOB_NAME=report/dispatch-1
NOMAD_JOB_PARENT_ID=report
NOMAD_MEMORY_LIMIT=300
NOMAD_META_A=job
NOMAD_META_B=dispatch
NOMAD_META_C=group
NOMAD_META_D=task
NOMAD_META_MY_KEY=r7
NOMAD_META_UNSET=
NOMAD_META_a=job
NOMAD_META_b=dispatch
NOMAD_META_c=group
NOMAD_META_d=task
NOMAD_META_my_key=r7
NOMAD_META_unset=
NOMAD_NAMESPACE=ns
NOMAD_REGION=global
NOMAD_SECRETS_DIR=/s
NOMAD_SHORT_ALLOC_ID=01234567
NOMAD_TASK_DIR=/t
NOMAD_TASK_NAME=t
OUT=/t/dispatch
PATH=/opt:/bin`, "\n"), env.List())
}

func TestCommand(t *testing.T) {
	_, task, env := reportTask(t)
	command, err := env.Command(task)
	require.NoError(t, err)
	require.Equal(t, Command{
		Path: "/t/x",
		Args: []string{"/t/dispatch", "${NOPE}", "${OUT}", "${OUT} $HOME", "7", "1000000000000000000000", "true"},
	}, command)

	for want, config := range map[string]map[string]any{
		`"command" is required`:           {},
		`"args" must be a list`:           {"command": "x", "args": "a b"},
		`"args" item 2 must be a string`:  {"command": "x", "args": []any{"a", []any{}}},
		`"image" is not supported`:        {"command": "x", "image": "y"},
		`yield more than the limit of 16`: {"command": strings.Repeat("${LONG}", 17)},
	} {
		_, task, env := reportTask(t)
		task.Config, env.Vars["LONG"] = config, strings.Repeat("x", 1<<20)
		_, err := env.Command(task)
		require.ErrorContains(t, err, want)
	}
}

func TestDecodeFaults(t *testing.T) {
	for group, want := range map[string]string{"absent": `job "j" has no group "absent"`, "other": `group "other" of job "j" has no task`} {
		_, err := Decode(&allocator.Allocation{JobId: "j", Group: group, Job: []byte(report)})
		require.EqualError(t, err, want)
	}
	_, err := Decode(&allocator.Allocation{JobId: "j"})
	require.ErrorContains(t, err, `cannot read job "j"`)
}

func TestRender(t *testing.T) {
	_, _, env := reportTask(t)
	files, err := env.Render([]*nomad.Template{
		{
			DestPath:     new("${NOMAD_TASK_DIR}/a"),
			EmbeddedTmpl: new(`{{ env "attr.rack" }}{{ env "NOPE" }} {{- /* c */ -}} {{ if eq (env "OUT") "" }}no{{ else }}{{ envOrDefault "X" "!" }}{{ end }}`),
		},
		{
			DestPath: new("b"), Perms: new("600"), LeftDelim: new("[["), RightDelim: new("]]"), Envvars: new(true),
			EmbeddedTmpl: new("# note\r\nOUT=\"{{ [[ env \"NOMAD_DC\" ]]\"\r\n\r\nexport N=1\r\n"),
		},
		{DestPath: new("empty")},
	})
	require.NoError(t, err)
	require.Equal(t, File{Destination: "/t/a", Content: []byte("r7!"), Mode: 0o644}, files[0])
	require.Equal(t, fs.FileMode(0o600), files[1].Mode)
	require.Subset(t, env.Vars, map[string]string{"OUT": "{{ dc", "N": "1"})
}

func TestRenderRefusesWhatIsNotEnv(t *testing.T) {
	for data, want := range map[string]string{
		`{{ key "x" }}`:                             `function "key" not defined`,
		`{{ range 1000000000000 }}{{ end }}`:        "may use only env",
		`{{ printf "%999999d" 1 }}`:                 "printf is not supported",
		`{{ define "a" }}{{ end }}{{template "a"}}`: "may use only env",
		`{{ mustEnv "NOPE" }}`:                      `"NOPE" is not set`,
		`{{ $a := "` + strings.Repeat("x", 1<<16) + `" }}` + strings.Repeat("{{ $a }}", 257): "more than the limit",
	} {
		_, _, env := reportTask(t)
		_, err := env.Render([]*nomad.Template{{DestPath: new("a"), EmbeddedTmpl: &data}})
		require.ErrorContains(t, err, want)
	}
	_, _, env := reportTask(t)
	_, err := env.Render([]*nomad.Template{{DestPath: new("a"), Perms: new("4755")}})
	require.ErrorContains(t, err, `perms "4755"`)
}

func FuzzWorkload(f *testing.F) {
	f.Add([]byte(report))
	f.Add([]byte(`{"TaskGroups": [null, {"Name": "g", "Tasks": [{"DispatchPayload": {"File": "a/../b"},
		"Templates": [null, {"EmbeddedTmpl": "A={{ with env \"B\" }}{{ . }}{{ end }}", "Envvars": true}]}]}]}`))
	f.Fuzz(func(t *testing.T, job []byte) {
		work, err := Decode(&allocator.Allocation{Group: "g", Job: job, Payload: []byte("x")})
		if err != nil {
			return
		}
		for _, task := range work.Group.Tasks {
			env := work.Env(task, Place{})
			_, _ = env.Render(task.Templates)
			if command, err := env.Command(task); err == nil {
				require.NotContains(t, command.Path+strings.Join(command.Args, "")+strings.Join(env.List(), ""), "\x00")
			}
			if name, _ := work.PayloadFile(task); name != "" {
				require.True(t, fs.ValidPath(name), name)
			}
		}
	})
}

func TestANumberInArgsKeepsEveryDigit(t *testing.T) {
	for written, want := range map[string]string{
		"1700000000123456789": "1700000000123456789",
		"-9007199254740993":   "-9007199254740993",
		"2.50":                "2.5",
		"1e-7":                "0.0000001",
	} {
		work, err := Decode(&allocator.Allocation{Group: "g", Job: []byte(
			`{"TaskGroups": [{"Name": "g", "Tasks": [{"Driver": "raw_exec", "Config": {"command": "x", "args": [` + written + `]}}]}]}`)})
		require.NoError(t, err)
		task := work.Group.Tasks[0]
		command, err := work.Env(task, Place{}).Command(task)
		require.NoError(t, err)
		require.Equal(t, []string{want}, command.Args)
	}
}

func TestATaskSaysAllThatItsSpecDoes(t *testing.T) {
	tasks, err := Tasks(&allocator.Allocation{Group: "g", DispatchMeta: map[string]string{"a": "dispatch"}, Payload: []byte("x"), Job: []byte(`{
		"Name": "Report", "Region": "north", "Meta": {"a": "job", "b": "job"}, "TaskGroups": [{"Name": "g", "Tasks": [{
			"Name": "t", "Driver": "raw_exec", "User": "ada", "Config": {"command": "${X}", "args": [7], "work_dir": "/w"}, "Env": {"X": "x"},
			"Resources": {"CPU": 1, "MemoryMB": 2, "MemoryMaxMB": 3}, "DispatchPayload": {"File": "a/../in"},
			"Templates": [{"DestPath": "d", "EmbeddedTmpl": "text", "SourcePath": "s", "LeftDelim": "[", "RightDelim": "]", "Perms": "600", "Envvars": true}],
			"Artifacts": [{"GetterSource": "s", "RelativeDest": "d", "GetterMode": "file", "GetterOptions": {"o": "1"}, "GetterHeaders": {"h": "2"}, "GetterInsecure": true}],
			"Lifecycle": {"Hook": "prestart", "Sidecar": true}, "Leader": true, "KillSignal": "SIGHUP", "KillTimeout": 9, "LogConfig": {"MaxFiles": 4, "MaxFileSizeMB": 5}
		}, {"Name": "other", "Driver": "docker", "LogConfig": {"Disabled": true}}]}]}`)})
	require.NoError(t, err)
	meta := map[string]string{"a": "dispatch", "b": "job"}
	require.Empty(t, cmp.Diff([]*allocator.Task{{
		Name: "t", JobName: "Report", Region: "north", User: "ada", Command: "${X}", Args: []string{"7"}, WorkDir: "/w", Env: map[string]string{"X": "x"}, Meta: meta,
		CpuMhz: 1, MemoryMb: 2, MemoryMaxMb: 3, PayloadFile: "in",
		Templates: []*allocator.Template{{Destination: "d", Data: "text", Source: "s", LeftDelimiter: "[", RightDelimiter: "]", Perms: "600", Env: true}},
		Artifacts: []*allocator.Artifact{{Source: "s", Destination: "d", Mode: "file", Options: map[string]string{"o": "1"}, Headers: map[string]string{"h": "2"}, Insecure: true}},
		Hook:      "prestart", Sidecar: true, Leader: true, KillSignal: "SIGHUP", KillTimeout: durationpb.New(9), LogFiles: 4, LogFileMb: 5,
	}, {
		Name: "other", JobName: "Report", Region: "north", Meta: meta, KillTimeout: durationpb.New(5 * time.Second),
		Fault: `driver "docker" is not supported here; use "raw_exec"`,
	}}, tasks, protocmp.Transform()))

	sent := &allocator.Allocation{Tasks: tasks}
	again, err := Tasks(sent)
	require.NoError(t, err)
	_, err = NewEnv(sent, again[1], Place{}).TaskCommand(again[1])
	require.EqualError(t, err, tasks[1].Fault)
}
