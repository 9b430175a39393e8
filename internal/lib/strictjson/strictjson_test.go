package strictjson

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

type sample struct {
	Name    string
	Count   *int
	Timeout time.Duration
	Payload []byte
	Meta    map[string]string
	Config  map[string]any
	Parts   []*sample
}

func TestAnErrorNamesTheLineTheFieldAndTheCure(t *testing.T) {
	for text, want := range map[string]string{
		"{\"Parts\": [{},\n{\"Cout\": 1}]}":    `line 2: unknown field "Cout" in Parts[1]; did you mean "Count"?`,
		"{\"Gone\":\nnull,\n\"Cout\": 1}":      `line 3: unknown field "Cout"; did you mean "Count"?`,
		`{"Gone": {"Inner": null}}`:            `line 1: unknown field "Gone"`,
		"{\"Gone\": 0,\n\"Count\": false}":     `line 2: Count must be a whole number, not false`,
		"{\n\"Count\":\n1.5}":                  `line 3: Count must be a whole number, not 1.5`,
		`{"Timeout": "5s"}`:                    `line 1: Timeout must be a number of nanoseconds, not "5s"`,
		`{"Payload": "!"}`:                     `line 1: Payload must be a string of base64, not "!"`,
		`{"Meta": {"team": [1, 2]}, "Name": 1`: `line 1: Meta.team must be a string, not [1, 2]`,
		`[]`:                                   `line 1: the JSON must be an object, not []`,
		"{\"Name\": \"a\",\n}":                 `remove any comma after the last item`,
		`{"Parts": [{},]}`:                     `remove any comma after the last item`,
		"{\n// mine\n}":                        `JSON has no comments`,
		`{"Config": {"n": NaN}}`:               `JSON has no NaN`,
		`{"Name": `:                            `line 1: invalid JSON: it ends too soon`,
		``:                                     `line 1: invalid JSON: it ends too soon`,
		"{}\n{}":                               `line 2: invalid JSON`,
	} {
		require.ErrorContains(t, UnmarshalForeign([]byte(text), new(sample)), want, text)
	}
	require.ErrorContains(t, Unmarshal([]byte(`{"Gone": null}`), new(sample)), `unknown field "Gone"`)
	require.EqualError(t, CheckFile([]byte("{\"a\": 1,\n\"a\": 2}")), `line 2: "a" is given twice: remove one`)
	require.ErrorContains(t, CheckFile([]byte(strings.Repeat("[", 100_000))), "depth")
}

func TestEmptyForeignFieldsPassAndEmptyKnownOnesCount(t *testing.T) {
	var got sample
	text := `{ "A": "" , "B": [], "Count": 0, "C": {}, "Meta": {"k": ""}, "Parts": [{"D": false}, {"Name": "\"E\": 0", "F": null}], "G": 0 }`
	require.NoError(t, UnmarshalForeign([]byte(text), &got))
	require.Equal(t, sample{Count: new(0), Meta: map[string]string{"k": ""}, Parts: []*sample{{}, {Name: `"E": 0`}}}, got)
}

func FuzzTextReadsAsWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		`null`, `{"name": "\ud800", "Meta": {"k": null}, "Payload": ""}`, `{"Payload": "YQ\n=="}`, `{"Payload": [1]}`, `{"Count": 1.0}`,
		`{"Meta": {"k": "1", "k": "2"}}`, `{"Mata": {}, "Gone": 0}`, `{"Parts": [{}, null], "Parts": [{"Name": "a"}]}`, `{"Na_me": "a"}`,
		`{"Config": {"n": 9007199254740993, "deep": [{"x": 1.50}, null, true, []]}}`, `{"Timeout": 5}`, `{"Parts": [{},`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var want, got sample
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		decoder.DisallowUnknownFields()
		valid := json.Valid(text)
		err := UnmarshalForeign(text, &got)
		if valid && decoder.Decode(&want) == nil {
			require.NoError(t, err)
			require.Equal(t, want, got)
		} else {
			require.Error(t, Unmarshal(text, new(sample)))
		}
		if valid {
			require.True(t, json.Valid(blankEmptyMembers(text)))
		}
	})
}
