package state

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"slices"
)

// ErrIncrement says that an increment was given where only a whole snapshot will do.
var ErrIncrement = errors.New(`it is one of a server's own, and lacks what that server has archived: use one from "usher operator snapshot save"`)

// Increment is a snapshot that leaves out the archived rows, and names a copy of the archive instead.
type Increment struct {
	store *Store
	view  *View
	specs []*ArchivedSpec
	rest  *Archived
}

// BeginIncrement captures the state. It takes the lock on moving rows, which CopyArchive
// releases, on any goroutine. Until then nothing is archived and nothing can be restored.
func (s *Store) BeginIncrement() *Increment {
	s.moving.Lock()
	s.writing.Lock()
	defer s.writing.Unlock()
	view := s.View()
	rest := &Archived{FirstRecord: view.firstHotRecord, JobDataBytes: view.jobDataBytes, FinishedDataBytes: view.finishedDataBytes}
	for _, queue := range slices.Sorted(maps.Keys(s.unfinished)) {
		rest.Unfinished = append(rest.Unfinished, &Amount{Name: queue, Count: int64(s.unfinished[queue])})
	}
	return &Increment{store: s, view: view, rest: rest}
}

// CopyArchive calls copy while the archive holds exactly the rows that the increment lacks. It does not if it lacks none.
func (i *Increment) CopyArchive(copy func(Archive)) {
	defer i.store.moving.Unlock()
	if i.view.archived == nil {
		return
	}
	i.store.move(i.view, nil, nil, 0)
	i.view = copyOf(i.view)
	i.view.archived = nil // It would keep every page that changes while the increment is saved.
	for shared := range maps.Values(i.store.archiver.specs.bySpec) {
		i.specs = append(i.specs, copyOf(shared))
	}
	slices.SortFunc(i.specs, func(a, b *ArchivedSpec) int { return cmp.Compare(a.Number, b.Number) })
	copy(i.store.archiver.archive)
}

// Save writes the increment, given what became of CopyArchive: nil if it made no copy.
func (i *Increment) Save(to io.Writer, files *ArchiveFiles) error {
	if i.rest.Files = files; files == nil {
		return i.view.Save(to)
	}
	return i.view.save(to, i.rest, i.specs)
}
