package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"github.com/usher/usher/internal/lib/durable"
)

// ledger holds, by name, the digest of each queue as this server's config
// file had it when it was last in force. It is this server's own, and lives in data_dir.
type ledger struct {
	path string
	// mu lets digest be called beside the one goroutine that records.
	mu      sync.Mutex
	Applied map[string]string
}

func openLedger(path string) (*ledger, error) {
	l := &ledger{path: path}
	data, err := os.ReadFile(path)
	if err == nil {
		if err := json.Unmarshal(data, l); err != nil {
			return nil, fmt.Errorf("cannot read %s, which says what this server last applied of its config: %w; it is safe to delete", path, err)
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot use data_dir: %w", err)
	}
	if l.Applied == nil {
		l.Applied = map[string]string{}
	}
	return l, nil
}

func (l *ledger) digest(queue string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.Applied[queue]
}

// record forgets the queue if digest is empty.
func (l *ledger) record(queue, digest string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.Applied[queue] == digest {
		return nil
	}
	if l.Applied[queue] = digest; digest == "" {
		delete(l.Applied, queue)
	}
	data, err := json.MarshalIndent(l, "", "  ")
	if err != nil {
		return err
	}
	return durable.Replace(l.path, append(data, '\n'))
}
