package state

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/usher/usher/state/message"
)

var queues = table[Queue]{
	name: "queues",
	key:  func(q *Queue) []byte { return key(q.Config.Name) },
}

var checkpoints = table[Checkpoint]{
	name: "checkpoints",
	key:  func(c *Checkpoint) []byte { return key(c.Queue) },
}

// Queue returns the queue of that name, or nil.
func (v *View) Queue(name string) *Queue { return queues.get(v.txn, key(name)) }

// Queues yields all queues, by name.
func (v *View) Queues() iter.Seq[*Queue] { return queues.all(v.txn) }

// Checkpoint returns what a queue's allocator last committed of its own state.
func (v *View) Checkpoint(queue string) []byte {
	return checkpoints.get(v.txn, key(queue)).GetData()
}

// FindQueue is Queue with an error that tells the user which queues there are.
func (v *View) FindQueue(name string) (*Queue, error) {
	if queue := v.Queue(name); queue != nil {
		return queue, nil
	}
	var names []string
	for queue := range v.Queues() {
		names = append(names, queue.Config.Name)
	}
	if len(names) == 0 {
		return nil, Refuse(ErrNotFound, message.NoQueues, name)
	}
	return nil, Refuse(ErrNotFound, message.NoSuchQueue, name, strings.Join(names, ", "))
}

func (tx *transaction) putQueue(before, after *Queue) {
	if after == nil {
		queues.remove(tx.txn, before)
	} else {
		after.ModifyIndex = tx.header.Index
		queues.put(tx.txn, after)
	}
	tx.header.QueuesIndex = tx.header.Index
	tx.changes.Queues = append(tx.changes.Queues, Change[Queue]{before, after})
}

func (c *Command_ApplyQueue) apply(tx *transaction) (*Result, error) {
	config := c.ApplyQueue.Config
	if config.GetName() == "" || config.HalfLifeMs <= 0 {
		return nil, Refuse(ErrInvalid, message.BadQueue)
	}
	before := tx.Queue(config.Name)
	if check := c.ApplyQueue.CheckVersion; check != nil && *check != before.GetVersion() {
		return nil, Refuse(ErrConflict, message.QueueChanged, config.Name, before.GetVersion(), *check)
	}
	swapped := before != nil && before.Config.Allocator.GetName() != config.Allocator.GetName()
	if swapped && tx.hasLiveAllocations(config.Name) {
		return nil, Refuse(ErrConflict, message.AllocatorInUse,
			config.Name, before.Config.Allocator.GetName(), config.Allocator.GetName())
	}

	after := copyOf(before)
	after.Config, after.Source, after.Lineage, after.ApplyTime = config, c.ApplyQueue.Source, c.ApplyQueue.Lineage, tx.wall
	after.Version++
	tx.putQueue(before, after)
	if swapped {
		tx.dropCheckpoint(config.Name)
	}
	if before != nil && before.Config.HalfLifeMs != config.HalfLifeMs {
		// The time that has passed decays by the half-life that held then.
		for _, tenant := range slices.Collect(tx.TenantRows(config.Name)) {
			settled := copyOf(tenant)
			settled.settle(before.Config, tx.now())
			tx.putTenant(tenant, settled)
		}
	}
	if config.FixedRunTimes {
		tx.forgetRunTimes(config.Name)
	}
	if before != nil && !before.Config.SameTenancy(config) {
		tx.recountQueued(c.ApplyQueue)
	}
	tx.recountTrees(config)
	return &Result{Version: after.Version}, nil
}

func (tx *transaction) recountQueued(apply *ApplyQueue) {
	queue, queued := apply.Config.Name, tx.censusFor(apply).queued
	for tenant := range tx.Tenants(queue) {
		queued[tenant.Name] -= int64(tenant.Queued)
	}
	for _, name := range slices.Sorted(maps.Keys(queued)) {
		tx.countQueued(queue, name, int32(queued[name]))
	}
}

func (tx *transaction) dropCheckpoint(queue string) {
	if checkpoint := checkpoints.get(tx.txn, key(queue)); checkpoint != nil {
		checkpoints.remove(tx.txn, checkpoint)
	}
}

func (c *Command_DeleteQueue) apply(tx *transaction) (*Result, error) {
	name := c.DeleteQueue.Queue
	queue, err := tx.FindQueue(name)
	if err != nil {
		return nil, err
	}
	if tx.unfinished[name] > 0 {
		return nil, tx.CheckUnused(name)
	}
	if tx.hasLiveAllocations(name) {
		return nil, Refuse(ErrConflict, message.QueueStopping, name)
	}
	for _, tenant := range slices.Collect(tx.TenantRows(name)) {
		tx.putTenant(tenant, nil)
	}
	tx.dropCheckpoint(name)
	tx.forgetRunTimes(name)
	tx.putQueue(queue, nil)
	return &Result{}, nil
}

func (c *Command_PauseQueue) apply(tx *transaction) (*Result, error) {
	before, err := tx.FindQueue(c.PauseQueue.Queue)
	if err != nil {
		return nil, err
	}
	after := copyOf(before)
	after.Paused = c.PauseQueue.Paused
	tx.putQueue(before, after)
	return &Result{Version: after.Version}, nil
}
