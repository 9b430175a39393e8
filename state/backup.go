package state

import "slices"

// PrepareRestore readies a backup, which no server serves yet, to replace a cluster's state at a time in
// Unix milliseconds. It returns the queues that it has paused.
func (s *Store) PrepareRestore(present *View, now int64) (paused []string) {
	s.writing.Lock()
	defer s.writing.Unlock()
	tx := s.begin()
	// The backup's tokens would undo revocations or, if it has none, give the cluster to whoever asks first.
	if tx.header.ClusterId == present.header.ClusterId || tx.header.BootstrapIndex == 0 {
		tx.takeTokens(present)
	}
	paused = tx.pauseUnclaimed(now)
	s.commit(tx)
	return paused
}

func (tx *transaction) takeTokens(from *View) {
	for _, token := range slices.Collect(tx.Tokens()) {
		tokens.remove(tx.txn, token)
	}
	for token := range from.Tokens() {
		tokens.put(tx.txn, token)
	}
	tx.header.BootstrapIndex = from.header.BootstrapIndex
}

// pauseUnclaimed pauses the queues whose unfinished jobs may have run, and been forgotten by the engine, since the last write.
func (tx *transaction) pauseUnclaimed(now int64) (paused []string) {
	busy := map[string]bool{}
	for job := range tx.UnfinishedJobs(AllNamespaces, "") {
		if !job.IsParent() {
			busy[job.Spec.Queue] = true
		}
	}
	for _, before := range slices.Collect(tx.Queues()) {
		if config := before.Config; busy[config.Name] && !before.Paused && now-tx.now() > config.ClaimRetentionMs {
			after := copyOf(before)
			after.Paused = true
			tx.putQueue(before, after)
			paused = append(paused, config.Name)
		}
	}
	return paused
}
