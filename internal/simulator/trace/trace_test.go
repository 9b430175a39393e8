package trace_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/usher/usher/internal/simulator/trace"
	"github.com/usher/usher/state/resource"
)

// Each of the samples holds the same jobs.
var (
	samples = []string{"jobs.swf", "jobs.csv", "sacct.txt", "sacct-fixed.txt"}
	theJobs = []string{"1 of 7 at 13T00:00:00: 10m0s of 1h0m0s, 8000 MHz", "2 of 9 at 13T00:01:30: 26h3m4s of 48h0m0s, 2000 MHz", "6 of 7 at 14T01:00:00: 45s of 5m0s, 16000 MHz"}
)

func sample(t testing.TB, name string) string {
	text, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return string(text)
}

func read(t *testing.T, text string) *trace.Log {
	log, err := trace.Read(strings.NewReader(text), trace.Options{})
	require.NoError(t, err)
	return log
}

func describe(log *trace.Log) (jobs []string) {
	for _, job := range log.Jobs {
		jobs = append(jobs, fmt.Sprintf("%s of %s at %s: %v of %v, %d MHz", job.ID, log.Tenants[job.Tenant], time.UnixMilli(job.Submit).UTC().Format("02T15:04:05"),
			time.Duration(job.Run)*time.Millisecond, time.Duration(job.Limit)*time.Millisecond, job.Size.CPU))
	}
	return jobs
}

func zipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	w.Close()
	return out.String()
}

func utf16(order unicode.Endianness, mark unicode.BOMPolicy) func(string) string {
	return func(text string) string {
		encoded, _ := unicode.UTF16(order, mark).NewEncoder().String(text)
		return encoded
	}
}

func TestEveryFormatReadsHoweverItWasSaved(t *testing.T) {
	for way, save := range map[string]func(string) string{
		"clean":         func(s string) string { return s },
		"gzip":          zipped,
		"CRLF":          strings.NewReplacer("\n", "\r\n").Replace,
		"CR":            strings.NewReplacer("\n", "\r").Replace,
		"BOM":           func(s string) string { return "\ufeff" + s },
		"UTF-16":        utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16, big":   utf16(unicode.BigEndian, unicode.UseBOM),
		"no last break": strings.TrimSpace,
		"empty rows":    strings.NewReplacer("\n", "\n\n,,,\n").Replace,
		"title":         func(s string) string { return "Jobs of January, by user\n\n" + s },
		"joined":        func(s string) string { return s + s },
	} {
		for _, name := range samples {
			t.Run(name+"/"+way, func(t *testing.T) { assert.Equal(t, theJobs, describe(read(t, save(sample(t, name))))) })
		}
	}
}

func TestOtherSpellings(t *testing.T) {
	csv, sacct, swf := sample(t, "jobs.csv"), strings.NewReplacer("a|b", "a", `"big`, "big").Replace(sample(t, "sacct.txt")), sample(t, "jobs.swf")
	replace := func(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }
	joinFields := func(separator string) (text string) {
		for line := range strings.Lines(swf) {
			text += strings.Join(strings.Fields(line), separator) + "\n"
		}
		return text
	}
	for name, text := range map[string]string{
		"semicolons":       replace(csv, ",", ";", ",45,", ";45,0;"),
		"quotes":           `"` + strings.TrimSuffix(replace(csv, ",", `","`, "\n", "\"\n\""), `"`),
		"capitals, units":  replace(csv, "user", "User Name", "run_time", "Run time (s)", "time_limit", "LIMIT_MIN", "3600", "60", "172800", "2880", "300", "5"),
		"thousands":        replace(csv, "93784", `"93,784"`, "172800", "172 800"),
		"durations":        replace(csv, "93784", "26:03:04", "172800", "2d", "3600", "1h"),
		"day first":        replace(csv, "2030-01-13T", "13/01/2030 ", "2030-01-14T", "14/01/2030 "),
		"month first":      replace(csv, "2030-01-13T00", "1/13/30 12", "2030-01-14T01", "1/14/30 1", "2030-01-14T00", "1/14/30 12", ":00,", ":00 AM,", ":30,", ":30 AM,"),
		"dots":             replace(csv, "2030-01-13T", "13.01.2030 ", "2030-01-14T", "14.01.2030 "),
		"zone":             replace(csv, "2030-01-14T01:00:00", "2030-01-14 03:00:00+02:00"),
		"Unix time":        replace(csv, "2030-01-13T00:00:00", "1894492800", "2030-01-13T00:01:30", "1894492890000"),
		"two-line cell":    replace(csv, "cpus\n", "cpus,note\n", ",8\n", ",8,\"a,\nb\"\n", ",2\n", ",2,\n", ",4\n", ",4,\n", ",16\n", ",16,5\" disk\n"),
		"sacct -p":         replace(sacct, "\n", "|\n"),
		"sacct with tabs":  replace(sacct, "|", "\t"),
		"SWF with commas":  joinFields(","),
		"SWF in a sheet":   replace(joinFields(";"), "45.00", "45,00"),
		"SWF with no gaps": joinFields("\t"),
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, theJobs, describe(read(t, text))) })
	}
}

