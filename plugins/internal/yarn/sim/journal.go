package sim

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

const (
	filePrefix = "cluster."
	// A file is replaced once its calls outweigh its snapshot by this much.
	journalSlack = 1 << 20
)

var errTakenOver = errors.New("another server has taken over the simulated cluster")

// Journal keeps a cluster in a folder, so that it outlives the process. It is
// not safe for concurrent use, but several processes may share the folder.
//
// A file holds a snapshot and then the calls since, one to a line. A process
// takes over by creating the file with the next number, and only then reads the
// last. The one before looks for that file after each write. So whatever call it
// goes on to answer, the newcomer has read; and since nobody holds a lock, a
// frozen process is in nobody's way.
type Journal struct {
	dir    string
	config Config

	cluster *Cluster
	file    *os.File
	number  int
	room    int
}

// entry is a call as it is stored.
type entry struct {
	At      time.Time
	Request *anypb.Any
	Token   *protocol.Token `json:",omitempty"`
	Node    string          `json:",omitempty"`
}

// NewJournal touches nothing until its first call. If the folder holds a cluster
// with other hardware, a new one replaces it.
func NewJournal(dir string, config Config) *Journal {
	return &Journal{dir: dir, config: config}
}

// Handle answers a call. After an error of the journal's own, the call may or
// may not have taken effect, as with a lost reply.
func (j *Journal) Handle(now time.Time, call protocol.Call) (proto.Message, error) {
	now = now.UTC()
	err := j.open(now)
	if err == nil {
		err = j.record(now, call)
	}
	if err != nil {
		j.Close()
		return nil, fmt.Errorf("the simulated cluster in %s: %w", j.dir, err)
	}
	return j.cluster.Handle(now, call)
}

// Close lets go of the cluster, which stays in its folder.
func (j *Journal) Close() {
	if j.file != nil {
		_ = j.file.Close()
	}
	j.file, j.cluster = nil, nil
}

func (j *Journal) path(number int) string {
	return filepath.Join(j.dir, filePrefix+strconv.Itoa(number))
}

func (j *Journal) record(now time.Time, call protocol.Call) error {
	request, err := anypb.New(call.Request)
	if err != nil {
		return err
	}
	if err := j.write(entry{At: now, Request: request, Token: call.Token, Node: call.Node}); err != nil {
		return err
	}
	// The next file is removed only after this one, so they are looked at in this order.
	if exists(j.path(j.number+1)) || !exists(j.path(j.number)) {
		return errTakenOver
	}
	return nil
}

func (j *Journal) write(line any) error {
	encoded, err := json.Marshal(line)
	if err != nil {
		return err
	}
	j.room -= len(encoded)
	_, err = j.file.Write(append(encoded, '\n'))
	return err
}

// open takes the cluster over, from another process or from a file that is full.
func (j *Journal) open(now time.Time) error {
	if j.file != nil && j.room > 0 {
		return nil
	}
	cluster, last := j.cluster, j.number
	j.Close()
	if err := os.MkdirAll(j.dir, 0o700); err != nil {
		return err
	}
	older, err := j.numbers()
	if err != nil {
		return err
	}
	j.number = slices.Max(append(older, 0)) + 1
	if j.file, err = os.OpenFile(j.path(j.number), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); err != nil {
		return err
	}

	if cluster == nil || j.number != last+1 {
		if cluster, err = j.load(older); err != nil {
			return err
		}
	}
	// Had this process slept since it listed the files, its number might be an old one.
	if present, err := j.numbers(); err != nil || slices.Max(append(present, 0)) != j.number {
		return errors.Join(errTakenOver, err)
	}
	if cluster == nil || cluster.Config.Hardware != j.config.Hardware {
		cluster = New(now, j.config)
	} else if cluster.Config.Faults != j.config.Faults {
		cluster.Advance(now)
		cluster.SetFaults(j.config.Faults)
	}

	j.cluster, j.room = cluster, 0
	if err := j.write(cluster); err != nil {
		return err
	}
	j.room = journalSlack - j.room
	for _, number := range older {
		if err := os.Remove(j.path(number)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// load reads the last file with a whole snapshot. It returns nil if none has one.
func (j *Journal) load(numbers []int) (*Cluster, error) {
	for _, number := range slices.Backward(numbers) {
		content, err := os.ReadFile(j.path(number))
		if err != nil {
			return nil, err
		}
		lines := json.NewDecoder(bytes.NewReader(content))
		cluster := new(Cluster)
		if lines.Decode(cluster) != nil {
			continue
		}
		for {
			var e entry
			if lines.Decode(&e) != nil {
				return cluster, nil // The end, or a line that was cut short and so never answered.
			}
			request, err := e.Request.UnmarshalNew()
			if err != nil {
				return nil, fmt.Errorf("%s is damaged; remove it to start afresh: %w", j.path(number), err)
			}
			_, _ = cluster.Handle(e.At, protocol.Call{Request: request, Token: e.Token, Node: e.Node})
		}
	}
	return nil, nil
}

// numbers lists the files, in rising order.
func (j *Journal) numbers() (numbers []int, err error) {
	entries, err := os.ReadDir(j.dir)
	for _, entry := range entries {
		if digits, ok := strings.CutPrefix(entry.Name(), filePrefix); ok {
			if number, err := strconv.Atoi(digits); err == nil {
				numbers = append(numbers, number)
			}
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
