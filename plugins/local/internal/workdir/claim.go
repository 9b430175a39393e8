package workdir

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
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
	// Devices are those that its processes may hold.
	Devices []*allocator.DeviceGrant
}

// line is a Record on disk, where it follows its claim's name and a space. A
// claim gains a line for each change, and the last whole one counts.
type line[Status storedStatus | json.RawMessage] struct {
	Status    Status                   `json:"status"`
	Processes []proc.ID                `json:"processes,omitempty"`
	Devices   []*allocator.DeviceGrant `json:"devices,omitempty"`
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

func (d Dir) openClaim(name string) (*Claim, error) {
	// O_NONBLOCK means nothing to a file, but spares Go four calls to set and clear it.
	file, err := os.OpenFile(d.join(running, name), os.O_WRONLY|os.O_APPEND|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	return &Claim{dir: d, name: name, file: file}, nil
}

// Name is the allocation's ID, as a file name.
func (c *Claim) Name() string { return c.name }

// Save records a change.
func (c *Claim) Save(record Record) error {
	text, err := json.Marshal(line[storedStatus]{Status: store(record.Status), Processes: record.Processes, Devices: record.Devices})
	if err != nil {
		return err
	}
	// The newline at the end keeps the line whole, whatever becomes of another claim's next write.
	_, err = c.file.Write(slices.Concat(lineStart(c.name), text, []byte{'\n'}))
	return err
}

// lineStart begins with the newline, which closes a line that a full disk cut short.
func lineStart(name string) []byte { return []byte("\n" + name + " ") }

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
	return parseRecord(content, filepath.Base(path)), nil
}

func parseRecord(content []byte, name string) Record {
	head := lineStart(name)
	for start := bytes.LastIndex(content, head); start >= 0; start = bytes.LastIndex(content[:start], head) {
		text, _, _ := bytes.Cut(content[start+len(head):], []byte{'\n'})
		var last line[json.RawMessage]
		status := new(allocator.Status)
		if json.Unmarshal(text, &last) == nil &&
			(protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(last.Status, status) == nil {
			return Record{Status: status, Processes: last.Processes, Devices: last.Devices}
		}
	}
	return Record{Status: new(allocator.Status)}
}

// Abandoned returns the claims that an earlier supervisor did not end: all that are open, but for those held.
func (d Dir) Abandoned(held func(name string) bool) (map[*Claim]Record, error) {
	entries, err := os.ReadDir(d.join(running))
	if err != nil {
		return nil, err
	}
	claims := map[*Claim]Record{}
	for _, entry := range entries {
		if entry.Name() == bar || held(entry.Name()) {
			continue
		}
		claim, err := d.openClaim(entry.Name())
		if err != nil {
			return nil, err
		}
		if claims[claim], err = readRecord(claim.file.Name()); err != nil {
			return nil, err
		}
	}
	return claims, nil
}

// bar is a folder among the open claims. A supervisor of the first generation starts by killing the
// tasks of all those, whoever holds them, but gives up beforehand if it cannot open one.
const bar = "in-use.by-a-newer-usher"

// BarOldSupervisors keeps any more of the first generation from starting.
func (d Dir) BarOldSupervisors() error { return os.MkdirAll(d.join(running, bar), 0o700) }

// AdmitOldSupervisors undoes that.
func (d Dir) AdmitOldSupervisors() error { return ignoreMissing(os.Remove(d.join(running, bar))) }
