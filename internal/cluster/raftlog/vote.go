package raftlog

import (
	"encoding/json"
	"fmt"
)

// Get implements raft.StableStore. A key that was never set has an empty value.
func (l *Log) Get(key []byte) ([]byte, error) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.vote[string(key)], nil
}

// GetUint64 implements raft.StableStore. A key that was never set has 0.
func (l *Log) GetUint64(key []byte) (uint64, error) {
	switch value, _ := l.Get(key); len(value) {
	case 0:
		return 0, nil
	case 8:
		return order.Uint64(value), nil
	}
	return 0, fmt.Errorf("the raft log's %q is not a number", key)
}

// Set implements raft.StableStore.
func (l *Log) Set(key, value []byte) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	return l.write(voteFrame(map[string][]byte{string(key): value}))
}

// SetUint64 implements raft.StableStore.
func (l *Log) SetUint64(key []byte, value uint64) error {
	return l.Set(key, order.AppendUint64(nil, value))
}

// voteFrame sets some keys, and leaves the others as they are.
func voteFrame(values map[string][]byte) []byte {
	encoded, _ := json.Marshal(values) // Such a map always encodes.
	return append(newFrame(nil, voteRecord), encoded...)
}