func TestSWF(t *testing.T) {
	const noLimit = "7 90001 0 5 1 -1 -1 1 -1 -1 1 7 -1 -1 -1 -1 -1 -1\n"
	log := read(t, sample(t, "jobs.swf")+noLimit+"8 90002 0 5 -1 -1 -1 0 9 -1 1 7 -1 -1 -1 -1 -1 -1\n")
	assert.EqualValues(t, 16, log.Processors)
	assert.Equal(t, map[string]int{"no run time": 1, "no requested time": 1, "no processors": 1}, log.LeftOut)
	assert.Empty(t, log.Warnings)

	log = read(t, "; MaxRecords: 500\n"+noLimit)
	assert.Len(t, log.Jobs, 1, "a log with no limits at all is kept")
	assert.Contains(t, strings.Join(log.Warnings, "\n"), "speaks of 500 rows, and there are 1")
}

func TestACleanedLogIsNotTakenForATruncatedOne(t *testing.T) {
	const row = "7 90001 0 5 1 -1 -1 1 9 -1 1 7 -1 -1 -1 -1 -1 -1\n"
	assert.Empty(t, read(t, "; MaxRecords: 500\n; Note: a CLEANED version, by \xc5ke\n"+row).Warnings)
	assert.NotEmpty(t, read(t, "; MaxRecords: 500\n; Note: this log has not been cleaned\n"+row).Warnings)
}

func TestSacct(t *testing.T) {
	log, err := trace.Read(strings.NewReader(`State|ReqMem|NNodes|AllocTRES|TimelimitRaw|ElapsedRaw|Submit|Account|User|JobID
COMPLETED|2Gc|1|cpu=4,mem=1G|90|60|2030-01-13T00:00:00|physics|ann|10_1
COMPLETED|2Gc|1|cpu=4,mem=1G||60|2030-01-13T00:00:00|physics||10_1.extern
TIMEOUT|500Mn|2|billing=2,cpu=2K|UNLIMITED|61|2030-01-13T00:00:01|physics|bo|11+0
COMPLETED|0?|1|cpu=1,mem=1.5G|Partition_Limit|62|2030-01-13T00:00:02|biology|ann|12
RUNNING|1G|1|cpu=1|5|7|2030-01-13T00:00:03|biology|ann|13
PENDING|1G|1||5|0|2030-01-13T00:00:03|biology|ann|14_[1-5]
`), trace.Options{Tenant: "account"})
	require.NoError(t, err)
	assert.Equal(t, []string{
		"10_1 of physics at 13T00:00:00: 1m0s of 1h30m0s, 4000 MHz",
		"11 of physics at 13T00:00:01: 1m1s of 0s, 2048000 MHz",
		"12 of biology at 13T00:00:02: 1m2s of 0s, 1000 MHz",
	}, describe(log))
	assert.Equal(t, []int64{8192, 1000, 1536}, []int64{log.Jobs[0].Size.Memory, log.Jobs[1].Size.Memory, log.Jobs[2].Size.Memory})
	assert.Equal(t, map[string]int{"job step": 1, "still running": 1, "never started": 1}, log.LeftOut)
	assert.Equal(t, []trace.Pair{{Key: "account", Value: "biology"}}, log.Metas[log.Jobs[2].Meta])
}

