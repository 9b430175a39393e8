package compat

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/state"
)

// facts are what a fixture's writer saw in it.
type facts struct {
	// Secret is an admin token's.
	Secret string
	// Rows are the state's, by kind and name.
	Rows map[string]any
	// Answers are the HTTP API's, by path. They show that what the state holds encoded, and the logs, can be read.
	Answers map[string]any
}

// rowsOf goes by a snapshot's frames, so that it misses no table.
func rowsOf(t *testing.T, view *state.View) map[string]any {
	var saved bytes.Buffer
	require.NoError(t, view.Save(&saved))
	_, frames, _ := bytes.Cut(saved.Bytes(), []byte("\n"))
	rows := map[string]any{}
	for len(frames) > 0 {
		frame, end := new(state.Frame), 4+binary.BigEndian.Uint32(frames)
		require.NoError(t, proto.Unmarshal(frames[4:end], frame))
		frames = frames[end:]

		kind := frame.ProtoReflect().WhichOneof(rowKinds)
		var row proto.Message
		switch item := frame.Item.(type) {
		case *state.Frame_Checksum:
			continue
		case *state.Frame_Job:
			row = view.Job(item.Job.Namespace, item.Job.Id) // The frame may leave the spec to another.
		case *state.Frame_Record:
			row = new(state.Record)
			require.NoError(t, proto.Unmarshal(item.Record, row))
		case *state.Frame_Receipt:
			row = withoutWording(item.Receipt)
		default:
			row = frame.ProtoReflect().Get(kind).Message().Interface()
		}
		encoded, err := protojson.MarshalOptions{UseProtoNames: true, EmitUnpopulated: true}.Marshal(row)
		require.NoError(t, err)
		fields := decode(encoded).(map[string]any)
		name := fmt.Sprint(kind.Name(), nameOf(fields))
		require.Nil(t, rows[name], "nameOf cannot tell two rows apart: %s", name)
		rows[name] = fields
	}
	return rows
}

// withoutWording keeps of a refusal only its kind. Replaying the log words it anew, and wording is no promise.
func withoutWording(receipt *state.Receipt) *state.Receipt {
	receipt.Message = ""
	for _, remark := range receipt.Result.GetBatch().GetRemarks() {
		remark.Message = ""
	}
	return receipt
}

var rowKinds = new(state.Frame).ProtoReflect().Descriptor().Oneofs().ByName("item")

func nameOf(row map[string]any) (name string) {
	if config, ok := row["config"].(map[string]any); ok {
		return nameOf(config)
	}
	if _, isRunTimes := row["kinds"]; isRunTimes {
		return fmt.Sprint(" ", row["queue"], " ", row["tenant"], " ", row["owner"])
	}
	if day, isLedgerPage := row["first_day"]; isLedgerPage {
		name = fmt.Sprint(" ", day, " ", row["tenant"], " ", row["owner"])
	} else if part, isTenant := row["part"]; isTenant && part != "OWN" {
		name = fmt.Sprint(" ", part, " ", row["owner"])
	}
	for _, field := range []string{"namespace", "queue", "job_id", "id", "request_id", "name"} {
		if value, ok := row[field]; ok {
			name += fmt.Sprint(" ", value)
		}
	}
	return name
}

// decode returns JSON as maps and lists with exact numbers, and any other text as it is.
func decode(data []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if !json.Valid(data) || decoder.Decode(&value) != nil {
		return string(data)
	}
	return value
}

// differences is empty if what was found is what was recorded, but for fields that have been added or filled in.
func differences(recorded, found any) string { return cmp.Diff(recorded, trim(found, recorded)) }

func trim(found, recorded any) any {
	switch recorded := recorded.(type) {
	case nil:
		return nil
	case map[string]any:
		if fields, ok := found.(map[string]any); ok {
			trimmed := map[string]any{}
			for name, value := range fields {
				if old, known := recorded[name]; known {
					trimmed[name] = trim(value, old)
				}
			}
			return trimmed
		}
	case []any:
		if items, ok := found.([]any); ok && len(items) == len(recorded) {
			trimmed := make([]any, len(items))
			for i := range items {
				trimmed[i] = trim(items[i], recorded[i])
			}
			return trimmed
		}
	}
	return found
}

func TestFactsTolerateOnlyAdditions(t *testing.T) {
	recorded := decode([]byte(`{"a": [{"b": 9007199254740993, "c": false}], "d": null}`))
	for found, same := range map[string]bool{
		`{"a": [{"b": 9007199254740993, "c": false, "new": 1}], "d": 1, "new": 1}`: true,
		`{"a": [{"b": 9007199254740992, "c": false}], "d": null}`:                  false,
		`{"a": [{"b": 9007199254740993}], "d": null}`:                              false,
		`{"a": [{"b": 9007199254740993, "c": false}]}`:                             false,
		`{"a": [{"b": 9007199254740993, "c": false}, {}], "d": null}`:              false,
		`{"a": [], "d": null}`: false,
	} {
		assert.Equal(t, same, differences(recorded, decode([]byte(found))) == "", found)
	}
}

// client calls a server's HTTP API, and fails the test on any refusal.
type client struct {
	t           *testing.T
	url, secret string
}

func (c client) get(path string) any { return c.call(http.MethodGet, path, "") }

func (c client) put(path, body string) any { return c.call(http.MethodPut, path, body) }

func (c client) call(method, path, body string) any {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(body))
	require.NoError(c.t, err)
	request.Header.Set("X-Nomad-Token", c.secret)
	response, err := http.DefaultClient.Do(request)
	require.NoError(c.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	require.Equal(c.t, http.StatusOK, response.StatusCode, "%s %s: %s", method, path, answer)
	return decode(answer)
}
