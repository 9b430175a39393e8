package batch

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/jobspec"
	"github.com/usher/usher/internal/lib/hcltext"
	"github.com/usher/usher/state"
)

// Parent is what a parameterized job takes, which is what a file may name.
type Parent struct {
	takes    *state.Parameterized
	keys     []string
	defaults api.Dispatch
}

// NewParent reads a job's parameterized block. The defaults stand in for what a row leaves out.
func NewParent(takes nomad.ParameterizedJobConfig, defaults api.Dispatch) (*Parent, error) {
	p := &Parent{takes: jobspec.Parameters(&takes), keys: slices.Concat(takes.MetaRequired, takes.MetaOptional), defaults: defaults}
	for _, key := range slices.Sorted(maps.Keys(defaults.Meta)) {
		if !slices.Contains(p.keys, key) {
			return nil, fmt.Errorf("-meta: the job takes no meta key %q%s", key, hcltext.Suggest(key, p.keys))
		}
	}
	return p, jobspec.CheckDispatch(defaults) // Now, or every row would get the blame.
}

// field is a column or a JSON key: one of the parent's meta keys, or else one of the settings.
type field struct {
	name   string
	isMeta bool
}

var (
	priority      = field{name: "priority"}
	payloadText   = field{name: "payload_text"}
	payloadBase64 = field{name: "payload_base64"}
	token         = field{name: "idempotency_token"}
	idPrefix      = field{name: "id_prefix_template"}
	// payload is text in a table, and base64 in the API's JSON.
	payload = field{name: "payload"}

	settings = []field{priority, payload, payloadText, payloadBase64, token, idPrefix}
)

// fold makes "Frame No", "frame_no" and "frameNo" the same.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '_' || r == '-' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// metaField finds the one meta key that name stands for.
func (p *Parent) metaField(name string) (found field, ok bool) {
	if slices.Contains(p.keys, name) {
		return field{name, true}, true
	}
	for _, key := range p.keys {
		if fold(key) == fold(name) {
			found, ok = field{key, true}, found == field{}
		}
	}
	return found, ok
}

// field prefers a meta key to a setting of the same name.
func (p *Parent) field(name string) (field, bool) {
	if found, ok := p.metaField(name); ok {
		return found, true
	}
	if prefix, key, _ := strings.Cut(name, "."); strings.EqualFold(prefix, "meta") {
		return p.metaField(key)
	}
	at := slices.IndexFunc(settings, func(setting field) bool { return fold(setting.name) == fold(name) })
	return settings[max(0, at)], at >= 0
}

func (p *Parent) unknown(name, remedy string) error {
	known := slices.Clone(p.keys)
	for _, setting := range settings {
		known = append(known, setting.name)
	}
	return fmt.Errorf("the job has no %.80q in meta_required or meta_optional, so %s%s", name, remedy, hcltext.Suggest(name, known))
}

func (p *Parent) newJob(line int) Job {
	job := Job{Line: line, Dispatch: p.defaults}
	job.Meta = make(map[string]string, len(p.defaults.Meta))
	maps.Copy(job.Meta, p.defaults.Meta)
	return job
}

func (j *Job) set(f field, text string) (err error) {
	switch f {
	case priority:
		number, err := strconv.Atoi(strings.TrimSuffix(strings.TrimSpace(text), ".0"))
		if err != nil {
			return fmt.Errorf("the priority must be a whole number from 1 to %d, not %.40q", jobspec.MaxPriority, text)
		}
		j.Priority = cmp.Or(number, j.Priority) // As in the API, 0 is the same as none.
	case payload, payloadText, payloadBase64:
		if j.Payload != nil {
			return errors.New("there are two payloads: remove one")
		} else if f != payloadBase64 {
			j.Payload = []byte(text)
		} else if j.Payload, err = base64.StdEncoding.DecodeString(text); err != nil {
			return errors.New("the payload is not base64: give text as payload_text")
		}
	case token:
		j.IdempotencyToken = text
	case idPrefix:
		j.IdPrefixTemplate = text
	default:
		j.Meta[f.name] = text
	}
	return nil
}

// check finds what a server would refuse in the job itself, by the server's own code.
func (p *Parent) check(job *Job) error {
	err := p.takes.Check(&state.Dispatch{Meta: state.Pairs(job.Meta), Payload: job.Payload})
	if err != nil {
		err = fmt.Errorf("the job %w", err)
	}
	return errors.Join(jobspec.CheckDispatch(job.Dispatch), err)
}
