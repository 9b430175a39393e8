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
)

// layout is an allocation's folder.
func layout(tasks []string) tree {
	trees := tree{sharedFolder: sharedTree}
	for _, task := range tasks {
		trees[taskFolder(task)] = taskTree
	}
	return trees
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
func (s site) prepare(folder string, tasks []*task, user *syscall.Credential) error {
	hasFiles := slices.ContainsFunc(tasks, func(t *task) bool { return len(t.files) > 0 })
	// The tasks' user may still have a spare open, so root writes in none.
	if err := s.makeFolders(folder, layout(taskNames(tasks)), user, user == nil || !hasFiles); err != nil {
		return err
	}
	if hasFiles {
		if err := writeFiles(folder, tasks, user); err != nil {
			return err
		}
	}
	if user == nil {
		return nil
	}
	return os.Lchown(folder, int(user.Uid), int(user.Gid))
}

// makeFolders reuses a whole one only for the server's own account, since nobody else can have had that open.
func (s site) makeFolders(folder string, whole tree, user *syscall.Credential, reuse bool) error {
	if user == nil && s.spares.take(whole, self, folder) {
		return nil
	}
	if err := makeEmpty(folder); err != nil {
		return err
	}
	for name, part := range whole {
		if path := filepath.Join(folder, name); !reuse || !s.spares.take(part, ownerOf(user), path) {
			if err := part.create(path, user); err != nil {
				return err
			}
		}
	}
	return nil
}

func makeEmpty(folder string) error {
	err := os.Mkdir(folder, 0o700)
	if errors.Is(err, fs.ErrExist) {
		// Files outlive claims, and a restore from long ago can repeat an ID.
		if err = os.RemoveAll(folder); err == nil {
			err = os.Mkdir(folder, 0o700)
		}
	}
	return err
}

func writeFiles(folder string, tasks []*task, user *syscall.Credential) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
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
	return fs.WalkDir(root.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		return root.Lchown(name, int(user.Uid), int(user.Gid))
	})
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
// left empty, so that many leave only a tombstone. The rest expires, counting
// from now.
func (s site) tidy(folder string, tasks []string, user *syscall.Credential) {
	whole := layout(tasks)
	if user == nil && s.spares.keep(whole, self, folder) {
		return
	}
	for name, part := range whole {
		if path := filepath.Join(folder, name); !s.spares.keep(part, ownerOf(user), path) {
			if name != sharedFolder {
				removeWithin(folder, filepath.Join(name, "secrets"))
			}
			part.prune(path)
		}
	}
	if unix.Rmdir(folder) != nil {
		touch(folder)
	}
}

// touch has a folder expire counting from now.
func touch(folder string) {
	now := time.Now()
	_ = os.Chtimes(folder, now, now)
}

func removeWithin(folder, name string) {
	if root, err := os.OpenRoot(folder); err == nil {
		_ = root.RemoveAll(name)
		root.Close()
	}
}
