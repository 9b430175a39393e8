package jobspec

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/usher/usher/internal/lib/hcltext"
	"github.com/usher/usher/state"
)

// The meta keys for what Nomad's jobspec has no word for.
const (
	MetaGang         = "usher_gang"
	MetaShared       = "usher_shared"
	MetaPreemptible  = "usher_preemptible"
	MetaAfter        = "usher_after"
	MetaAfterAny     = "usher_after_any"
	MetaTimeLimit    = "usher_time_limit"
	MetaResources    = "usher_resources"
	MetaMaxRunning   = "usher_max_running"
	MetaAfterFailure = "usher_after_failure"
	MetaBegin        = "usher_begin"
	MetaNotify       = "usher_notify"
	MetaNotifyOn     = "usher_notify_on"
	MetaArray        = "usher_array"
	MetaThrottle     = "usher_throttle"
	MetaLines        = "usher_lines"
	MetaLiteralEnv   = "usher_literal_env"
	MetaStdin        = "usher_stdin"
	MetaStdout       = "usher_stdout"
	MetaStderr       = "usher_stderr"
	MetaSimDuration  = "usher_sim_duration"
	MetaSimExitCode  = "usher_sim_exit_code"
)

// level is how deep in a job some meta stands. That of a dispatch counts as a task's.
type level int

const (
	inJob level = iota
	inGroup
	inTask
	// onlyInTask is for keys that neither the job, a group nor a dispatch can set.
	onlyInTask
)

var usherKeys = map[string]struct {
	deepest level
	check   func(string) error
}{
	MetaGang:         {inJob, errorOf(parseBool)},
	MetaShared:       {inJob, errorOf(parseBool)},
	MetaPreemptible:  {inJob, errorOf(parseBool)},
	MetaAfter:        {inGroup, errorOf(parseJobIDs)},
	MetaAfterAny:     {inGroup, errorOf(parseJobIDs)},
	MetaAfterFailure: {inGroup, errorOf(parseJobIDs)},
	MetaBegin:        {inJob, errorOf(parseBegin)},
	MetaNotify:       {inJob, state.CheckName},
	MetaNotifyOn:     {inJob, checkNotifyOn},
	MetaThrottle:     {inGroup, errorOf(parseMaxRunning)},
	MetaMaxRunning:   {inJob, errorOf(parseMaxRunning)},
	MetaTimeLimit:    {inGroup, errorOf(parseTimeLimit)},
	MetaResources:    {inGroup, errorOf(parsePooled)},
	MetaArray:        {inGroup, errorOf(ParseIndices)},
	MetaLines:        {onlyInTask, checkLines},
	MetaLiteralEnv:   {onlyInTask, func(string) error { return nil }},
	MetaStdin:        {onlyInTask, checkFileName},
	MetaStdout:       {onlyInTask, checkFileName},
	MetaStderr:       {onlyInTask, checkFileName},
	MetaSimDuration:  {inTask, checkSimDuration},
	MetaSimExitCode:  {inTask, checkSimExitCode},
}

func errorOf[T any](parse func(string) (T, error)) func(string) error {
	return func(text string) error {
		_, err := parse(text)
		return err
	}
}

func checkMetaKey(key string, at level) error {
	if err := state.CheckName(key); err != nil {
		return fmt.Errorf("a key %w", err)
	}
	const prefix = "usher_"
	if len(key) < len(prefix) || !strings.EqualFold(key[:len(prefix)], prefix) {
		return nil
	}
	switch rule, known := usherKeys[key]; {
	case !known:
		return errors.New("keys that start with usher_ are reserved: " + hcltext.NotOneOf(key, slices.Sorted(maps.Keys(usherKeys))...))
	case rule.deepest == onlyInTask && at != onlyInTask:
		return errors.New("this key counts only in a task's own meta")
	case min(at, inTask) <= rule.deepest:
		return nil
	case rule.deepest == inGroup:
		return errors.New("this key counts only in the meta of the job or a group")
	}
	return errors.New("this key counts only in the job's own meta")
}

func checkMetaEntry(key, text string, at level) error {
	if err := checkMetaKey(key, at); err != nil {
		return err
	}
	if strings.ContainsRune(text, 0) {
		return errors.New("the value holds a NUL, which no process can be given")
	}
	// A group names other groups, whose names are freer than IDs.
	if rule, known := usherKeys[key]; known && (at != inGroup || !slices.Contains(afterKeys, key)) {
		return rule.check(text)
	}
	return nil
}

func parseBool(text string) (bool, error) {
	value, err := strconv.ParseBool(text)
	if err != nil {
		return false, errors.New(hcltext.NotOneOf(text, "true", "false"))
	}
	return value, nil
}

// parseJobIDs reads "a,b". An empty text, as a variable may leave, names no job.
func parseJobIDs(text string) ([]string, error) {
	var ids []string
	for id := range strings.SplitSeq(text, ",") {
		if id = strings.TrimSpace(id); id == "" {
			continue
		}
		if err := CheckID(id); err != nil {
			return nil, fmt.Errorf("must be job IDs with commas between them, but %w", err)
		}
		ids = append(ids, id)
	}
	if len(ids) > maxDependencies {
		return nil, fmt.Errorf("names more than %d jobs", maxDependencies)
	}
	return ids, nil
}

func parseMaxRunning(text string) (int32, error) {
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("must be a whole number from 1 to %d, not %.40q", math.MaxInt32, text)
	}
	return int32(n), nil
}

func parseTimeLimit(text string) (time.Duration, error) {
	limit, err := hcltext.ParseDuration(text)
	if err == nil && limit == 0 {
		err = errors.New("must be longer than 0: leave it out for the queue's default")
	}
	return limit, err
}

func parseBegin(text string) (time.Time, error) {
	begin, err := time.Parse(time.RFC3339, text)
	if err != nil || begin.Year() < 1970 || begin.Year() > 2200 {
		return begin, fmt.Errorf(`%.40q is not a time with its zone, up to the year 2200, such as "2030-01-15T22:30:00+01:00"`, text)
	}
	return begin, nil
}

func checkNotifyOn(text string) error {
	if text != "end" && text != "failure" {
		return errors.New(hcltext.NotOneOf(text, "end", "failure"))
	}
	return nil
}

// checkSimDuration allows no days, since it is an allocator that reads the text.
func checkSimDuration(text string) error {
	if duration, err := time.ParseDuration(text); err != nil || duration < 0 {
		return fmt.Errorf(`%.40q is not a duration: write a number and a unit of ms, s, m or h, such as "90s"`, text)
	}
	return nil
}

func checkSimExitCode(text string) error {
	if _, err := strconv.ParseUint(text, 10, 8); err != nil {
		return fmt.Errorf("must be a whole number from 0 to 255, not %.40q", text)
	}
	return nil
}
