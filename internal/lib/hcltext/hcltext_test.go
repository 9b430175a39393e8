package hcltext

import (
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func TestCleanReadsTextAsEditorsSaveIt(t *testing.T) {
	const want = "a = \"é\"\nb = 2\n"
	wide := func(order unicode.Endianness, mark unicode.BOMPolicy) string {
		text, err := unicode.UTF16(order, mark).NewEncoder().String(strings.ReplaceAll(want, "\n", "\r\n"))
		require.NoError(t, err)
		return text
	}
	for _, saved := range []string{
		want, "\ufeff" + want, strings.ReplaceAll(want, "\n", "\r\n"), strings.ReplaceAll(want, "\n", "\r"),
		wide(unicode.LittleEndian, unicode.UseBOM), wide(unicode.BigEndian, unicode.UseBOM),
	} {
		got, err := Clean([]byte(saved))
		require.NoError(t, err)
		require.Equal(t, want, string(got))
	}
	_, err := Clean([]byte("a = 1\nb = \"\xe9\"\n"))
	require.ErrorContains(t, err, "line 2 is not UTF-8")
	_, err = Clean([]byte(wide(unicode.LittleEndian, unicode.IgnoreBOM)))
	require.ErrorContains(t, err, "line 1 is not UTF-8: save the file as UTF-8")
	_, err = Clean(make([]byte, MaxBytes+1))
	require.ErrorContains(t, err, "limit of 1 MiB")
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{"0": 0, "90s": 90 * time.Second, "7d": 7 * day, "1d12h": 36 * time.Hour, "0.5d": 12 * time.Hour, "1h1ms": time.Hour + time.Millisecond} {
		got, err := ParseDuration(text)
		require.NoError(t, err)
		require.Equal(t, want, got, text)
		again, err := ParseDuration(FormatDuration(got))
		require.NoError(t, err)
		require.Equal(t, want, again, text)
	}
	for _, text := range []string{"", "5", "d", "-1s", "-1d", "1d-1h", "NaNd", "1e3d", "1 day", "999999999d"} {
		_, err := ParseDuration(text)
		require.Error(t, err, text)
	}
}

func TestParseBoundsNesting(t *testing.T) {
	many := func(text string) string { return strings.Repeat(text, 1000) }
	for _, deep := range []string{
		many("a {\n"), "a = " + many("["), "a = " + many("!"), "a = " + many(`"${`), "a = 1" + many("+1"), "a = b" + many("[c]"),
		"a = (1" + many("+\n1") + ")", "a = " + many("true ? 1 : "), `a = "` + many("%{if true}") + `"`, "a = {for x in y : x => " + many("-\n"),
	} {
		var faults Faults
		require.Nil(t, Parse("f", []byte(deep), &faults))
		require.ErrorContains(t, faults.Err(), "nest more than", deep[:20])
	}
	for _, wide := range []string{
		many("b {\na = [-1] # why\n}\n"), "a = [" + many("-1, [1],") + "]", `a = "` + many("%{if true}${b[0]}%{endif}") + `"`, "a = {\n" + many("b = -1 # why\n") + "}",
	} {
		var faults Faults
		require.NotNil(t, Parse("f", []byte(wide), &faults), faults.Error())
	}
}

func TestWhatCameWithAPasteIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"```hcl\na = 1\n```\n":          "f:1: this is a Markdown fence: remove each line that starts with ```",
		"a = 1\n\x1b[32mb = 2\x1b[0m\n": "f:2: the text holds a terminal's colour codes: save it again without colour",
		"a = 1\nb\u00a0= 2\n":           "f:2: column 2 holds the invisible character U+00A0: remove it, or put a plain space there",
		"a = \u200b1\n":                 "f:1: column 5 holds the invisible character U+200B: remove it, or put a plain space there",
		"// mine\n{\"a\": 1}\n":         "f:2: this looks like JSON, which has no comments: remove those above it",
	} {
		var faults Faults
		require.Nil(t, Parse("f", []byte(text), &faults))
		require.EqualError(t, faults.Err(), want)
	}
	var faults Faults
	require.Nil(t, Parse("f", []byte("a = \"\u00a0\x1b\" # \u200b\nb = <<E\n```\nE\nc =\n"), &faults))
	require.ErrorContains(t, faults.Err(), "f:5: Invalid expression", "strings and comments may hold anything")
}

func TestFaultsAreOrderedAndHarmless(t *testing.T) {
	var faults Faults
	for _, line := range []int{10, 2, 10} {
		faults.Addf(hcl.Range{Filename: "f", Start: hcl.Pos{Line: line}}, "bad %s", "\x1b[2J")
	}
	require.EqualError(t, faults.Err(), "f:2: bad  [2J\nf:10: bad  [2J")
}

func faultsOf(text string) error {
	var faults Faults
	Parse("f.hcl", []byte(text), &faults)
	return faults.Err()
}

func TestNestingIsAllowedUpToTheStatedLimit(t *testing.T) {
	for _, pair := range [][2]string{{"[", "]"}, {"[\n", "]"}, {"[1, ", "]"}, {"(", ")"}, {"{a = ", "}"}, {"[for x in ", ": x]"}, {"", "[0]"}} {
		nested := func(depth int) string {
			return "a = " + strings.Repeat(pair[0], depth) + "b" + strings.Repeat(pair[1], depth)
		}
		require.NoError(t, faultsOf(nested(MaxDepth-1)), pair)
		require.ErrorContains(t, faultsOf(nested(MaxDepth+1)), "more than 200 deep", pair)
	}
}

func TestAHeredocThatDoesNotEndIsFoundAtItsStart(t *testing.T) {
	for _, end := range []string{"EOT;\n", "eot\n", "EOT # note\n", "EOT", ""} {
		require.ErrorContains(t, faultsOf("a = <<A\nA\nb = <<-EOT\ntext\n"+end), "f.hcl:3: this heredoc does not end: it needs a line that holds only EOT,", end)
	}
}

func TestABadHeredocMarkerIsNamed(t *testing.T) {
	for _, marker := range []string{"<<EOT ", "<<-EOT\t", "<< EOT", `<<"EOT"`, "<<'EOT'", "<<EOT # note"} {
		require.ErrorContains(t, faultsOf("a = 1\nb = "+marker+"\necho `date`\nEOT\n"), "f.hcl:2: a heredoc starts with <<EOT at the very end", marker)
	}
}
