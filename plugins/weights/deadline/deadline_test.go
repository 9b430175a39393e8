package deadline

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/plugins/weights"
)

func TestSpellingsOfOneTime(t *testing.T) {
	paris, err := time.LoadLocation("Europe/Paris")
	require.NoError(t, err)
	want := time.Date(2030, 1, 5, 23, 0, 0, 0, time.UTC)
	for _, text := range []string{
		"2030-01-05T23:00:00Z", "2030-01-05t23:00:00.000z", "2030-01-05 23:00 UTC", "2030-01-06T01:00:00+02:00",
		"2030-01-05 18:00:00 -0500", "2030-01-06 00:00:00+01", "2030/1/6 0:00", "2030-01-05", "1893884400",
	} {
		got, ok := parse(text, paris)
		require.True(t, ok, text)
		require.Equal(t, want, got.UTC(), text)
	}
}

func TestAmbiguousTimesAreRefusedByName(t *testing.T) {
	client, err := weights.Open(weights.Configurable(configure), `key = "due"`)
	require.NoError(t, err)
	for _, text := range []string{"05/01/2030", "20300105", "1893884400000", "2030-01-05 23:00 CST", "2030-02-30", "soon"} {
		answers, err := client.ScoreJobs(t.Context(), weights.Instant{}, []weights.Job{{Meta: map[string]string{"due": text}}})
		require.NoError(t, err)
		require.ErrorContains(t, answers[0].Err, `meta due = "`+text+`" is not a time`)
	}
}
