package batch

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/usher/usher/api"
)

func check(t testing.TB, source io.Reader, defaults api.Dispatch) (*File, error) {
	parent, err := NewParent(nomad.ParameterizedJobConfig{MetaRequired: []string{"scene"}, MetaOptional: []string{"frame_no"}}, defaults)
	require.NoError(t, err)
	file, err := Check(source, parent)
	if err == nil {
		t.Cleanup(file.Close)
	}
	return file, err
}

func jobsIn(t testing.TB, text, token string, defaults api.Dispatch) (jobs []api.Dispatch, lines []int) {
	file, err := check(t, strings.NewReader(text), defaults)
	require.NoError(t, err)
	for job, err := range file.All(token) {
		require.NoError(t, err)
		jobs, lines = append(jobs, job.Dispatch), append(lines, job.Line)
	}
	require.Len(t, jobs, file.Jobs)
	return jobs, lines
}

func zipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func TestEveryWayOfSavingReadsTheSame(t *testing.T) {
	want := []api.Dispatch{
		{Meta: map[string]string{"scene": `café, "night"`, "frame_no": "1.10"}, Priority: 70, Payload: []byte("a\n b ")},
		{Meta: map[string]string{"scene": "=007"}},
	}
	const clean = "scene,frame_no,priority,payload\n\"café, \"\"night\"\"\",1.10,70,\"a\n b \"\n=007,,,\n"
	const first, second = `{"scene": "café, \"night\"", "frame_no": 1.10, "priority": 70, "payload_text": "a\n b "}`, `{"scene": "=007", "frame_no": null}`
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, c := range map[string]struct {
		text  string
		lines []int
	}{
		"clean":               {clean, []int{2, 4}},
		"Windows":             {"\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), []int{2, 4}},
		"UTF-16":              {wide, []int{2, 4}},
		"gzip":                {zipped(clean), []int{2, 4}},
		"titled":              {"[Draft] Renders,,,\n,,,\n" + clean + ",,,\n\n", []int{4, 6}},
		"joined":              {strings.Replace(clean, "=007", "scene,frame_no,priority,payload\n=007", 1), []int{2, 5}},
		"joined, in capitals": {strings.Replace(clean, "=007", "Scene,Frame No,Priority,Payload\n=007", 1), []int{2, 5}},
		"Markdown":            {"| scene | frame_no | priority | payload_base64 |\n|:--|--:|---|---|\n| café, \"night\" | 1.10 | 70 | YQogYiA= |\n| =007 | | | |\n", []int{3, 4}},
		"psql":                {" scene | frame_no | priority | payload_base64\n---+---+---+---\n café, \"night\" | 1.10 | 70 | YQogYiA=\n =007 | | |\n(2 rows)\n\n", []int{3, 4}},
		"semicolons":          {"sep=;\nScene;Frame No;PRIORITY;Payload;\ncafé, \"night\" ; 1.10;70.0;\"a\n b \";\n=007;;;", []int{3, 5}},
		"tabs":                {"\tmeta.scene\tframe_no\tpriority\tpayload_base64\n\tcafé, \"night\"\t1.10\t70\tYQogYiA=\n\t=007\t\t\t\n", []int{2, 3}},
		"remarks":             {"# scene,frame_no,#,priority,payload,# why\n\"café, \"\"night\"\"\",1.10,1,70,\"a\n b \",late\n=007,,2,,,\n", []int{2, 4}},
		"pasted":              {"```csv\n" + clean + "```\n", []int{3, 5}},
		"JSON lines":          {"\ufeff" + first + "\r\n\r\n" + second, []int{1, 3}},
		"JSON array":          {"\n[\n" + strings.ReplaceAll(first, `, "`, ",\n\"") + ",\n" + second + "\n]\n", []int{3, 7}},
		"the API's":           {`[{"Meta": {"scene": "café, \"night\"", "frame_no": "1.10"}, "Priority": 70, "Payload": "YQogYiA="}, {"Meta": {"scene": "=007"}, "Priority": 0, "Payload": null, "IdPrefixTemplate": ""}]`, []int{1, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			jobs, lines := jobsIn(t, c.text, "", api.Dispatch{})
			assert.Equal(t, want, jobs)
			assert.Equal(t, c.lines, lines)
		})
	}
}

func TestDefaultsFillInAndOneColumnKeepsItsCommas(t *testing.T) {
	jobs, _ := jobsIn(t, "frame_no\n1,5\n", "", api.Dispatch{Meta: map[string]string{"scene": "a", "frame_no": "0"}, Priority: 9})
	assert.Equal(t, []api.Dispatch{{Meta: map[string]string{"scene": "a", "frame_no": "1,5"}, Priority: 9}}, jobs)
}

func TestValuesThatOnlyResembleAFrameOrAHeaderAreJobs(t *testing.T) {
	_, lines := jobsIn(t, "scene\n--fast\n---\n(2 rows)\n", "", api.Dispatch{})
	assert.Equal(t, []int{2, 3, 4}, lines)
	_, lines = jobsIn(t, "scene,frame_no\n-,-\nscene,1\nscene,\nscene,scene\n", "", api.Dispatch{})
	assert.Equal(t, []int{2, 3, 4, 5}, lines)
	for _, text := range []string{"scene\ntotal\na\n", "scene\nsum\nsum\n", "scene\na\nTotal Recall\n", "scene,frame_no\na,1\nb,total\n"} {
		_, lines = jobsIn(t, text, "", api.Dispatch{})
		assert.Equal(t, []int{2, 3}, lines)
	}
	_, lines = jobsIn(t, "scene\ntotal\n", "", api.Dispatch{})
	assert.Equal(t, []int{2}, lines)
}

func TestFaultsNameTheirLineAndCause(t *testing.T) {
	long := zipped("scene\n" + strings.Repeat("a\n", 100_000))
	for _, c := range [][2]string{
		{"", "the file holds no jobs"},
		{"scene\n", "the file holds no jobs"},
		{"[]", "the file holds no jobs"},
		{"PK\x03\x04", "save it as CSV"},
		{long[:len(long)/2], "cut short"},
		{"a,1\nb,2\n", "line 1: there is no header"},
		{"scenes\na\n", `did you mean "scene"?`},
		{"scene,fram_no\na,1\n", `line 1: the job has no "fram_no" in meta_required or meta_optional, so add it there, or have the column ignored by starting its name with #; did you mean "frame_no"?`},
		{"scene,Scene\na,b\n", "line 1: the header has two columns"},
		{"frame_no\n1\n", `line 1: the header has no column "scene"`},
		{"Scene\nscene,frame_no\na,1\n", "line 2: this row looks like a header"},
		{"scene,frame_no\na,1\n,2\nc,3,4\nd", "line 3: the job requires meta key \"scene\"\nline 4: the row has 3 cells and the header 2: put quotes around any that holds ','\nline 5: the row has 1 of"},
		{"scene,frame_no\na,1\nframe_no,scene\n2,b\n", "line 3: this row is a header with other columns, or in another order"},
		{"scene,frame_no\na,1\nscene,priority\nb,70\n", "line 3: this row is a header with other columns"},
		{"scene,\na,b\n", "line 2: column 2 holds \"b\" but has no name"},
		{"scene\n\"a\nb\n\"c\"\n", "line 2: a quote is not closed"},
		{"scene\n# later\n", "line 2: a row cannot start with"},
		{"scene\ncaf\xe9\n", "line 2: the text is not UTF-8"},
		{"scene,priority\na,high\n", "line 2: the priority must be a whole number"},
		{"scene,priority\na,101\n", "line 2: priority"},
		{"scene,payload\na," + strings.Repeat("x", 17<<10), "line 2: the payload has 17408 bytes"},
		{"scene\n" + strings.Repeat("x", 2<<20), "line 2 is longer than the limit"},
		{"scene,frame_no\n" + strings.Repeat(",1\n", 99), "line 11: the job requires meta key \"scene\"\nand more"},
		{"{\"scene\": \"a\"}\n\n{\"scene\": a}\n", "line 3: what starts here is not JSON"},
		{"[{\"scene\": \"a\"},\n{\"scene\": ", "line 2: the file ends before"},
		{"[{\"scene\": \"a\"}\n", "the file ends before"},
		{"[{\"scene\": \"a\"}]\n[{\"scene\": \"b\"}]", "line 2: there is more after the array's end"},
		{`{"scene": "a"}}`, "is not JSON"},
		{`[{"scene": "a"}, "b"]`, `line 1: job 2: "b" is no job`},
		{`[{"scene": "a"}, {"frame_no": 1}]`, `line 1: job 2: the job requires meta key "scene"`},
		{"scene,id_prefix_template\na,b c\n", `line 2: the ID prefix: "b c" holds white space`},
		{"scene,idempotency_token\na," + strings.Repeat("x", 257), "line 2: the idempotency token is over the limit of 256 bytes"},
		{"[{\"scene\": \"a\"},\n]", "remove any comma after the last item"},
		{`{"scene": NaN}`, "JSON has no NaN"},
		{"scene,idempotency_token\na,x\nb,y\nc,\nd,\ne,y\nf,x\ng,y\n", "line 6: this job has the idempotency_token of one on line 3"},
		{`{"scene": ["a"]}`, `"scene" must be text or a number`},
		{`{"scene": "a", "Meta": {"scene": "b"}}`, "is given twice"},
		{"{\"scene\": \"a\"}\n{\"scene\": \"a\", \"sc\\u0065ne\": \"b\"}", `line 2: "scene" is given twice`},
		{`{"Meta": {"scene": "a", "scene": "b"}}`, `line 1: "scene" is given twice`},
		{`{"Meta": {"scene": "a"}, "Meta": {"scene": "b"}}`, `"scene" is given twice`},
		{`{"meta.scene": "a", "Meta": {"scene": "b"}}`, `"scene" is given twice`},
		{`{"scene": "a", "Meta": []}`, "Meta must be an object"},
		{`{"scene": "\ud83d"}`, "half of a character"},
		{"scene,frame_no\na,1\nb,2\nTotal,3\n,\n", `line 4: the last row starts with "Total", so it looks like totals`},
		{"#,scene\n1,a\n\n\"Grand Total:\",1\n", "line 4: the last row starts with"},
		{"| scene | frame_no |\n|--|--|\n| a | 1 |\n| **Sum** | 1 |\n", "line 4: the last row starts with"},
		{`{"scene": "a", "payload": "test"}`, "could be text or base64"},
		{"// mine\n{\"scene\": \"a\"}", "line 2: this looks like JSON"},
		{`{"Jobs": []}`, "give the array of jobs alone"},
		{`{"scene": "` + strings.Repeat("x", 2<<20), "line 1: the JSON of one job is over the limit"},
	} {
		_, err := check(t, strings.NewReader(c[0]), api.Dispatch{})
		assert.ErrorContains(t, err, c[1], "%.80q", c[0])
	}
}

func TestTokensSurviveAnEditOfTheFile(t *testing.T) {
	tokens := func(text, token string) (all []string) {
		jobs, _ := jobsIn(t, text, token, api.Dispatch{})
		for _, job := range jobs {
			assert.NotContains(t, all, job.IdempotencyToken)
			all = append(all, job.IdempotencyToken)
		}
		return all
	}
	before := tokens("scene,frame_no\na,1\nb,1\na,1\na1,\n", "first")
	assert.Subset(t, tokens("frame_no;scene;priority\n1;new;\n;a1;\n1;a;90\n1;a;\n1;a;\n1;b;\n", "first"), before)
	assert.NotContains(t, before, tokens("scene,frame_no\na,1\n", "second")[0])
	assert.Equal(t, []string{"own"}, tokens("scene,idempotency_token\na,own\n", "first"))
}

func TestALongFileIsNotHeldInMemory(t *testing.T) {
	const rows = 100_000
	var text strings.Builder
	for i := range rows {
		fmt.Fprintf(&text, "{\"scene\": \"scene number %d\"}\n", i)
	}
	source := strings.NewReader(text.String())
	live := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := live()
	file, err := check(t, source, api.Dispatch{})
	require.NoError(t, err)
	for job := range file.All("token") {
		if job.Line == rows {
			assert.Less(t, live()-before, int64(4*rows))
		}
	}
	assert.Equal(t, rows, file.Jobs)
	runtime.KeepAlive(source)
}

// BenchmarkFile reads a table twice, as the command does: to check it, and to send it.
func BenchmarkFile(b *testing.B) {
	var text strings.Builder
	text.WriteString("scene,frame_no\n")
	for i := range b.N {
		fmt.Fprintf(&text, "harbour,%d\n", i)
	}
	b.ReportAllocs()
	b.ResetTimer()
	file, err := check(b, strings.NewReader(text.String()), api.Dispatch{})
	require.NoError(b, err)
	for _, err := range file.All("token") {
		if err != nil {
			b.Fatal(err)
		}
	}
}
