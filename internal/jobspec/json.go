package jobspec

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/internal/lib/hcltext"
	"github.com/usher/usher/internal/lib/strictjson"
)

// Each object may become a struct a hundred times its size.
const maxJSONObjects = 50_000

// CheckJSONSize says whether a job's JSON is too large to decode. aside is a part of text that is not the job's.
func CheckJSONSize(text, aside []byte) error {
	if len(text)-len(aside) > hcltext.MaxBytes {
		return fmt.Errorf("the job is larger than the limit of %d MiB", hcltext.MaxBytes>>20)
	}
	if bytes.Count(text, []byte("{"))-bytes.Count(aside, []byte("{")) > maxJSONObjects {
		return fmt.Errorf("the job has more than %d objects", maxJSONObjects)
	}
	return nil
}

// parseJSON reads a job in Nomad's JSON, with or without the outer Job key.
func parseJSON(text []byte) (*nomad.Job, error) {
	if err := CheckJSONSize(text, nil); err != nil {
		return nil, err
	}
	if err := strictjson.CheckFile(text); err != nil {
		return nil, err
	}
	var outer struct {
		Job *nomad.Job
		// The other keys of a registration are not the job's.
		Rest jsontext.Value `json:",embed"` //nolint:staticcheck // This decoder has the option.
	}
	if err := strictjson.UnmarshalForeign(text, &outer); err != nil || outer.Job != nil {
		return outer.Job, err
	}
	job := new(nomad.Job)
	return job, strictjson.UnmarshalForeign(text, job)
}

// jsonFault places an error in a file.
func jsonFault(file string, err error) hcltext.Fault {
	if fault, ok := errors.AsType[*strictjson.Error](err); ok {
		return hcltext.Fault{File: file, Line: fault.Line, Message: fault.Message}
	}
	return hcltext.Fault{File: file, Message: err.Error()}
}
