package job

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/internal/jobspec"
)

// file returns the name of the file that one of the chosen task's streams goes to, or "" if usher keeps it.
func (c *taskChoice) file(job *nomad.Job, stream string) string {
	key := map[string]string{"stdout": jobspec.MetaStdout, "stderr": jobspec.MetaStderr}[stream]
	for _, task := range job.LookupTaskGroup(c.group).Tasks {
		if task.Name != c.task || task.Meta[key] == "" {
			continue
		}
		name, _ := jobspec.FileName(task.Meta[key], *job.ID, c.index)
		if dir, _ := task.Config["work_dir"].(string); !filepath.IsAbs(name) {
			return filepath.Join(dir, name)
		}
		return name
	}
	return ""
}

const (
	followPause = 200 * time.Millisecond
	// tailWindow is how much of a file's end is searched for its last lines.
	tailWindow = 4 << 20
)

// copyFile prints a stream that goes to a file, with the caller's own rights. With lines not below 0, it starts that many from the end,
// and otherwise at an offset. It returns the offset that it has reached, where the next try of a preempted task goes on.
func (l *taskLog) copyFile(w io.Writer, name string, offset int64, lines int, follow bool) (int64, error) {
	var file *os.File
	for {
		// The task's state is read first, so that the last copy gets all that it wrote.
		ended := !follow
		if follow {
			allocation, err := l.describe()
			if err != nil {
				return 0, err
			}
			ended = allocation.ClientTerminalStatus()
		}
		if file == nil {
			var err error
			if file, err = openTail(name, offset, lines); err == nil {
				defer file.Close()
			} else if ended {
				return 0, exit.Advise(fmt.Errorf("the task's %s goes to a file: %w", l.stream, err), "Read it on a machine that has the task's files.")
			}
		}
		if file != nil {
			if _, err := io.Copy(w, file); err != nil {
				return 0, err
			} else if ended {
				return file.Seek(0, io.SeekCurrent)
			}
		}
		time.Sleep(followPause)
	}
}

func openTail(name string, offset int64, lines int) (*os.File, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	if lines >= 0 {
		var end []byte
		start := max(0, info.Size()-tailWindow)
		end, err = io.ReadAll(io.NewSectionReader(file, start, tailWindow))
		offset = start + int64(len(end)-len(lastLines(end, lines)))
	}
	if err == nil {
		_, err = file.Seek(offset, io.SeekStart)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}
