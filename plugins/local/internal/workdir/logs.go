package workdir

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/usher/usher/plugins/allocator"
)

const logsFolder = ".logs"

// Log is one stream of a task's output. Each of its files is named after the
// offset of its first byte, so offsets hold while old files go.
type Log struct {
	alloc     string // The allocation's folder, which no access may leave.
	prefix    string
	followers string
}

// Log names a task's standard output or error.
func (d Dir) Log(id, task string, stderr bool) Log {
	stream := ".stdout."
	if stderr {
		stream = ".stderr."
	}
	return Log{alloc: d.Alloc(id), prefix: FileName(task) + stream, followers: d.followers()}
}

func (l Log) file(start int64) string {
	return path.Join(logsFolder, l.prefix+strconv.FormatInt(start, 10))
}

const (
	// maxBacklog is how much is kept for followers beyond a log's own limit.
	// After that the task waits for them, as it would for a pipe.
	maxBacklog = 1 << 30
	// followerLead is how long a follower has to arrive before anything is dropped.
	followerLead = 2 * time.Second
)

// LogWriter rotates a log. A task that prints nothing gets no file.
type LogWriter struct {
	log       Log
	maxFiles  int
	fileBytes int64
	backlog   int64
	// expecting is until when a follower may be on its way.
	expecting time.Time
	hurried   atomic.Bool

	file   *os.File
	starts []int64 // Of the files that are kept.
	end    int64
}

// Writer keeps the last maxFiles files of the log, of fileBytes each.
func (l Log) Writer(maxFiles int, fileBytes int64) *LogWriter {
	return &LogWriter{log: l, maxFiles: maxFiles, fileBytes: fileBytes, backlog: maxBacklog, expecting: time.Now().Add(followerLead)}
}

func (w *LogWriter) Write(data []byte) (int, error) {
	written := 0
	for written < len(data) {
		if w.room() == 0 {
			if err := w.rotate(); err != nil {
				return written, err
			}
		}
		n, err := w.file.Write(data[written:][:min(int64(len(data)-written), w.room())])
		written += n
		w.end += int64(n)
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

func (w *LogWriter) room() int64 {
	if w.file == nil {
		return 0
	}
	return w.starts[len(w.starts)-1] + w.fileBytes - w.end
}

func (w *LogWriter) rotate() error {
	if err := w.closeFile(); err != nil {
		return err
	}
	if err := os.Mkdir(w.log.alloc, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	root, err := os.OpenRoot(w.log.alloc)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.Mkdir(logsFolder, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if w.file, err = root.OpenFile(w.log.file(w.end), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
		return err
	}
	w.starts = append(w.starts, w.end)
	for w.trim() && !w.hurried.Load() {
		time.Sleep(20 * time.Millisecond)
	}
	return nil
}

// trim drops the files beyond the limit that no follower needs. It reports
// whether the task must wait before it prints more.
func (w *LogWriter) trim() (wait bool) {
	if len(w.starts) <= w.maxFiles {
		return false
	}
	needed, awaited := w.log.bookmarks()
	if needed == unfollowed && time.Now().Before(w.expecting) {
		return true
	}
	w.expecting = time.Time{}
	for ; len(w.starts) > w.maxFiles; w.starts = w.starts[1:] {
		full := w.starts[len(w.starts)-w.maxFiles]-w.starts[0] > w.backlog
		if next := w.starts[1]; next > awaited || next > needed && !full {
			return full
		}
		if root, err := os.OpenRoot(w.log.alloc); err == nil {
			_ = root.Remove(w.log.file(w.starts[0]))
			root.Close()
		}
	}
	return false
}

// Hurry ends all waiting for followers, once the task has ended. It may be called during a Write.
func (w *LogWriter) Hurry() { w.hurried.Store(true) }

// Close ends the log. What is kept only for followers goes once they have read it.
func (w *LogWriter) Close() error {
	if w.trim(); len(w.starts) > w.maxFiles {
		go func() {
			for ; len(w.starts) > w.maxFiles; w.trim() {
				time.Sleep(100 * time.Millisecond)
			}
		}()
	}
	return w.closeFile()
}

func (w *LogWriter) closeFile() error {
	file := w.file
	if w.file = nil; file == nil {
		return nil
	}
	return file.Close()
}

// End returns the offset of the log's end.
func (l Log) End() (end int64, err error) {
	err = l.withFiles(func(root *os.Root, starts []int64) error {
		last := starts[len(starts)-1]
		info, err := root.Lstat(l.file(last))
		if err == nil {
			end = last + info.Size()
		}
		return err
	})
	return end, err
}

// CopyTo copies what the log holds from an offset on, telling out of what has
// been rotated away.
func (l Log) CopyTo(out io.Writer, offset int64) error {
	return l.withFiles(func(root *os.Root, starts []int64) error {
		for i, start := range starts {
			if i+1 < len(starts) && starts[i+1] <= offset {
				continue
			}
			if start > offset {
				if err := allocator.LogAt(out, start); err != nil {
					return err
				}
				offset = start
			}
			copied, err := copyFile(out, root, l.file(start), offset-start)
			offset += copied
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		return nil
	})
}

func copyFile(out io.Writer, root *os.Root, name string, skip int64) (int64, error) {
	// A task that runs as the server's user could have put a pipe there.
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return 0, err
	} else if !info.Mode().IsRegular() {
		return 0, fmt.Errorf("%s is not a log file", name)
	}
	return io.Copy(out, io.NewSectionReader(file, skip, max(info.Size()-skip, 0)))
}

// withFiles calls use with the sorted offsets of the log's files, if it has any.
func (l Log) withFiles(use func(root *os.Root, starts []int64) error) error {
	root, err := os.OpenRoot(l.alloc)
	if err != nil {
		return ignoreMissing(err)
	}
	defer root.Close()
	entries, err := fs.ReadDir(root.FS(), logsFolder)
	if err != nil {
		return ignoreMissing(err)
	}
	var starts []int64
	for _, entry := range entries {
		suffix, ours := strings.CutPrefix(entry.Name(), l.prefix)
		if start, err := strconv.ParseInt(suffix, 10, 64); ours && err == nil && start >= 0 {
			starts = append(starts, start)
		}
	}
	if len(starts) == 0 || !l.stillIn(root) {
		return nil
	}
	slices.Sort(starts)
	return ignoreMissing(use(root, starts))
}

// stillIn reports whether an open folder is still the allocation's. One that
// ends with no log passes to another allocation, whose logs are not this reader's.
func (l Log) stillIn(root *os.Root) bool {
	opened, err := root.Stat(".")
	if err != nil {
		return false
	}
	current, err := os.Stat(l.alloc)
	return err == nil && os.SameFile(opened, current)
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
