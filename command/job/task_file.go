package job

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/command/internal/remote"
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

// copyFile prints a stream that goes to a file, with the caller's own rights. With lines not below 0, it starts that many from the end.
func (l *taskLog) copyFile(w io.Writer, name string, lines int, follow bool) error {
	var file *os.File
	for {
		// The task's state is read first, so that the last copy gets all that it wrote.
		ended := !follow
		if follow {
			allocation, err := remote.Persist(l.cmd, func() (*nomad.Allocation, error) {
				allocation, _, err := l.client.Nomad().Allocations().Info(l.allocation, remote.Reading(l.cmd.Context()))
				return allocation, err
			})
			if err != nil {
				return err
			}
			ended = allocation.ClientTerminalStatus()
		}
		if file == nil {
			var err error
			if file, err = openTail(name, lines); err == nil {
				defer file.Close()
			} else if ended {
				return exit.Advise(fmt.Errorf("the task's %s goes to a file: %w", l.stream, err), "Read it on a machine that has the task's files.")
			}
		}
		if file != nil {
			if _, err := io.Copy(w, file); err != nil || ended {
				return err
			}
		}
		time.Sleep(followPause)
	}
}

func openTail(name string, lines int) (*os.File, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	file, err := os.Open(name)
	if err != nil || lines < 0 {
		return file, err
	}
	start := max(0, info.Size()-tailWindow)
	end, err := io.ReadAll(io.NewSectionReader(file, start, tailWindow))
	if err == nil {
		_, err = file.Seek(start+int64(len(end)-len(lastLines(end, lines))), io.SeekStart)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}
