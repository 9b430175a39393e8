package jobspec

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"
)

const trueTask = "task \"t\" {\ndriver = \"raw_exec\"\nconfig { command = \"true\" }\n%s\n}\n"

// jobText writes a job of one group and one task, with more lines in each.
func jobText(job, group, task string) string {
	return fmt.Sprintf("job \"j\" {\ntype = \"batch\"\n%s\ngroup \"g\" {\n%s\n"+trueTask+"}\n}\n", job, group, task)
}

func parse(t testing.TB, text string) *File {
	file, err := Parse("j.hcl", []byte(text), Options{})
	require.NoError(t, err)
	return file
}

func parseFile(t testing.TB, path string, options Options) *File {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	options.AllowFiles = true
	file, err := Parse(path, text, options)
	require.NoError(t, err)
	return file
}

// faultsOf returns what a user who submits text is told.
func faultsOf(text string, options Options) error {
	file, err := Parse("j.hcl", []byte(text), options)
	if err == nil {
		_, err = file.Compile()
	}
	return err
}

func TestTextAsPeopleWriteIt(t *testing.T) {
	job := parseFile(t, "testdata/text.nomad.hcl", Options{}).Job
	require.Equal(t, map[string]string{"team": "research", "with.dot": "1"}, job.Meta)
	require.Equal(t, &nomad.Constraint{LTarget: "${node.class}", Operand: "=", RTarget: "large"}, job.Constraints[0])

	alone, converted := job.TaskGroups[0], job.TaskGroups[1]
	require.Equal(t, "alone", *alone.Name)
	require.Equal(t, []any{
		"${NOMAD_TASK_DIR}/x", "${ANYTHING}", "${HOME}", "%{ not a directive }",
		"echo ${NOMAD_ALLOC_INDEX} ${PWD} $PLAIN\n  echo \"${meta.rack}\"\n",
	}, alone.Tasks[0].Config["args"])
	require.Equal(t, "1", alone.Tasks[0].Env["N"])
	require.Equal(t, 3, *converted.Count)
	require.Equal(t, map[string]string{"stage": "two"}, converted.Meta)
	require.Equal(t, map[string]string{"A.B": "2"}, converted.Tasks[0].Env)
	mount, err := json.Marshal(converted.Tasks[0].Config["mount"].([]any)[1])
	require.NoError(t, err)
	require.JSONEq(t, `{"target": "/b", "volume_options": [{"driver_config": [{"name": "nfs"}]}]}`, string(mount))
}

func TestVariablesLocalsAndDynamicBlocks(t *testing.T) {
	varFile := filepath.Join(t.TempDir(), "site.json")
	require.NoError(t, os.WriteFile(varFile, []byte(`{"colour": "file", "zones": ["file"]}`), 0o600))
	job := parseFile(t, "testdata/language.nomad.hcl", Options{
		Environ:  []string{"NOMAD_VAR_size=7", "NOMAD_VAR_colour=env"},
		VarFiles: []string{varFile},
		Vars:     map[string]string{"zones": `["a", "b"]`},
	}).Job
	require.Equal(t, "etl-file", *job.Name)
	require.Equal(t, []string{"a", "b"}, job.Datacenters)
	require.Contains(t, job.Meta["files"], `echo \"${HOME}\"`)
	load := job.TaskGroups[1]
	require.Equal(t, []any{"load", 7, "load-b", 400}, []any{*load.Name, *load.Count, load.Tasks[1].Name, *load.Tasks[1].Resources.CPU})
}

// Nomad hands such a block to the driver unexpanded, and the driver refuses it.
func TestDynamicWithinConfig(t *testing.T) {
	const config = "config {\ndynamic \"mount\" {\nfor_each = [1, 2]\ncontent { at = mount.value }\n}\n}"
	task := parse(t, jobText("", "", config)).Job.TaskGroups[0].Tasks[0]
	require.Equal(t, []any{map[string]any{"at": int64(1)}, map[string]any{"at": int64(2)}}, task.Config["mount"])
}

