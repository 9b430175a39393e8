package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// file is one file of a release, or of an archive or package in it.
type file struct {
	name       string
	content    []byte
	executable bool
}

func byName(a, b file) int { return strings.Compare(a.name, b.name) }

func (f file) mode() fs.FileMode {
	if f.executable {
		return 0o755
	}
	return 0o644
}

func writeFiles(dir string, files []file) error {
	for _, f := range files {
		path := filepath.Join(dir, f.name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		// The umask must not decide a mode.
		if err := errors.Join(os.WriteFile(path, f.content, f.mode()), os.Chmod(path, f.mode())); err != nil {
			return err
		}
	}
	return nil
}

// parts is what one platform's archive and package are made of.
type parts struct {
	binary
	program, unit, config []byte
	completions           completions
	// documents are the README, the notices, and any licence of usher's own.
	documents []file
}

func gather(b binary, completions completions) (parts, error) {
	var faults []error
	read := func(path string) []byte {
		content, err := os.ReadFile(path)
		faults = append(faults, err)
		return content
	}
	notices, err := b.notices()
	ours, unread := legalFiles(".")
	p := parts{
		binary: b, completions: completions, program: read(b.path),
		unit: read("examples/systemd/usher.service"), config: read("internal/release/usher.hcl"),
		documents: []file{{name: "README.md", content: read("README.md")}, {name: "THIRD-PARTY-NOTICES", content: notices}},
	}
	for _, name := range ours {
		p.documents = append(p.documents, file{name: name, content: read(name)})
	}
	return p, errors.Join(append(faults, err, unread)...)
}