func TestHistory(t *testing.T) {
	const history = `id,namespace,parent,queue,tenant,priority,count,cpu_mhz,memory_mb,gang,time_limit_s,submit,start,finish,outcome,exit_code,route,score
'=a,default,,gpu,'@web,70,3,1500,900,true,0.5,2030-01-13T00:00:00.250Z,2030-01-13T00:00:01.000Z,2030-01-13T00:00:01.125Z,succeeded,0,head,70
b,default,,gpu,web,50,1,100,300,false,,2030-01-13T00:00:02.000Z,,2030-01-13T00:00:03.000Z,stopped,0,,
c,default,,cpu,web,50,1,100,300,false,,2030-01-13T00:00:02.000Z,2030-01-13T00:00:02.000Z,2030-01-13T00:00:03.000Z,failed,1,head,50
`
	log, err := trace.Read(strings.NewReader(history), trace.Options{Queue: "gpu"})
	require.NoError(t, err)
	assert.Equal(t, []trace.Job{{ID: "=a", Submit: 1894492800250, Run: 125, Limit: 500, Size: resource.Vector{CPU: 1500, Memory: 900}, Count: 3, Priority: 70, Gang: true}}, log.Jobs)
	assert.Equal(t, []string{"@web"}, log.Tenants)
	assert.Equal(t, map[string]int{"never started": 1, "another queue": 1}, log.LeftOut)
	assert.Contains(t, read(t, history).Warnings, "the log mixes the queues cpu, gpu: pick one with -queue")
}

func TestAnUnsortedLogIsSortedAndSaysSo(t *testing.T) {
	rows := strings.SplitAfter(sample(t, "jobs.csv"), "\n")
	log := read(t, rows[0]+rows[4]+rows[2]+rows[1])
	assert.Equal(t, theJobs, describe(log))
	assert.Equal(t, []string{"the rows are not in the order of submission, so they were sorted"}, log.Warnings)
}

func TestATruncatedLogIsReadAsFarAsItGoes(t *testing.T) {
	for _, name := range samples {
		text := sample(t, name)
		log := read(t, text[:len(text)-15])
		assert.Equal(t, theJobs[:2], describe(log), name)
		assert.Contains(t, strings.Join(log.Warnings, "\n"), "is cut short", name)

		packed := zipped(text)
		log = read(t, packed[:len(packed)-6])
		assert.Contains(t, strings.Join(log.Warnings, "\n"), "the gzip file is truncated", name)
	}
}

func TestFaultsNameTheirCauseAndPlace(t *testing.T) {
	const header = "submit,run,cpus\n"
	for text, want := range map[string]string{
		"":                                      "holds no jobs",
		header:                                  "holds no jobs",
		header + "0,0,1\n":                      "every row was left out (no run time: 1)",
		"Dear reader,\n":                        "not a log that usher knows",
		"PK\x03\x04":                            "save it as CSV",
		"submit,cpus\n1,2\n":                    "line 1: the header has no column run_time",
		"JobID|User|Elapsed|NCPUS\n":            "no column Submit, nor Timelimit. Export the log with: sacct --allusers",
		"submit,run,cpus,CPUs\n":                `two columns named "cpus"`,
		header + "0,soon,1\n":                   `line 2: column run: "soon" is not a duration`,
		header + "0,1:30,1\n":                   "hours and minutes, or minutes and seconds",
		header + "0,1,1e30\n":                   "is not from 0 to",
		header + "0,1\n1,1,1\n":                 "line 2: the row is incomplete",
		header + "0,1,1,1\n":                    "line 2: the row has 4 cells and the header 3",
		header + "0,\"1,1\n1,1,1\n":             "line 2: the row is incomplete: a quote is never closed",
		header + "01/02/2030 10:00,1,1\n":       "say which with -dates",
		header + "20300115,1,1\n20300116,1,1\n": "20300115 in the column submit may be dates or seconds",
		header + "2030011517,1,1\n":             "may be dates or seconds",
		header + "15012030,1,1\n1022030,1,1\n":  "may be dates or seconds",
		"user,submit,run,cpus\nJos\xe9,0,1,1\n": "line 2: the text is not UTF-8: save the file as UTF-8",
		utf16(unicode.LittleEndian, unicode.IgnoreBOM)(header):           "line 1 is not UTF-8: save the file as UTF-8",
		header + "0,\"1\"x,1\n":                                          "line 2: a quote is not closed at the end of its cell",
		strings.Replace(sample(t, "sacct.txt"), "1-02:03:04", "soon", 1): "line 4: column Elapsed",
		header + "47496.5123,1,1\n":                                      "a spreadsheet's day numbers",
		header + "1.89449E+09,1,1\n":                                     "a spreadsheet has rounded",
		"submit;run;cpus\n0;3.600;1\n":                                   "may be thousands or a fraction",
		"user,submit,run,cpus\n\x1b[m,0,1,1\n":                           "holds a control character",
		sample(t, "jobs.swf") + "7 8 9\n":                                "line 9: the row is incomplete",
		header + strings.Repeat("1", 1<<20+100):                          "line 2 is longer than the limit",
	} {
		_, err := trace.Read(strings.NewReader(text), trace.Options{})
		assert.ErrorContains(t, err, want, "%.60q", text)
	}
}

