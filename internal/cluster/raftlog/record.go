package raftlog

import (
	"encoding/binary"
	"time"

	"github.com/hashicorp/raft"
)

// The first byte of a record.
const (
	entriesRecord  = 'e'
	deletionRecord = 'd'
	voteRecord     = 'v'
)

const (
	entryHead    = 33
	deletionSize = 17
)

var order = binary.LittleEndian

func entrySize(entry *raft.Log) int { return entryHead + len(entry.Data) + len(entry.Extensions) }

func appendEntry(to []byte, entry *raft.Log) []byte {
	var appendedAt int64
	if !entry.AppendedAt.IsZero() {
		appendedAt = entry.AppendedAt.UnixNano()
	}
	to = order.AppendUint64(to, entry.Index)
	to = order.AppendUint64(to, entry.Term)
	to = order.AppendUint64(to, uint64(appendedAt))
	to = append(to, byte(entry.Type))
	to = order.AppendUint32(to, uint32(len(entry.Data)))
	to = order.AppendUint32(to, uint32(len(entry.Extensions)))
	return append(append(to, entry.Data...), entry.Extensions...)
}

// readEntry decodes the entry that data begins with, without copying. It reports whether that is whole.
func readEntry(data []byte, entry *raft.Log) bool {
	if len(data) < entryHead {
		return false
	}
	split := entryHead + int(order.Uint32(data[25:]))
	end := split + int(order.Uint32(data[29:]))
	if end > len(data) {
		return false
	}
	*entry = raft.Log{Index: order.Uint64(data), Term: order.Uint64(data[8:]), Type: raft.LogType(data[24])}
	if appendedAt := int64(order.Uint64(data[16:])); appendedAt != 0 {
		entry.AppendedAt = time.Unix(0, appendedAt)
	}
	if split > entryHead {
		entry.Data = data[entryHead:split:split]
	}
	if end > split {
		entry.Extensions = data[split:end:end]
	}
	return true
}
