package jobspec

import (
	"hash/fnv"
	"strings"
	"unicode"

	nomad "github.com/hashicorp/nomad/api"
)

// workOf hashes a job's name and commands. Words with a digit are left out,
// since numbers, dates and random suffixes are what differs between runs of the same work.
func workOf(job *nomad.Job) uint64 {
	words := appendWords(make([]byte, 0, 256), *job.Name)
	for _, group := range job.TaskGroups {
		for _, task := range group.Tasks {
			for _, key := range [...]string{"image", "command", "args"} {
				words = appendWords(words, task.Config[key])
			}
		}
	}
	hash := fnv.New64a()
	_, _ = hash.Write(words) // It never fails.
	return hash.Sum64()
}

func appendWords(words []byte, value any) []byte {
	switch value := value.(type) {
	case string:
		for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
			if !strings.ContainsFunc(word, unicode.IsDigit) {
				words = append(append(words, word...), ' ')
			}
		}
	case []string:
		for _, item := range value {
			words = appendWords(words, item)
		}
	case []any:
		for _, item := range value {
			words = appendWords(words, item)
		}
	}
	return words
}
