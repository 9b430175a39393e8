package httpapi

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"
)

func FuzzADispatchReadsAsWithTheStandardDecoder(f *testing.F) {
	fromNomad, err := json.Marshal(nomad.JobDispatchRequest{JobID: "a", Payload: []byte("text"), Meta: map[string]string{"k": "é"}, Priority: 7})
	require.NoError(f, err)
	const batch = `{"Jobs": [{"Meta": {"k": "v"}, "Payload": "YQ==", "IdempotencyToken": "t"}, {}, null]}`
	require.NoError(f, decodeQuickly(fromNomad, new(dispatchBody)), "what clients send takes the quick way")
	require.NoError(f, decodeQuickly([]byte(batch), new(batchBody)))
	for _, seed := range []string{
		string(fromNomad), batch, ``, `null`, `{} {}`, `{"Meta": {"k": null}, "Payload": "", "Namespace": "n"}`, `{"Meta": {"a": "1"}, "priority": 1}`,
		`{"Payload": "YQ\n=="}`, `{"Payload": [1]}`, `{"Priority": 1.0}`, `{"Meta": {"k": "1", "k": "2"}}`, `{"Mata": {}}`,
		`{"Jobs": null}`, `{"Jobs": []}`, `{"Jobs": [{}, {"meta": {}}]}`, `{"Jobs": [{}], "Jobs": [{}]}`, `{"Jobs": [{"Mata": {}}]}`, `{"Jobs": [{},`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		readsTheSame[dispatchBody](t, text)
		readsTheSame[batchBody](t, text)
	})
}

func readsTheSame[Body dispatchBody | batchBody](t *testing.T, text string) {
	sent := func() *request {
		return &request{Request: httptest.NewRequest(http.MethodPut, "/", strings.NewReader(text))}
	}
	want := new(Body)
	wantErr := sent().decode(want)
	got, err := readQuickly[Body](sent())
	require.Equal(t, wantErr, err)
	if err == nil {
		require.Equal(t, want, got)
	}
}