func FuzzRead(f *testing.F) {
	for _, name := range samples {
		f.Add([]byte(sample(f, name)))
		f.Add([]byte(zipped(sample(f, name))))
	}
	f.Add([]byte("submit;run;cpu_mhz;count;mem;gang\n13/1/30 1:00 PM;1-2:3;1,5K;3;4Gn;yes\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		log, err := trace.Read(bytes.NewReader(data), trace.Options{GPUs: len(data)%2 == 0})
		if err != nil {
			return
		}
		var last int64
		for _, job := range log.Jobs {
			sound := job.Submit >= last && job.Run > 0 && job.Limit >= 0 && job.Size.CPU > 0 && job.Size.Memory >= 0 && job.Count > 0 && job.Count <= trace.MaxCount
			require.True(t, sound && log.Tenants[job.Tenant] != "" && int(job.Meta) < len(log.Metas), "%+v", job)
			last = job.Submit
		}
	})
}

func TestCompactDatesAreNotUnixTime(t *testing.T) {
	log, err := trace.Read(strings.NewReader("submit,run,cpus\n20300131170000,1,1\n203002011700,1,1\n"), trace.Options{})
	require.NoError(t, err)
	assert.EqualValues(t, 24*3600*1000, log.Jobs[1].Submit-log.Jobs[0].Submit)
}

func TestTasksWhoseIDsWereCutShortAreNotRepeats(t *testing.T) {
	const head = "JobID        User Submit              Elapsed  Timelimit AllocCPUS\n" +
		"------------ ---- ------------------- -------- --------- ---------\n"
	const task = "12345678_10+ ann  2030-01-31T17:00:00 00:01:00  01:00:00         1\n"
	log, err := trace.Read(strings.NewReader(head+task+task), trace.Options{})
	require.NoError(t, err)
	assert.Len(t, log.Jobs, 2)
}

func TestALineWithNoCells(t *testing.T) {
	log, err := trace.Read(strings.NewReader("submit run cpus\n1 1 1\n\f\n2 1 1\n"), trace.Options{})
	require.NoError(t, err, "a page break is an empty row")
	assert.Len(t, log.Jobs, 2)

	log, err = trace.Read(strings.NewReader("  submit run cpus\n  ------ --- ----\nx\n       2   1    1\n"), trace.Options{})
	require.NoError(t, err)
	assert.Len(t, log.Jobs, 1)
	assert.Len(t, log.LeftOut, 1, "text left of the first column is counted as a row left out")
}

func TestSecondsThatResembleADateAreSeconds(t *testing.T) {
	assert.EqualValues(t, 20300115_000, read(t, "submit,run,cpus\n20300115,1,1\n20300199,1,1\n").Jobs[0].Submit)
	assert.EqualValues(t, 20300115_000, read(t, "submit_s,run,cpus\n20300115,1,1\n").Jobs[0].Submit)
}

