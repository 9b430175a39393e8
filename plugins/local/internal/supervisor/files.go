package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/usher/usher/plugins/local/internal/workdir"
)

// layout lists the folders that Nomad gives an allocation, parents first.
func layout(tasks []string) []string {
	folders := []string{sharedFolder, sharedFolder + "/data", sharedFolder + "/tmp"}
	for _, task := range tasks {
		own := taskFolder(task)
		folders = append(folders, own, own+"/local", own+"/secrets", own+"/tmp")
	}
	return folders
}

func taskNames(tasks []*task) []string {
	names := make([]string, len(tasks))
	for i, task := range tasks {
		names[i] = task.name
	}
	return names
}

// prepare makes an allocation's folder with every task's files. It does so
// before any task runs or the tasks' user may enter, so no link can be in the way.
func prepare(folder string, tasks []*task, user *syscall.Credential) error {
	err := os.Mkdir(folder, 0o700)
	if errors.Is(err, fs.ErrExist) {
		// Files outlive claims, and a restore from long ago can repeat an ID.
		if err = os.RemoveAll(folder); err == nil {
			err = os.Mkdir(folder, 0o700)
		}
	}
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range layout(taskNames(tasks)) {
		if err := os.Mkdir(filepath.Join(folder, name), 0o700); err != nil {
			return err
		}
	}
	for _, task := range tasks {
		for _, file := range task.files {
			if err := writeFile(root, file); err != nil {
				return fmt.Errorf("task %q: cannot write %q: %w", task.name, file.name, errors.Unwrap(err))
			}
		}
	}
	if user == nil {
		return nil
	}
	err = fs.WalkDir(root.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		return root.Lchown(name, int(user.Uid), int(user.Gid))
	})
	if err != nil {
		return err
	}
	return os.Chmod(folder, workdir.Passable)
}

func writeFile(root *os.Root, file file) error {
	if err := root.MkdirAll(filepath.Dir(file.name), 0o700); err != nil {
		return err
	}
	if err := root.WriteFile(file.name, file.content, 0o600); err != nil {
		return err
	}
	return root.Chmod(file.name, file.mode)
}

// tidy removes an ended allocation's secrets and the folders that its tasks
// left empty, so that most tasks leave only a tombstone. The rest expires,
// counting from now.
func tidy(folder string, tasks []string) {
	for _, name := range slices.Backward(layout(tasks)) {
		parent, base := filepath.Split(name)
		if err := removeEmpty(filepath.Join(folder, parent), base); err != nil && base == "secrets" && parent != "" {
			removeWithin(folder, name)
		}
	}
	if unix.Rmdir(folder) != nil {
		now := time.Now()
		_ = os.Chtimes(folder, now, now)
	}
}

// removeEmpty does not follow parent if a task has replaced it with a link.
func removeEmpty(parent, name string) error {
	fd, err := unix.Open(parent, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return unix.Unlinkat(fd, name, unix.AT_REMOVEDIR)
}

func removeWithin(folder, name string) {
	if root, err := os.OpenRoot(folder); err == nil {
		_ = root.RemoveAll(name)
		root.Close()
	}
}
