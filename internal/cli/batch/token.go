package batch

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"slices"
)

// content stands for what a job is given to do. A job's token follows from that,
// and not from its place, so rows may be added, removed or sorted between two tries.
type content [sha256.Size]byte

func contentOf(job Job) content {
	text := appendSized(make([]byte, 0, 256), job.Payload)
	keys := make([]string, 0, 16) // On the stack, unlike those of slices.Sorted.
	for key := range job.Meta {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	for _, key := range keys {
		text = appendSized(appendSized(text, key), job.Meta[key])
	}
	return sha256.Sum256(text)
}

func appendSized[Text string | []byte](to []byte, text Text) []byte {
	return append(binary.AppendUvarint(to, uint64(len(text))), text...)
}

func (c content) short() uint64 { return binary.BigEndian.Uint64(c[:]) }

// token is short, since a server keeps it with the job.
func (c content) token(batchToken string, twinsBefore uint64) string {
	text := append(make([]byte, 0, 128), c[:]...)
	hash := sha256.Sum256(append(binary.AppendUvarint(text, twinsBefore), batchToken...))
	return base64.RawURLEncoding.EncodeToString(hash[:16])
}

// twins lists, sorted, the contents that several rows have. Each such row is a job of its own.
type twins []uint64

// findTwins uses up contents.
func findTwins(contents []uint64) (found twins) {
	slices.Sort(contents)
	for i := 1; i < len(contents); i++ {
		if contents[i] == contents[i-1] && (i == 1 || contents[i] != contents[i-2]) {
			found = append(found, contents[i])
		}
	}
	return found
}

// before returns how many rows like this one have been seen, and counts it.
func (t twins) before(c content, seen map[uint64]uint64) uint64 {
	if _, isTwin := slices.BinarySearch(t, c.short()); !isTwin {
		return 0
	}
	seen[c.short()]++
	return seen[c.short()] - 1
}

// ownTokens holds the tokens that a file gives its jobs itself.
type ownTokens []ownToken

type ownToken struct {
	hash [12]byte
	line uint32
}

func (own *ownTokens) add(job Job) {
	if job.IdempotencyToken != "" {
		hash := sha256.Sum256([]byte(job.IdempotencyToken))
		*own = append(*own, ownToken{[12]byte(hash[:]), uint32(job.Line)})
	}
}

// repeat finds the first job with an earlier one's token, which a server would answer with the earlier one's ID.
func (own ownTokens) repeat() error {
	slices.SortFunc(own, func(a, b ownToken) int {
		return cmp.Or(bytes.Compare(a.hash[:], b.hash[:]), cmp.Compare(a.line, b.line))
	})
	first := 0
	for i := 1; i < len(own); i++ {
		if own[i].hash == own[i-1].hash && (first == 0 || own[i].line < own[first].line) {
			first = i
		}
	}
	if first == 0 {
		return nil
	}
	return onLine(int(own[first].line), fmt.Errorf("this job has the %s of one on line %d, so it would not run: give each its own", token.name, own[first-1].line))
}