func TestBadVariables(t *testing.T) {
	const declared = "variable \"size\" {\ntype = number\nvalidation {\ncondition = var.size > 0\nerror_message = \"Too small.\"\n}\n}\n"
	for want, options := range map[string]Options{
		`j.hcl:1: variable "size" has no value: give it a default, or pass -var size=VALUE`:                                         {},
		`-var size: variable "size" must be of type number: a number is required`:                                                   {Vars: map[string]string{"size": "x"}},
		`j.hcl:4: variable "size" is not valid: Too small.`:                                                                         {Variables: "size = 0"},
		`variables:2: the jobspec declares no variable "sise"; did you mean "size"?`:                                                {Variables: "size = 1\nsise = 1"},
		`variables:2: "size" is given twice: remove one`:                                                                            {Variables: "{\"size\": 1,\n\"size\": 2}"},
		`variables:3: invalid JSON: invalid character '}' at start of string (expecting '"'): remove any comma after the last item`: {Variables: "{\n\"size\": 1,\n}"},
	} {
		require.EqualError(t, faultsOf(declared+jobText("", "count = var.size", ""), options), want)
	}
	require.ErrorContains(t, faultsOf("locals {\na = local.b\nb = local.a\n}\n"+jobText("", "", ""), Options{}), `j.hcl:2: local "a" depends on itself`)
}

func TestServerReadsNoFileAndNoEnvironment(t *testing.T) {
	for _, function := range []string{"file", "filebase64", "fileexists", "fileset", "abspath", "pathexpand"} {
		err := faultsOf(jobText(`name = `+function+`("testdata/script.sh")`, "", ""), Options{})
		require.ErrorContains(t, err, "a server reads no files", function)
	}
	require.ErrorContains(t, faultsOf(jobText("", "", ""), Options{VarFiles: []string{"testdata/script.sh"}}), "a server reads no variable files")
	t.Setenv("NOMAD_VAR_name", "leaked")
	require.Equal(t, "own", *parse(t, `variables { name = "own" }`+"\n"+jobText("name = var.name", "", "")).Job.Name)
}

func TestExpansionIsBounded(t *testing.T) {
	doubling := func(first, step string) string {
		text := "locals {\nl0 = " + first + "\n"
		for i := range 64 {
			text += fmt.Sprintf("l%d = %s\n", i+1, strings.ReplaceAll(step, "@", fmt.Sprintf("local.l%d", i)))
		}
		return text + "}\n"
	}
	local := func(expr string) string { return "locals {\nbig = format(\"%100000s\", \"\")\nx = " + expr + "\n}\n" }
	yamlBomb := `a0: &a0 [x]\n`
	for i := range 30 {
		yamlBomb += fmt.Sprintf(`a%d: &a%[1]d [*a%d,*a%[2]d,*a%[2]d]\n`, i+1, i)
	}
	for name, text := range map[string]string{
		"text":       doubling(`"x"`, `"${@}${@}"`),
		"lists":      doubling(`"x"`, `[@, @]`),
		"loops":      local(`[for a in range(999) : [for b in range(999) : [for c in range(999) : 0 if false]]]`),
		"try":        local(`try(indent(1e12, "\n"), "")`),
		"format":     local(`format("%999999999s", "")`),
		"replace":    local(`replace(local.big, " ", local.big)`),
		"join":       local(`join(local.big, range(1000))`),
		"setproduct": local(`setproduct(range(999), range(999), range(999))`),
		"bcrypt":     local(`bcrypt("a", 31)`),
		"yaml":       local(`yamldecode("` + yamlBomb + `")`),
		"literal":    local(`"x${1e999999999}"`),
		"numeral":    local(`"1e99999999" + 1`),
		"fractions":  local(`[for a in range(999) : [for b in range(999) : "x${1e-300 / 3}"]]`),
		"tuples":     local(`[for a in range(50) : true ? [` + strings.Repeat("0,", 4900) + `] : []]`),
		"squares":    doubling("10", "@ * @"),
		"blocks":     jobText("", "", strings.Repeat("dynamic \"config\" {\nfor_each = range(999)\ncontent {\n", 4)+strings.Repeat("}\n}\n", 4)),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			err := faultsOf(text, Options{})
			require.Error(t, err)
			require.Regexp(t, `j.hcl:\d+: .*(past the limit|too large|more than \d+ blocks)`, err.Error())
		})
	}
}

