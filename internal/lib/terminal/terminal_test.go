package terminal

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestText(t *testing.T) {
	for input, want := range map[string]string{
		`plain "quoted" \ é 日本 👩‍🔬`: `plain "quoted" \ é 日本 👩‍🔬`,
		"\x1b[2Jclear":              `\x1b[2Jclear`,
		"two\r\nlines\tand a tab":   `two\r\nlines\tand a tab`,
		"\u009b31m\x7f":             `\u009b31m\x7f`,
		"\u202eturned\u2028":        `\u202eturned\u2028`,
		"latin \xe9, not \ufffd":    "latin \\xe9, not \ufffd",
	} {
		assert.Equal(t, want, Text(input))
	}
	assert.Equal(t, "a\n\tb\\r", Lines("a\n\tb\r"))
}

func TestJSONKeepsTheValue(t *testing.T) {
	const value = "a\x1b\x7f\u009b\u202eé"
	encoded, err := json.Marshal(value)
	require.NoError(t, err)
	assert.Equal(t, `"a\u001b\u007f\u009b\u202eé"`, string(JSON(encoded)))

	var decoded string
	require.NoError(t, json.Unmarshal(JSON(encoded), &decoded))
	assert.Equal(t, value, decoded)
}

func TestPrintfEscapesArgumentsOnly(t *testing.T) {
	var out strings.Builder
	Printf(&out, "%s\n%q %5.1f %v %s\n", "a\nb", "c\nd", 2.25, errors.New("\a"), Red.Of("no colour"))
	assert.Equal(t, "a\\nb\n\"c\\nd\"   2.2 \\a no colour\n", out.String())
}

func TestTableAlignsWhatIsShown(t *testing.T) {
	table := NewTable("NAME", ">N", "NOTE")
	table.Row("日本語", 1, Green.Of("wide"))
	table.Row("a\x1bb", 100, "")
	var out strings.Builder
	require.NoError(t, table.Print(&out))
	assert.Equal(t, `NAME      N  NOTE
日本語    1  wide
a\x1bb  100  -
`, out.String())
}

func TestQuantities(t *testing.T) {
	for input, want := range map[string]string{
		"-1s": "0s", "40ms": "40ms", "9.99s": "9.9s", "59.9s": "59s", "185s": "3m05s", "127m": "2h07m", "76h": "3d04h",
	} {
		d, err := time.ParseDuration(input)
		require.NoError(t, err)
		assert.Equal(t, want, Duration(d))
	}
	assert.Equal(t, []string{"999", "-100", "-1,000", "1,234,567"}, []string{Number(999), Number(-100), Number(-1000), Number(1234567)})
	assert.Equal(t, []string{"0 jobs", "1 job"}, []string{Count(0, "job"), Count(1, "job")})
	assert.Empty(t, Time(time.Time{}))
}

func TestFilterJoinsCharactersSplitAcrossWrites(t *testing.T) {
	var out strings.Builder
	w := &filter{w: &out}
	for _, b := range []byte("日本\r\x1b[2J\u009b\xff\n") {
		_, err := w.Write([]byte{b})
		require.NoError(t, err)
	}
	assert.Equal(t, "日本\r\\x1b[2J\\u009b\\xff\n", out.String())
}
