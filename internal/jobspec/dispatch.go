package jobspec

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/usher/usher/api"
	"github.com/usher/usher/state"
)

// maxDispatchFaults keeps the answer to a batch in proportion to its body.
const maxDispatchFaults = 4

var batchName = regexp.MustCompile(`^[\w.-]{1,64}$`)

// CheckDispatch says what is wrong with a dispatch, whatever its parent.
func CheckDispatch(asked api.Dispatch) error {
	var faults []error
	if len(asked.Payload) > MaxPayloadBytes {
		faults = append(faults, fmt.Errorf("the payload has %d bytes, above the limit of %d: pass a path or URL instead", len(asked.Payload), MaxPayloadBytes))
	}
	faults = append(faults, dispatchMetaFaults(asked.Meta)...)
	if asked.Priority != 0 {
		faults = append(faults, CheckPriority(asked.Priority))
	}
	if asked.IdPrefixTemplate != "" {
		if err := CheckID(asked.IdPrefixTemplate); err != nil {
			faults = append(faults, fmt.Errorf("the ID prefix: %w", err))
		}
	}
	if asked.Batch != "" && !batchName.MatchString(asked.Batch) {
		faults = append(faults, fmt.Errorf("the batch's name %.80q must be up to 64 letters, digits, dots, - and _", asked.Batch))
	}
	return errors.Join(append(faults, state.CheckIdempotencyToken(asked.IdempotencyToken))...)
}

func dispatchMetaFaults(meta map[string]string) (faults []error) {
	if err := checkMetaSize(meta); err != nil {
		return []error{fmt.Errorf("meta %w", err)}
	}
	for key, text := range meta {
		if err := checkMetaEntry(key, text, inTask); err != nil {
			faults = append(faults, fmt.Errorf("meta %.80q: %w", key, err))
		}
	}
	slices.SortFunc(faults, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	if more := len(faults) - maxDispatchFaults; more > 0 {
		faults = append(faults[:maxDispatchFaults], fmt.Errorf("and %d more", more))
	}
	return faults
}

// Parameters returns a parameterized block as the state holds it.
func Parameters(block *nomad.ParameterizedJobConfig) *state.Parameterized {
	payload := state.Parameterized_Payload(state.Parameterized_Payload_value[strings.ToUpper(block.Payload)])
	return &state.Parameterized{Payload: payload, MetaRequired: block.MetaRequired, MetaOptional: block.MetaOptional}
}
