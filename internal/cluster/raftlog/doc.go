// Package raftlog keeps raft's log and vote in files that are only appended to.
//
// A write costs one disk sync, and compaction removes whole files. raft-boltdb
// needs two syncs, never shrinks its file and keeps it in resident memory, and
// raft-wal v0.4.0 lacks the fixes for tail truncation and failed writes.
//
// # Format
//
// A folder holds segments, numbered without a gap, and the file "newest", which
// has the last one's number as text. In a segment, numbers are little-endian.
//
//	segment  "usherlog", format (4), salt (4), checksum (4), frames; in the last segment, then zeros
//	frame    length (4), checksum of the record (4), checksum of the salt, the frame's offset and those two (4), record
//	record   'e', entries | 'd', first (8), last (8) | 'v', the vote as JSON
//	entry    index (8), term (8), time (8), type (1), length of data (4), length of extensions (4), data, extensions
//
// Every change is a record, deletions too, and opening plays them in order.
// Each segment begins with the vote, so the older ones can go.
//
// # Crashes and damage
//
// A frame is synced before the next is written, so a crash can tear only the
// last, which was never acknowledged and is dropped. A bad frame with another
// after it is damage, and the log refuses to open. The salt keeps a user's data
// from passing for a frame. Two things are taken on trust: that writing part of
// a disk block cannot spoil the rest, and that a bad last frame is a torn one.
// A missing segment is damage too, unless it is the oldest.
package raftlog
