//go:build !linux

package durable

// SyncData returns once a file's content and size are on disk.
func SyncData(file File) error { return file.Sync() }
