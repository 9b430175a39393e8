package cluster

import (
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/hashicorp/raft"

	"github.com/usher/usher/state"
)

// Snapshot is a backup of the state, as one gzip stream.
type Snapshot struct {
	io.ReadCloser
	Size  int64
	Index uint64
	// Digest is the value for the HTTP header of that name, as Nomad's client checks it.
	Digest string
}

// Snapshot backs up this server's state as it is now. The caller closes it.
func (o *Operator) Snapshot() (*Snapshot, error) {
	if o.node.raft.CommitIndex() == 0 {
		return nil, fmt.Errorf("%w: this server has had no leader since it started, so it has not applied its log, and its snapshot would lack the latest writes", ErrNoQuorum)
	}
	view, hash := o.node.store.View(), sha256.New()
	file, size, err := o.spool(func(to io.Writer) error {
		packed, _ := gzip.NewWriterLevel(io.MultiWriter(to, hash), gzip.BestSpeed) // The level is valid.
		return errors.Join(view.Save(packed), packed.Close())
	})
	if err != nil {
		return nil, err
	}
	return &Snapshot{ReadCloser: file, Size: size, Index: view.Header().Index, Digest: "sha-256=" + base64.StdEncoding.EncodeToString(hash.Sum(nil))}, nil
}

// spool returns what write produces as a nameless file, for readers that must know its size first.
func (o *Operator) spool(write func(io.Writer) error) (*os.File, int64, error) {
	file, err := os.CreateTemp(o.node.disk.dir.raftPath(), "spool-")
	if err != nil {
		return nil, 0, err
	}
	err = errors.Join(os.Remove(file.Name()), write(file))
	size, sizeErr := file.Seek(0, io.SeekCurrent)
	_, rewindErr := file.Seek(0, io.SeekStart)
	if err := errors.Join(err, sizeErr, rewindErr); err != nil {
		return nil, 0, errors.Join(fmt.Errorf("the snapshot cannot be written in data_dir: %w", err), file.Close())
	}
	return file, size, nil
}

// Restore replaces the whole cluster's state with a backup's. A backup that
// cannot be read changes nothing. It must run on the leader.
func (o *Operator) Restore(ctx context.Context, from io.Reader) error {
	loaded, err := readBackup(from, wholeOnly(func() (state.Archive, error) { return o.node.disk.archives.New() }))
	if err != nil {
		return err
	}
	defer loaded.DiscardArchive()
	if err := o.node.checkFormat(loaded.View().Header().Format); err != nil {
		return err
	}

	o.node.interlude.Lock()
	defer o.node.interlude.Unlock()
	s := o.node.currentSpell()
	if s == nil {
		return o.node.notLeading()
	}
	// Nothing that was decided on the old state may be applied to the new.
	s.end()
	<-s.over
	if err := o.node.commit(ctx, o.node.raft.Barrier(applyTimeout)); err != nil {
		return err
	}

	paused := loaded.PrepareRestore(o.node.store.View(), time.Now().UnixMilli())
	// The backup and its new epoch go in as one, so no leader ever holds the old allocations under an old epoch.
	if err := raiseEpoch(loaded, o.node.store.View().Header().Epoch); err != nil {
		return err
	}
	view := loaded.View()
	file, size, err := o.spool(view.Save)
	if err != nil {
		return err
	}
	defer file.Close()
	meta := &raft.SnapshotMeta{Version: raft.SnapshotVersionMax, Index: view.Header().Index, Size: size}
	// From here on, a client that hangs up stops nothing.
	if err := o.node.await(o.node.ctx, futureFunc(func() error { return o.node.raft.Restore(meta, file, applyTimeout) })); err != nil {
		return fmt.Errorf("%w (%w): restore again once the cluster has a leader", ErrOutcomeUnknown, err)
	}
	o.node.logger.Warn("restored a snapshot", "index", meta.Index, "epoch", view.Header().Epoch)
	if len(paused) > 0 {
		o.node.logger.Warn("paused queues whose jobs may have run since the snapshot: stop those that did, and resume the queues", "queues", paused)
	}
	return nil
}

type futureFunc func() error

func (f futureFunc) Error() error { return f() }

// raiseEpoch lifts a store's epoch above its own and another. Allocators fence
// by (epoch, term), and terms start again on a rebuilt cluster, whose
// predecessor's epoch is lost: only the clock is sure to be above that,
// and only if it counts more finely than a cluster can be rebuilt.
func raiseEpoch(store *state.Store, other uint64) error {
	header := store.View().Header()
	epoch := max(header.Epoch+1, other+1, uint64(max(0, time.Now().UnixMilli())))
	_, err := store.Apply(header.Index, &state.Command{Format: 1, Action: &state.Command_SetIdentity{SetIdentity: &state.SetIdentity{Epoch: epoch}}})
	return err
}
