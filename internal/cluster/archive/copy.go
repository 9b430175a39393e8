package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/usher/usher/state"
)

// Copy makes a durable copy of the archive, in a new folder that is named after its ID. The caller moves or removes that.
func (db *DB) Copy() (path string, files *state.ArchiveFiles, err error) {
	db.enter()
	defer db.leave()
	path = db.folder.newPath()
	if err := db.pebble.Flush(); err != nil {
		return "", nil, err
	} else if err := db.pebble.Checkpoint(path); err != nil {
		return "", nil, err
	}
	if files, err = list(path); err != nil {
		return "", nil, errors.Join(err, os.RemoveAll(path))
	}
	return path, files, nil
}

func list(path string) (*state.ArchiveFiles, error) {
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	files := &state.ArchiveFiles{Id: filepath.Base(path)}
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			return nil, err
		}
		files.Files = append(files.Files, &state.ArchiveFiles_File{Name: entry.Name(), Size: info.Size()})
	}
	return files, nil
}

// Stream returns the contents of a copy's files, one after the other. It can be read even if the copy is removed meanwhile.
func Stream(path string) (contents io.ReadCloser, size int64, err error) {
	files, err := list(path)
	if err != nil {
		return nil, 0, err
	}
	s := new(stream)
	var readers []io.Reader
	for _, file := range files.Files {
		opened, err := os.Open(filepath.Join(path, file.Name))
		if err != nil {
			return nil, 0, errors.Join(err, s.Close())
		}
		s.files, readers, size = append(s.files, opened), append(readers, opened), size+file.Size
	}
	s.Reader = io.MultiReader(readers...)
	return s, size, nil
}

type stream struct {
	io.Reader
	files []*os.File
}

func (s *stream) Close() (err error) {
	for _, file := range s.files {
		err = errors.Join(err, file.Close())
	}
	return err
}

// FromCopy returns a new archive with the contents of a copy on this disk, which it leaves as it is.
func (f *Folder) FromCopy(path string, files *state.ArchiveFiles) (*DB, error) {
	return f.fill(files, func(file *state.ArchiveFiles_File, to string) error {
		if isTable(file) {
			return vfs.LinkOrCopy(vfs.Default, filepath.Join(path, file.Name), to)
		}
		return vfs.Copy(vfs.Default, filepath.Join(path, file.Name), to)
	})
}

// FromStream returns a new archive with the contents of what Stream gave.
func (f *Folder) FromStream(from io.Reader, files *state.ArchiveFiles) (*DB, error) {
	return f.fill(files, func(file *state.ArchiveFiles_File, to string) error {
		created, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = io.CopyN(created, from, file.Size)
		// The next copy will link to it.
		if err := errors.Join(err, created.Sync(), created.Close()); err != nil || !isTable(file) {
			return err
		}
		return f.verify(to)
	})
}

func isTable(file *state.ArchiveFiles_File) bool { return filepath.Ext(file.Name) == ".sst" }

// verify keeps one server's damage from spreading. Two that had the same would halt at the same entry.
func (f *Folder) verify(table string) error {
	file, err := vfs.Default.Open(table)
	if err != nil {
		return err
	}
	readable, err := sstable.NewSimpleReadable(file)
	if err != nil {
		return errors.Join(err, file.Close())
	}
	reader, err := sstable.NewReader(context.Background(), readable, f.options().MakeReaderOptions())
	if err != nil {
		return errors.Join(err, readable.Close())
	}
	return errors.Join(reader.ValidateBlockChecksums(), reader.Close())
}

func (f *Folder) fill(files *state.ArchiveFiles, create func(file *state.ArchiveFiles_File, to string) error) (*DB, error) {
	path := f.newPath()
	if err := os.Mkdir(path, 0o700); err != nil {
		return nil, err
	}
	for _, file := range files.Files {
		err := errors.New("that is no file's name")
		if filepath.IsLocal(file.Name) {
			err = create(file, filepath.Join(path, file.Name))
		}
		if err != nil {
			return nil, errors.Join(fmt.Errorf("its archive's file %q: %w", file.Name, err), os.RemoveAll(path))
		}
	}
	return f.openAt(path, true)
}
