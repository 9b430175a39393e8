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

// layout gives the trees in an allocation's folder, by name.
func layout(tasks []string) map[string]*tree {
	trees := map[string]*tree{sharedFolder: sharedTree}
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
	if err := s.makeOuter(folder, user); err != nil {
		return err
	}
	hasFiles := slices.ContainsFunc(tasks, func(t *task) bool { return len(t.files) > 0 })
	for name, tree := range layout(taskNames(tasks)) {
		// The tasks' user may still have a spare open, so root writes in none.
		path, reuse := filepath.Join(folder, name), user == nil || !hasFiles
		if reuse && s.spares.take(spareKind{tree, ownerOf(user)}, path) {
			continue
		}
		if err := tree.create(path, user); err != nil {
			return err
		}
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

// makeOuter reuses only the server's own, since nobody else can have had those open.
func (s site) makeOuter(folder string, user *syscall.Credential) error {
	if user == nil && s.spares.take(spareKind{outerTree, ownerOf(nil)}, folder) {
		return nil
	}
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
	for name, tree := range layout(tasks) {
		if path := filepath.Join(folder, name); !s.spares.keep(spareKind{tree, ownerOf(user)}, path) {
			if tree == taskTree {
				removeWithin(folder, filepath.Join(name, "secrets"))
			}
			tree.prune(path)
		}
	}
	if (user != nil || !s.spares.keep(spareKind{outerTree, ownerOf(nil)}, folder)) && unix.Rmdir(folder) != nil {
		now := time.Now()
		_ = os.Chtimes(folder, now, now)
	}
}

func removeWithin(folder, name string) {
	if root, err := os.OpenRoot(folder); err == nil {
		_ = root.RemoveAll(name)
		root.Close()
	}
}
