package appmaster

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/usher/usher/plugins/allocator"
)

// claimFileSpan is how long one file is written to. Files expire whole.
const claimFileSpan = 10 * time.Minute

// Home returns the folder under workDir that belongs to one queue of one cluster.
func Home(workDir, kind string, handover *allocator.Handover) string {
	name := sha256.Sum256([]byte(handover.GetClusterId() + "/" + handover.GetQueue()))
	return filepath.Join(workDir, fmt.Sprintf("usher-%s-%.8x", kind, name))
}

// claims is a copy on disk of the statuses reported lately. YARN knows nothing
// of allocations, so this is all that tells what has run once a restore has
// taken usher's own state back. Nothing else reads it.
//
// A file is named after its time and epoch, and holds statuses, each after its length.
type claims struct {
	dir       string
	suffix    string
	retention time.Duration

	file   *os.File
	opened time.Time
}

func newClaims(dir string, handover *allocator.Handover) *claims {
	return &claims{
		dir:       dir,
		suffix:    fmt.Sprintf(".epoch%d", handover.GetFence().GetEpoch()),
		retention: cmp.Or(handover.GetClaimRetention().AsDuration(), defaultRetention),
	}
}

// recall returns the last status of each allocation from before a restore.
func (c *claims) recall(now time.Time) (map[string]*allocator.Status, error) {
	names, err := c.expire(now)
	if err != nil {
		return nil, err
	}
	recalled := map[string]*allocator.Status{}
	for _, name := range names {
		if strings.HasSuffix(name, c.suffix) {
			continue
		}
		content, err := os.ReadFile(filepath.Join(c.dir, name))
		if err != nil {
			return nil, err
		}
		// The last record may have been cut short.
		for records := bufio.NewReader(bytes.NewReader(content)); ; {
			status := new(allocator.Status)
			if protodelim.UnmarshalFrom(records, status) != nil {
				break
			}
			recalled[status.AllocationId] = status
		}
	}
	return recalled, nil
}

// inherit copies the claims on what runs already, which may be in another server's folder. What was recalled is newer.
func (c *claims) inherit(now time.Time, live []*allocator.LiveAllocation, recalled map[string]*allocator.Status) error {
	var statuses []*allocator.Status
	for _, l := range live {
		if l.Status.GetDetails()[DetailContainer] != "" && recalled[l.Status.AllocationId] == nil {
			statuses = append(statuses, l.Status)
		}
	}
	return c.record(now, statuses)
}

// expire removes the files that are past their retention, and lists the rest, oldest first.
func (c *claims) expire(now time.Time) (names []string, err error) {
	entries, err := os.ReadDir(c.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if info, err := entry.Info(); err != nil || !strings.Contains(entry.Name(), ".epoch") {
			continue
		} else if now.Sub(info.ModTime()) > c.retention {
			_ = os.Remove(filepath.Join(c.dir, entry.Name())) // Another server may have been quicker.
		} else {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func (c *claims) record(now time.Time, statuses []*allocator.Status) error {
	if len(statuses) == 0 {
		return nil
	}
	if c.file == nil || now.Sub(c.opened) > min(claimFileSpan, c.retention) {
		if err := c.open(now); err != nil {
			return fmt.Errorf("cannot record claims, so check work_dir: %w", err)
		}
	}
	var records bytes.Buffer
	for _, status := range statuses {
		if _, err := protodelim.MarshalTo(&records, status); err != nil {
			return err
		}
	}
	_, err := c.file.Write(records.Bytes())
	return err
}

func (c *claims) open(now time.Time) (err error) {
	c.close()
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	if _, err := c.expire(now); err != nil {
		return err
	}
	c.opened = now
	c.file, err = os.OpenFile(filepath.Join(c.dir, fmt.Sprintf("%020d%s", now.UnixNano(), c.suffix)), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	return err
}

func (c *claims) close() {
	if c.file != nil {
		_ = c.file.Close()
		c.file = nil
	}
}