func TestJSON(t *testing.T) {
	const bare = `{"ID": "j", "Type": "batch", "VaultToken": null, "TaskGroups": [{"Name": "g", "Tasks": [{"Name": "t", "Driver": "raw_exec", "Config": {"command": "true"}}]}]}`
	want := compile(t, jobText("", "", "")).Spec.Source
	for _, text := range []string{bare, `{"Job": ` + bare + `}`, "\ufeff\r\n" + `{"EnforceIndex": true, "Job": ` + bare + "}\r\n"} {
		require.Equal(t, string(want), string(compile(t, text).Spec.Source))
	}
	for text, want := range map[string]string{
		"{\"Job\": {\n\"Priorty\": 1}}":                     `j.hcl:2: unknown field "Priorty" in Job; did you mean "Priority"?`,
		"{\"TaskGroups\": [{\n\"Count\": \"3\"}]}":          `j.hcl:2: TaskGroups[0].Count must be a whole number, not "3"`,
		"[" + strings.Repeat("{},", maxJSONObjects) + "{}]": "j.hcl: the job has more than 50000 objects",
		"{\n\"ID\": \"j\",\n}":                              "j.hcl:3: invalid JSON",
		"{} {}":                                             "j.hcl:1: invalid JSON",
		"[]":                                                "j.hcl:1: the JSON must be an object",
	} {
		require.ErrorContains(t, faultsOf(text, Options{}), want)
	}
	require.EqualError(t, faultsOf("{\"Meta\": {\"a\": \"1\",\n\"a\": \"2\"}}", Options{}), `j.hcl:2: "a" is given twice: remove one`)
	require.ErrorContains(t, faultsOf("{\n// mine\n}", Options{}), "JSON has no comments")
	require.ErrorContains(t, faultsOf(`{"ID": "j", "TaskGroups": [null, {"Tasks": [null], "Volumes": {"v": null}}]}`, Options{}), "a group has 1 to 100 tasks")
}

func seedFiles(t testing.TB) []string {
	own, _ := filepath.Glob("testdata/*.nomad.hcl")
	examples, _ := filepath.Glob("../../examples/jobs/*.nomad.hcl")
	require.NotEmpty(t, own)
	return append(own, examples...)
}

// requireStable checks that a job, if valid, comes back from its Source and compiles to the same Spec.
func requireStable(t *testing.T, job *nomad.Job) {
	first, err := Compile(job)
	if err != nil {
		return
	}
	whole, err := Decode(first.Spec.Source)
	require.NoError(t, err)
	for i, group := range first.Spec.Groups {
		alone, err := DecodeGroup(first.Spec, group.Name)
		require.NoError(t, err)
		require.Equal(t, whole.TaskGroups[i:i+1], alone.TaskGroups)
	}
	encoded, err := json.Marshal(whole)
	require.NoError(t, err)
	back, err := parseJSON(encoded)
	require.NoError(t, err)
	second, err := Compile(back)
	require.NoError(t, err)
	require.Equal(t, string(first.Spec.Source), string(second.Spec.Source))
	require.True(t, first.Spec.EqualVT(second.Spec))
}

func FuzzParse(f *testing.F) {
	for _, path := range seedFiles(f) {
		text, err := os.ReadFile(path)
		require.NoError(f, err)
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if file, err := Parse("j.hcl", text, Options{}); err == nil {
			requireStable(t, file.Job)
		}
	})
}

func FuzzParseJSON(f *testing.F) {
	for _, path := range seedFiles(f) {
		if compiled, err := parseFile(f, path, Options{}).Compile(); err == nil {
			f.Add(append([]byte(`{"Type":"batch",`), compiled.Spec.Source[2:]...))
		}
	}
	f.Add([]byte(`{"Job": {"ID": "j", "Typo": [1], "TaskGroups": [null]}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		if job, err := parseJSON(text); err == nil {
			requireStable(t, job)
		}
	})
}
