package audit

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/agent/config"
)

func TestRotationKeepsTheLatestLinesWhole(t *testing.T) {
	settings := config.Audit{Path: filepath.Join(t.TempDir(), "audit.log"), RotateBytes: 2048, RotateMaxFiles: 2}
	for restart := range 2 {
		log, err := Open(settings, hclog.NewNullLogger())
		require.NoError(t, err)
		for i := range 50 {
			log.Write(Entry{Action: strconv.Itoa(50*restart + i), Job: strings.Repeat("é", 100_000*(i%2))})
		}
		require.NoError(t, log.Close())
	}
	var numbers []int
	for _, suffix := range []string{".2", ".1", ""} {
		text, err := os.ReadFile(settings.Path + suffix)
		require.NoError(t, err)
		require.LessOrEqual(t, len(text), settings.RotateBytes)
		for line := range bytes.Lines(text) {
			var entry struct {
				Action int `json:"action,string"`
			}
			require.NoError(t, json.Unmarshal(line, &entry))
			numbers = append(numbers, entry.Action)
		}
	}
	for i, number := range numbers {
		require.Equal(t, 100-len(numbers)+i, number)
	}
	require.NoFileExists(t, settings.Path+".3")
}

func TestALogThatCannotBeWrittenSaysSoOnceAndRecovers(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "logs")
	settings := config.Audit{Path: filepath.Join(dir, "audit.log"), RotateBytes: 1, RotateMaxFiles: 1}
	var said strings.Builder
	logger := hclog.New(&hclog.LoggerOptions{Output: &said})
	_, err := Open(settings, logger)
	require.ErrorContains(t, err, "change path in the audit block")

	require.NoError(t, os.Mkdir(dir, 0o700))
	log, err := Open(settings, logger)
	require.NoError(t, err)
	log.Write(Entry{})
	require.NoError(t, os.RemoveAll(dir))
	log.Write(Entry{})
	log.Write(Entry{})
	require.Equal(t, 1, strings.Count(said.String(), "entries are being lost"))
	require.NoError(t, os.Mkdir(dir, 0o700))
	log.Write(Entry{})
	require.FileExists(t, settings.Path)
	require.NoError(t, log.Close())
}
