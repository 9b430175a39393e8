package state

import (
	"crypto/sha256"
	"maps"
)

// idempotency finds the child that holds a token. Only commands ask, so it is
// part of no view. In a table's index, keys as random as these would cost a
// dispatch half as much again, in time and in memory.
type idempotency struct {
	childIDs map[idempotencyKey]string
	// peak is the most that the map has held, and still has room for.
	peak int
}

// idempotencyKey is a hash, which is small and gives the garbage collector nothing to follow.
type idempotencyKey [sha256.Size / 2]byte

// keyOfToken takes the tenant, since those that share a parent do not share its tokens.
func keyOfToken(namespace, parent, token, tenant string) idempotencyKey {
	text := make([]byte, 0, 128)
	for _, part := range [...]string{namespace, parent, token, tenant} {
		text = append(append(text, part...), 0)
	}
	hash := sha256.Sum256(text)
	return idempotencyKey(hash[:])
}

// note follows a write to the jobs. A job's token and tenant never change.
func (x *idempotency) note(before, after *Job) {
	switch {
	case before == nil && after.Dispatch.GetIdempotencyToken() != "":
		if x.childIDs == nil {
			x.childIDs = map[idempotencyKey]string{}
		}
		x.childIDs[after.idempotencyKey()] = after.Id
		x.peak = max(x.peak, len(x.childIDs))
	case after == nil && before.Dispatch.GetIdempotencyToken() != "":
		delete(x.childIDs, before.idempotencyKey())
		if len(x.childIDs) < x.peak/8 {
			x.childIDs, x.peak = maps.Collect(maps.All(x.childIDs)), len(x.childIDs)
		}
	}
}

func (j *Job) idempotencyKey() idempotencyKey {
	return keyOfToken(j.Namespace, j.ParentId, j.Dispatch.IdempotencyToken, j.FixedTenant)
}
