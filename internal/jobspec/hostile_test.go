package jobspec

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/lib/hcltext"
)

// fill repeats a unit, in which # stands for its number, until the text has that size.
func fill(size int, before, unit, after string) []byte {
	text := []byte(before)
	for i := 0; len(text)+len(unit)+len(after)+16 < size; i++ {
		text = append(text, strings.ReplaceAll(unit, "#", fmt.Sprint(i))...)
	}
	return append(text, after...)
}

func TestTextIsBoundedBeforeItIsParsed(t *testing.T) {
	parse := func(text string) error {
		var faults hcltext.Faults
		hcltext.Parse("job.hcl", []byte(text), &faults)
		return faults.Err()
	}
	script := func(lines int) string {
		return "a = <<E\n" + strings.Repeat(strings.Repeat("x", 70)+"\n", lines) + "E\n"
	}
	require.NoError(t, parse(script(5000)))
	require.ErrorContains(t, parse(script(5500)), "limit of about 5,000 lines")
	require.NoError(t, parse(strings.Repeat("\n", 99_999)))
	require.ErrorContains(t, parse(strings.Repeat("\n", 100_000)), "limit of 100000 words")
}

// BenchmarkRefusal reports the processor time that hostile jobspecs cost, at
// sizes on both sides of the limit on tokens.
func BenchmarkRefusal(b *testing.B) {
	const job, task = "job \"j\" {\n", "job \"j\" {\ngroup \"g\" {\ntask \"t\" {\n"
	for _, shape := range [][4]string{
		{"attributes", job, "a#=1\n", "}"},
		{"repeats", job, "a=1\n", "}"},
		{"meta", job + "meta {\n", "a#=\"b\"\n", "}\n}"},
		{"env", task + "env {\n", "a#=b#\n", "}\n}\n}\n}"},
		{"locals", "locals {\n", "a#=1\n", "}"},
		{"variables", "", "variable a# {}\n", ""},
		{"blocks", job, "a{}\n", "}"},
		{"groups", job, "group a# {}\n", "}"},
		{"list", job + "datacenters=[", "1,", "]\n}"},
		{"newlines", job, "\n", "a"},
		{"garbage", job, "@", "}"},
		{"heredoc", job + "a=<<E\n", "x\n", "E\n}"},
		{"long-lines", job + "a=<<E\n", strings.Repeat("x", 400) + "\n", "E\n}"},
		{"many-heredocs", job, "a#=<<E\n" + strings.Repeat("x\n", 5000) + "E\n", "}"},
		{"dollars", job + "a=\"", "$ ", "\"\n}"},
		{"interpolations", job + "name=\"", "${a}", "\"\n}"},
		{"text", job + "a=\"", "e\u0301", "\"\n}"},
		{"loops", job + "name=[for a in range(999):[for b in range(999):[for c in range(999):1]]]\n", " ", "}"},
		{"json", `{"Job":{"Meta":{`, `"a#":"",`, `"":1}}}`},
		{"json-fields", `{"Job":{`, `"a#":1,`, `"":1}}`},
		{"json-list", `{"Job":{"Datacenters":[`, `1,`, `1]}}`},
	} {
		b.Run(shape[0], func(b *testing.B) {
			var worst time.Duration
			for b.Loop() {
				for size := hcltext.MaxBytes; size >= hcltext.MaxBytes/16; size /= 2 {
					text, before := fill(size, shape[1], shape[2], shape[3]), processorTime(b)
					file, err := Parse("job.hcl", text, Options{})
					if err == nil {
						_, err = Compile(file.Job)
					}
					require.Error(b, err)
					worst = max(worst, processorTime(b)-before)
				}
			}
			b.ReportMetric(worst.Seconds(), "worst-cpu-s")
		})
	}
}

func processorTime(t testing.TB) time.Duration {
	var usage syscall.Rusage
	require.NoError(t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
