// Package signouts remembers when each token was last signed out of the dashboard.
// A browser keeps a token apart for each server's address, so only the servers can tell the rest.
package signouts

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// Book is one server's copy. It is safe for concurrent use.
type Book struct {
	path string

	mu   sync.Mutex
	last map[string]time.Time
}

// Open reads the book in a data directory. If it cannot, it returns an empty one as well as the error.
func Open(dataDir string) (*Book, error) {
	b := &Book{path: filepath.Join(dataDir, "sign-outs.json")}
	content, err := os.ReadFile(b.path)
	if errors.Is(err, fs.ErrNotExist) {
		return b, nil
	} else if err == nil {
		err = json.Unmarshal(content, &b.last)
	}
	if err != nil {
		return b, fmt.Errorf("cannot read %s: %w", b.path, err)
	}
	return b, nil
}

// Last returns the zero time for a token that was never signed out.
func (b *Book) Last(token string) time.Time {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.last[token]
}

// Note records a sign-out unless a later one is known, and forgets the tokens that no longer exist.
func (b *Book) Note(token string, at time.Time, existing iter.Seq[string]) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !at.After(b.last[token]) {
		return nil
	}
	kept := map[string]time.Time{}
	for id := range existing {
		if last, ok := b.last[id]; ok {
			kept[id] = last
		}
	}
	kept[token], b.last = at, kept
	content, err := json.Marshal(kept)
	if err != nil {
		return err
	}
	if err := os.WriteFile(b.path+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(b.path+".new", b.path)
}
