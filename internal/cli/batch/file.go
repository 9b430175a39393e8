// Package batch dispatches a file of jobs, however long: it checks all of the
// file, then sends it in pieces, through outages, with each job arriving once.
package batch

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"regexp"
	"strings"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/lib/terminal"
	"github.com/usher/usher/internal/lib/textfile"
)

const (
	maxJobs = 10_000_000
	// maxFaults are reported at once.
	maxFaults = 10
)

// Job is one job of a file, and the line on which it starts.
type Job struct {
	Line int
	api.Dispatch
	// number is its place in a JSON array, all of which may be on one line.
	number int
}

// fault gives an error the job's place.
func (j *Job) fault(err error) error {
	if err != nil && j.number > 0 {
		err = fmt.Errorf("job %d: %w", j.number, err)
	}
	return onLine(j.Line, err)
}

// File is a file of jobs in which no fault was found.
type File struct {
	// Jobs counts them.
	Jobs int
	// Notes say what was passed over, such as a title.
	Notes []string

	parent *Parent
	// copy is what was checked. A pipe cannot be read twice, and a file may change meanwhile.
	copy  *os.File
	twins twins
}

// Check reads source to its end, or its first few faults. Each names its line.
func Check(source io.Reader, parent *Parent) (*File, error) {
	scratch, err := os.CreateTemp("", "usher-batch-")
	if err != nil {
		return nil, fmt.Errorf("cannot keep a copy of the file: %w; set TMPDIR to a folder that you can write to", err)
	}
	_ = os.Remove(scratch.Name()) // It lasts for as long as it is open.
	f := &File{parent: parent, copy: scratch}
	if err := f.check(io.TeeReader(source, scratch)); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *File) check(source io.Reader) error {
	var faults []error
	var contents []uint64
	var own ownTokens
	for job, err := range read(source, f.parent, func(note string) { f.Notes = append(f.Notes, note) }) {
		if err == nil {
			err = job.fault(f.parent.check(&job))
		}
		if err != nil && len(faults) == maxFaults {
			return errors.Join(append(faults, errors.New("and more"))...)
		} else if err != nil {
			faults = append(faults, err)
		} else if f.Jobs++; f.Jobs > maxJobs {
			return fmt.Errorf("the file is over the limit of %s: split it", terminal.Count(maxJobs, "job"))
		} else {
			contents = append(contents, contentOf(job).short())
			own.add(job)
		}
	}
	if len(faults) == 0 && f.Jobs == 0 {
		return errors.New("the file holds no jobs: write a header of meta keys and a row for each job, or a JSON object for each")
	}
	f.twins = findTwins(contents)
	return errors.Join(append(faults, own.repeat())...)
}

// All yields the jobs in order. Each has an idempotency token: its own, or else one that follows from the batch's, if that is given.
func (f *File) All(batchToken string) iter.Seq2[Job, error] {
	return func(yield func(Job, error) bool) {
		seen := map[uint64]uint64{}
		for job, err := range read(io.NewSectionReader(f.copy, 0, 1<<62), f.parent, func(string) {}) {
			if err == nil && job.IdempotencyToken == "" && batchToken != "" {
				content := contentOf(job)
				job.IdempotencyToken = content.token(batchToken, f.twins.before(content, seen))
			}
			if !yield(job, err) {
				return
			}
		}
	}
}

// Close frees the file's copy.
func (f *File) Close() { _ = f.copy.Close() }

// read yields each job or its fault. It ends after a fault that leaves the rest unreadable.
func read(source io.Reader, parent *Parent, note func(string)) iter.Seq2[Job, error] {
	return func(yield func(Job, error) bool) {
		text, err := textfile.Open(source)
		if err != nil {
			yield(Job{}, err)
			return
		}
		head, _ := text.Peek(text.Size()) // The next read meets the same error.
		if start := startOfJSON.FindSubmatch(head); start != nil {
			err = readJSON(text, parent, start[1][0] == '[', yield)
		} else {
			err = readTable(textfile.NewLines(text), parent, note, yield)
		}
		if err != nil {
			yield(Job{}, err)
		}
	}
}

// startOfJSON does not match a title such as "[Draft] Renders".
var startOfJSON = regexp.MustCompile(`^\s*(\{|\[\s*([\[\]{"]|$))`)

// onLine gives an error its place, and keeps it to one line.
func onLine(line int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("line %d: %s", line, strings.ReplaceAll(err.Error(), "\n", "; "))
}
