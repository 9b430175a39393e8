package workdir

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"syscall"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/local/internal/proc"
)

// The folders that hold claims.
const (
	running = "running"
	ended   = "ended"
)

// Record is what a claim says of its allocation.
type Record struct {
	// Status is empty if nothing was recorded after the claim was made.
	Status *allocator.Status
	// Processes are the tasks' first processes.
	Processes []proc.ID
}

// line is a Record on disk. A claim gains a line for each change, and the last
// whole one counts.
type line struct {
	Status    json.RawMessage `json:"status"`
	Processes []proc.ID       `json:"processes,omitempty"`
}

// Claim is the sole right to start an allocation.
//
// Claims are not synced, which would cost more than a short task does. They are
// lost only if the machine goes down, and after that no allocation that was
// placed before is started.
type Claim struct {
	dir  Dir
	name string
	file *os.File
}

// Claim claims an ID. The error is fs.ErrExist if it has been claimed before.
func (d Dir) Claim(id string) (*Claim, error) {
	name := FileName(id)
	if _, err := os.Lstat(d.join(ended, name)); err == nil {
		return nil, fs.ErrExist
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return d.openClaim(name, os.O_CREATE|os.O_EXCL)
}

func (d Dir) openClaim(name string, flags int) (*Claim, error) {
	// O_NONBLOCK means nothing to a file, but spares Go four calls to set and clear it.
	file, err := os.OpenFile(d.join(running, name), flags|os.O_WRONLY|os.O_APPEND|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return nil, err
	}
	return &Claim{dir: d, name: name, file: file}, nil
}

// Name is the allocation's ID, as a file name.
func (c *Claim) Name() string { return c.name }

// Save records a change.
func (c *Claim) Save(record Record) error {
	status, err := protojson.Marshal(record.Status)
	if err != nil {
		return err
	}
	text, err := json.Marshal(line{Status: status, Processes: record.Processes})
	if err != nil {
		return err
	}
	// The leading newline closes a line that a full disk cut short.
	_, err = c.file.Write(append([]byte{'\n'}, text...))
	return err
}

// End records the outcome, and leaves the claim as a tombstone.
func (c *Claim) End(status *allocator.Status) error {
	if err := errors.Join(c.Save(Record{Status: status}), c.file.Close()); err != nil {
		return err
	}
	return syscall.Rename(c.dir.join(running, c.name), c.dir.join(ended, c.name))
}

// ReadClaim returns fs.ErrNotExist if the ID has no claim.
func (d Dir) ReadClaim(id string) (Record, error) {
	// In this order, a claim that moves meanwhile is not missed.
	record, err := readRecord(d.join(running, FileName(id)))
	if errors.Is(err, fs.ErrNotExist) {
		return readRecord(d.join(ended, FileName(id)))
	}
	return record, err
}

func readRecord(path string) (Record, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return Record{}, err
	}
	return parseRecord(content), nil
}

func parseRecord(content []byte) Record {
	for len(content) > 0 {
		start := bytes.LastIndexByte(content, '\n')
		var last line
		status := new(allocator.Status)
		if json.Unmarshal(content[start+1:], &last) == nil &&
			(protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(last.Status, status) == nil {
			return Record{Status: status, Processes: last.Processes}
		}
		content = content[:max(start, 0)]
	}
	return Record{Status: new(allocator.Status)}
}

// Abandoned returns the claims that an earlier supervisor did not end.
func (d Dir) Abandoned() (map[*Claim]Record, error) {
	entries, err := os.ReadDir(d.join(running))
	if err != nil {
		return nil, err
	}
	claims := map[*Claim]Record{}
	for _, entry := range entries {
		claim, err := d.openClaim(entry.Name(), 0)
		if err != nil {
			return nil, err
		}
		if claims[claim], err = readRecord(claim.file.Name()); err != nil {
			return nil, err
		}
	}
	return claims, nil
}