func TestFreeTextNeverCostsTheFile(t *testing.T) {
	texts := []string{"a\nb", "\n", "a\n\n\nb\n", "a | b", "a | b\nc | d | e", "a\r\nb", "\"a\nb", "caf\xe9", "sh -c '\n# note\n12\n---\n'", "a|||||||||\nb"}
	for name, form := range map[string]string{
		"in the middle":    "{id}|{text}|{user}|{rest}",
		"last":             "{id}|{user}|{rest}|{text}",
		"last, as with -p": "{id}|{user}|{rest}|{text}|",
		"first":            "{text}|{id}|{user}|{rest}",
		"one of two":       "{id}|{name}|{user}|{rest}|{text}",
	} {
		fill := func(id, text, user, rest, name string) string {
			return strings.NewReplacer("{id}", id, "{text}", text, "{user}", user, "{rest}", rest, "{name}", name).Replace(form) + "\n"
		}
		row := func(id, text string) string {
			return fill(id, text, "ann", "2030-01-13T00:00:00|00:01:00|01:00:00|2", "x")
		}
		head := fill("JobID", "SubmitLine", "User", "Submit|Elapsed|Timelimit|AllocCPUS", "JobName")
		want := describe(read(t, head+row("1", "")+row("2", "")+row("3", "")))
		for _, text := range texts {
			log := read(t, head+row("1", "ok")+row("2", text)+row("3", text))
			assert.Equal(t, want, describe(log), "%s: %q", name, text)
			if name != "first" { // There, the lines before the last pass for a row of their own.
				assert.Empty(t, log.LeftOut, "%s: %q", name, text)
			}
		}
	}
}

func TestARowThatFreeTextMakesAmbiguousIsLeftOut(t *testing.T) {
	const rest = "|2030-01-13T00:00:00|00:01:00|01:00:00|2\n"
	log := read(t, "JobID|JobName|User|Comment|Submit|Elapsed|Timelimit|AllocCPUS\n1|a|ann|"+rest+"2|a|bo|ann|c"+rest+"3|a|ann|"+rest)
	assert.Len(t, log.Jobs, 2)
	assert.Equal(t, map[string]int{"garbled by free text": 1}, log.LeftOut)
	assert.Contains(t, log.Warnings[0], "line 3 ")
}

func TestALineBreakInAFixedWidthName(t *testing.T) {
	const rest = "  ann 2030-01-31T17:00:00 00:01:00  01:00:00         1\n"
	log := read(t, "JobID JobName User              Submit  Elapsed Timelimit AllocCPUS\n----- ------- ---- ------------------- -------- --------- ---------\n"+
		"1         a\nb"+rest+"2         abc"+rest)
	assert.Len(t, log.Jobs, 2)
	assert.Empty(t, log.LeftOut)
}

func TestRequeuedAndHeterogeneousJobs(t *testing.T) {
	log := read(t, `JobID|User|Submit|Elapsed|Timelimit|AllocCPUS|State
7|ann|2030-01-13T00:00:00|00:01:00|01:00:00|2|REQUEUED
7|ann|2030-01-13T00:05:00|00:02:00|01:00:00|2|COMPLETED
8+0|bo|2030-01-13T01:00:00|00:01:00|01:00:00|1|NODE_FAIL
8+0|bo|2030-01-13T02:00:00|00:03:00|01:00:00|1|COMPLETED
8+1|bo|2030-01-13T01:00:01|00:01:00|02:00:00|4|NODE_FAIL
8+1|bo|2030-01-13T02:00:00|00:04:00|02:00:00|4|COMPLETED
`)
	assert.Equal(t, []string{
		"7 of ann at 13T00:00:00: 1m0s of 1h0m0s, 2000 MHz", "7 of ann at 13T00:05:00: 2m0s of 1h0m0s, 2000 MHz",
		"8 of bo at 13T01:00:00: 1m0s of 2h0m0s, 5000 MHz", "8 of bo at 13T02:00:00: 4m0s of 2h0m0s, 5000 MHz",
	}, describe(log))
}

func TestTheAdvisedExportIsTheManualsAndHasRequeuedRuns(t *testing.T) {
	_, err := trace.Read(strings.NewReader("no log\n"), trace.Options{})
	require.ErrorContains(t, err, " --duplicates ")
	_, command, _ := strings.Cut(err.Error(), "export with: ")
	require.NotEmpty(t, command)
	page, err := os.ReadFile("../../../website/content/reference/replay.md")
	require.NoError(t, err)
	assert.Contains(t, strings.ReplaceAll(string(page), "\\\n  ", ""), command)
}
