package trace

import (
	"errors"
	"math"
	"strings"
)

// gpus returns how many the row's job has on all its nodes. Part of one counts as a whole.
func (r *row) gpus() int64 {
	count := r.amount(colGPUs, MaxGPUs)
	if count == 0 {
		count = first(r, colTRES, func(text string, _ column) (float64, error) { return tresGPUs(text, r.separator) })
	}
	return int64(math.Ceil(min(count, MaxGPUs)))
}

// tresGPUs counts those in a list such as "cpu=4,gres/gpu:a100=2,gres/gpu=2".
// The entry without a type is the sum of all, but a site may record only types.
func tresGPUs(list string, separator byte) (float64, error) {
	if all := tresAmount(list, "gres/gpu"); all != "0" {
		return parseAmount(all, separator, MaxGPUs)
	}
	if strings.HasSuffix(list, "+") {
		return 0, errors.New("the list is cut short, so its GPUs cannot be counted")
	}
	var sum float64
	for entry := range strings.SplitSeq(list, ",") {
		if name, amount, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "gres/gpu:") {
			count, err := parseAmount(amount, separator, MaxGPUs)
			if err != nil {
				return 0, err
			}
			sum += count
		}
	}
	return sum, nil
}

// noteIgnoredGPUs warns, once, of a job with GPUs in a log that is read without them. It works on a copy of the row, so that a fault there is ignored too.
func (r *tableReader) noteIgnoredGPUs(one row) {
	if r.options.GPUs || r.warnedOfGPUs {
		return
	}
	if r.warnedOfGPUs = one.gpus() > 0; r.warnedOfGPUs {
		r.log.warnf("jobs have GPUs, the first on line %d, and the replay ignores them: say how many a node has with -node-gpus", r.text.Number)
	}
}
