package state

import (
	"sync"

	"github.com/hashicorp/go-memdb"
)

// Store holds the state. Any number of goroutines may read it while one applies commands.
type Store struct {
	guard Guard
	// moving is held while rows move to the archive, and guards the archiver. It comes before writing.
	moving   sync.Mutex
	archiver *archiver
	// writing serializes the writers, and guards the fields down to published.
	writing sync.Mutex
	db      *memdb.MemDB
	// results holds encoded receipts by their requests' IDs.
	results  map[string]string
	interner interner
	*lookups
	// expiredWeight is that of the receipts that have expired since their list was last copied.
	expiredWeight int

	// published makes a commit, its view and its announcement one step.
	published   sync.RWMutex
	view        *View
	subscribers map[*func(*Changes)]struct{}
}

// lookups are derived from the tables. Only commands use them, so they are changed in place.
type lookups struct {
	idempotency idempotency
	unfinished  unfinished
	dependents  dependents
	specUsers   specUsers
	// unacknowledged counts the notifications of each receiver.
	unacknowledged map[string]int32
	// candidates are in the order of their writing. There are none until archiving has begun.
	candidates []candidate
	archiving  bool
}

func newLookups() *lookups {
	return &lookups{specUsers: specUsers{}, unacknowledged: map[string]int32{}}
}

// View is the state at one instant. It never changes, and needs no closing. While it is
// held, so is all that has been replaced since, in memory and in the archive.
type View struct {
	txn      *tables
	archived *archived
	header   *Header
	// These eight are derived from the tables.
	runTimeRows       int32
	tenantCount       int32
	queuedCount       int32
	parentCount       int32
	jobDataBytes      int64
	finishedDataBytes int64
	allocationIDs     idIndex[*Allocation]
	evaluationIDs     idIndex[*Evaluation]
	// Both are only appended to and cut from the front, so views share them.
	records        [][]byte
	receipts       []keptReceipt
	receiptsWeight int
	// firstHotRecord is the number of the first of records. Earlier ones are archived or dropped.
	firstHotRecord uint64
	outdated       chan struct{}
	replaced       chan struct{}
}

// Change is a row before and after a write. A nil side means no row.
type Change[Row any] struct{ Before, After *Row }

// Changes is what one commit did, each table's changes in their order.
type Changes struct {
	Index uint64
	// View is the state that the commit left. Whoever keeps many commits should let go of it.
	View        *View
	Queues      []Change[Queue]
	Tenants     []Change[Tenant]
	RunTimes    []Change[RunTimes]
	Jobs        []Change[Job]
	Allocations []Change[Allocation]
	// Notified says that a notification was queued.
	Notified bool
	// Restored says that a snapshot replaced everything. No rows are listed.
	Restored bool
}

// NewStore returns a store that holds only the default namespace. Without a guard, it takes only commands that name no caller.
func NewStore(guard Guard) *Store {
	s := newEmptyStore()
	s.guard = guard
	tx := s.begin()
	namespaces.put(tx.txn, &Namespace{Name: DefaultNamespace, Description: "Default shared namespace"})
	s.commit(tx)
	return s
}

func newDB(tables ...*memdb.TableSchema) *memdb.MemDB {
	schema := &memdb.DBSchema{Tables: map[string]*memdb.TableSchema{}}
	for _, table := range tables {
		schema.Tables[table.Name] = table
	}
	db, err := memdb.NewMemDB(schema)
	must(err)
	return db
}

func newEmptyStore() *Store {
	db := newDB(
		namespaces.schema(), queues.schema(), checkpoints.schema(), tenants.schema(), runTimes.schema(), tokens.schema(), notifications.schema(),
		jobs.hot.schema(), allocations.hot.schema(), evaluations.hot.schema(), childBatches.hot.schema(), ledger.hot.schema(), tombstones.schema(),
	)
	return &Store{
		db:          db,
		results:     map[string]string{},
		lookups:     newLookups(),
		view:        &View{txn: reading(db), header: &Header{Format: 1}, outdated: make(chan struct{}), replaced: make(chan struct{})},
		subscribers: map[*func(*Changes)]struct{}{},
	}
}

// View returns the state as it is now.
func (s *Store) View() *View {
	s.published.RLock()
	defer s.published.RUnlock()
	return s.view
}

// Subscribe returns the state as it is now, and passes every later commit to
// notify, in order, before any reader can see it. notify holds up all writes
// and reads: it must be quick and must not call the store.
func (s *Store) Subscribe(notify func(*Changes)) (view *View, cancel func()) {
	s.published.Lock()
	defer s.published.Unlock()
	s.subscribers[&notify] = struct{}{}
	return s.view, func() {
		s.published.Lock()
		defer s.published.Unlock()
		delete(s.subscribers, &notify)
	}
}

// Header returns the state's identity, its time, and the indexes of its last changes.
func (v *View) Header() *Header { return v.header }

// Outdated returns a channel that closes once there is a newer view.
func (v *View) Outdated() <-chan struct{} { return v.outdated }

// Replaced returns a channel that closes once a snapshot has replaced the
// state. Whoever watches a single row must watch this too.
func (v *View) Replaced() <-chan struct{} { return v.replaced }

// transaction is a view that is being written. Commands check everything first
// and write afterwards, so that many can share one transaction and a refused
// one needs no rollback.
type transaction struct {
	View
	changes  Changes
	interner *interner
	*lookups
	// tally is set during a batch of dispatches.
	tally *tally
	// unwantedNominees are those that the command in hand has stopped.
	unwantedNominees []string
	// These three are the wall time, the caller and the limits of the command in hand.
	wall   int64
	caller Caller
	limits *Limits
}

func (tx *transaction) now() int64 { return tx.header.AppliedAt }

func (tx *transaction) nextSequence() uint64 {
	tx.header.Sequence++
	return tx.header.Sequence
}

func (s *Store) begin() *transaction {
	tx := &transaction{View: *s.View(), interner: &s.interner, lookups: s.lookups}
	tx.txn, tx.header = writing(s.db), copyOf(tx.header)
	tx.allocationIDs, tx.evaluationIDs = tx.allocationIDs.fork(), tx.evaluationIDs.fork()
	return tx
}

func (s *Store) commit(tx *transaction) {
	txn := tx.txn.flushed()
	s.published.Lock()
	defer s.published.Unlock()
	txn.Commit()
	s.publish(tx.View, tx.changes)
}

func (s *Store) publish(view View, changes Changes) {
	view.txn, view.outdated = reading(s.db), make(chan struct{})
	changes.Index, changes.View = view.header.Index, &view
	close(s.view.outdated)
	s.view = &view
	for notify := range s.subscribers {
		(*notify)(&changes)
	}
}
