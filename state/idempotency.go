package state

import "crypto/sha256"

// idempotency finds the child in go-memdb that holds a token. In a table's index, keys
// as random as these would cost a dispatch half as much again, in time and in memory.
type idempotency struct {
	childIDs shrinking[idempotencyKey, string]
}

// idempotencyKey is a hash, which is small and gives the garbage collector nothing to follow.
type idempotencyKey [sha256.Size / 2]byte

// note follows a write to the jobs. A child's token, tenant and owner never change.
func (x *idempotency) note(before, after *Job) {
	switch {
	case before == nil && after.Dispatch.GetIdempotencyToken() != "":
		x.childIDs.put(after.idempotencyKey(after.Owner), after.Id)
	case after == nil && before.Dispatch.GetIdempotencyToken() != "":
		x.childIDs.remove(before.idempotencyKey(before.Owner))
	}
}

// idempotencyKey takes in the tenant and the owner, since those that share a parent do not share its tokens. Admins do.
func (j *Job) idempotencyKey(owner *Owner) idempotencyKey {
	if owner.GetAdmin() {
		owner = nil
	}
	hash := sha256.Sum256(appendKey(make([]byte, 0, 128), j.Namespace, j.ParentId, j.Dispatch.IdempotencyToken, j.FixedTenant, owner.GetName()))
	return idempotencyKey(hash[:])
}

// twinOf returns the child that already holds a new one's token, or nil.
func (tx *transaction) twinOf(child *Job) *Job {
	if twin := tx.holderOf(child.Namespace, child.idempotencyKey(child.Owner)); twin != nil {
		return twin
	}
	// A child stored without an owner answers for everyone, or a batch resumed after an upgrade would run twice.
	if child.Owner != nil && !child.Owner.Admin {
		if twin := tx.holderOf(child.Namespace, child.idempotencyKey(nil)); twin != nil && twin.Owner == nil {
			return twin
		}
	}
	return nil
}

func (tx *transaction) holderOf(namespace string, token idempotencyKey) *Job {
	if id, known := tx.idempotency.childIDs.items[token]; known {
		return tx.Job(namespace, id)
	}
	return jobs.lookUp(&tx.View, jobsByToken, token[:])
}

func (j *Job) tokenKeys() [][]byte {
	if j.Dispatch.GetIdempotencyToken() == "" {
		return nil
	}
	token := j.idempotencyKey(j.Owner)
	return one(token[:])
}
