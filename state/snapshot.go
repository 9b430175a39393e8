package state

import (
	"bufio"
	"encoding/binary"
	"hash/crc32"
	"io"
	"slices"
)

// A snapshot is this line, then frames, each after its length as four bytes.
const snapshotMagic = "usher snapshot\n"

// maxFrame is far above any row, and keeps a corrupt length from being allocated.
const maxFrame = 128 << 20

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Save writes a whole snapshot. Equal states give equal bytes, whatever each has archived.
func (v *View) Save(to io.Writer) error { return v.save(to, nil, nil) }

// save writes an increment if it is told of the rest.
func (v *View) save(to io.Writer, rest *Archived, specs []*ArchivedSpec) error {
	out := frameWriter{to: bufio.NewWriterSize(to, 1<<16)}
	out.writeBytes([]byte(snapshotMagic))
	out.write(&Frame{Item: &Frame_Header{v.header}})
	if rest != nil {
		out.write(&Frame{Item: &Frame_Archived{rest}})
	}
	shared := map[*Spec]uint32{}
	for i, spec := range specs {
		shared[spec.Spec] = uint32(i + 1)
		out.write(&Frame{Item: &Frame_ArchivedSpec{spec}})
	}
	for row := range namespaces.all(v.txn) {
		out.write(&Frame{Item: &Frame_Namespace{row}})
	}
	for row := range tokens.all(v.txn) {
		out.write(&Frame{Item: &Frame_Token{row}})
	}
	for row := range queues.all(v.txn) {
		out.write(&Frame{Item: &Frame_Queue{row}})
	}
	for row := range checkpoints.all(v.txn) {
		out.write(&Frame{Item: &Frame_Checkpoint{row}})
	}
	for row := range tenants.all(v.txn) {
		out.write(&Frame{Item: &Frame_Tenant{row}})
	}
	for row := range runTimes.all(v.txn) {
		out.write(&Frame{Item: &Frame_RunTimes{row}})
	}
	for row := range ledger.scan(v, everything) {
		out.write(&Frame{Item: &Frame_LedgerPage{row}})
	}
	for row := range jobs.scan(v, everything) {
		out.write(jobFrame(row, shared))
	}
	for row := range childBatches.scan(v, everything) {
		out.write(&Frame{Item: &Frame_ChildBatch{row}})
	}
	for row := range notifications.all(v.txn) {
		out.write(&Frame{Item: &Frame_Notification{row}})
	}
	for row := range allocations.scan(v, everything) {
		out.write(&Frame{Item: &Frame_Allocation{row}})
	}
	for row := range evaluations.scan(v, everything) {
		out.write(&Frame{Item: &Frame_Evaluation{row}})
	}
	for _, record := range v.encodedRecords(0, false) {
		out.write(&Frame{Item: &Frame_Record{record}})
	}
	for _, receipt := range v.receipts {
		out.write(&Frame{Item: &Frame_Receipt{decodeReceipt(receipt.requestID(), receipt.encoded())}})
	}
	out.write(&Frame{Item: &Frame_Checksum{out.checksum}})
	if out.err != nil {
		return out.err
	}
	return out.to.Flush()
}

// jobFrame writes a parent's spec once, however many children share it.
func jobFrame(job *Job, shared map[*Spec]uint32) *Frame {
	number, written := shared[job.Spec]
	if written {
		job = copyOf(job)
		job.Spec = nil
	} else if job.Spec.hasChildren() {
		number = uint32(len(shared) + 1)
		shared[job.Spec] = number
	}
	return &Frame{Item: &Frame_Job{job}, SharedSpec: number}
}

// frameWriter keeps its first error, so that callers check once.
type frameWriter struct {
	to       *bufio.Writer
	buffer   []byte
	checksum uint32
	err      error
}

func (w *frameWriter) write(frame *Frame) {
	if w.err != nil {
		return
	}
	size := frame.SizeVT()
	w.buffer = slices.Grow(w.buffer[:0], 4+size)[:4+size]
	binary.BigEndian.PutUint32(w.buffer, uint32(size))
	if _, w.err = frame.MarshalToSizedBufferVT(w.buffer[4:]); w.err == nil {
		w.writeBytes(w.buffer)
	}
}

func (w *frameWriter) writeBytes(data []byte) {
	w.checksum = crc32.Update(w.checksum, castagnoli, data)
	_, w.err = w.to.Write(data)
}
