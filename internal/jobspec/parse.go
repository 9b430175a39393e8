// Package jobspec reads Nomad batch jobspecs in HCL and JSON, checks them, and
// compiles them to the form that the queue stores.
//
// [Parse] yields the job as written. [Compile] fills in defaults, validates,
// and derives a [state.Spec], from whose Source [Decode] recovers the job.
package jobspec

import (
	"bytes"
	"path/filepath"

	"github.com/hashicorp/hcl/v2"
	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/internal/lib/hcltext"
)

// Options supplies a jobspec's variables and says what it may read. With
// AllowFiles unset, as on a server, parsing touches neither files nor the environment.
type Options struct {
	// Each of these four overrides those before it.
	Environ   []string // As from os.Environ, for NOMAD_VAR_name.
	VarFiles  []string
	Variables string // The text of one more variable file.
	Vars      map[string]string

	// AllowFiles permits VarFiles and functions such as file.
	AllowFiles bool
	// Dir is where those functions start from. The default is the jobspec's folder.
	Dir string
}

// File is a parsed jobspec.
type File struct {
	// Job is as written, with no defaults filled in.
	Job *nomad.Job

	name   string
	places places
	// spare says that Job need not be left as it is.
	spare bool
}

// Parse reads a jobspec in HCL or JSON. The error holds every fault, one to a line.
func Parse(name string, data []byte, options Options) (*File, error) {
	text, err := hcltext.Clean(data)
	if err != nil {
		return nil, hcltext.Faults{{File: name, Message: err.Error()}}
	}
	file := &File{name: name}
	if start := bytes.TrimSpace(text); len(start) > 0 && (start[0] == '{' || start[0] == '[') {
		if file.Job, err = parseJSON(text); err != nil {
			return nil, hcltext.Faults{jsonFault(name, err)}
		}
		return file, nil
	}
	if options.Dir == "" {
		options.Dir = filepath.Dir(name)
	}
	d := newDecoder(options)
	file.Job, file.places = d.file(name, text), d.places
	if len(d.faults) == 0 {
		return file, nil
	}
	return nil, append(d.faults, file.laterFaults(d.faults)...).Err()
}

// laterFaults returns what Compile would find next, so that one run shows all.
// It leaves out the blocks that hold a fault already, where one follows from another.
func (f *File) laterFaults(found hcltext.Faults) (later hcltext.Faults) {
	if f.Job == nil {
		return nil
	}
	spoilt := map[int]bool{}
	for _, place := range f.places {
		if place.spoilt {
			spoilt[place.header.Start.Line] = true
		}
	}
	for _, fault := range found {
		spoilt[fault.Line] = true
	}
	c := newChecker(f)
	c.job()
	for _, fault := range c.faults {
		if !spoilt[fault.Line] {
			later = append(later, fault)
		}
	}
	return later
}

// places says where the parts of a job were written, by the address of their struct.
type places map[any]*place

type place struct {
	header hcl.Range
	// fields is keyed by attribute or block name, or as "meta.KEY".
	fields map[string]hcl.Range
	spoilt bool
}
