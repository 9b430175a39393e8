package state

import "crypto/sha256"

// idempotency finds the child that holds a token. In a table's index, keys
// as random as these would cost a dispatch half as much again, in time and in memory.
type idempotency struct {
	childIDs shrinking[idempotencyKey, string]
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
		x.childIDs.put(after.idempotencyKey(), after.Id)
	case after == nil && before.Dispatch.GetIdempotencyToken() != "":
		x.childIDs.remove(before.idempotencyKey())
	}
}

func (j *Job) idempotencyKey() idempotencyKey {
	return keyOfToken(j.Namespace, j.ParentId, j.Dispatch.IdempotencyToken, j.FixedTenant)
}
