//go:build !linux

package durable

import "os"

// SyncData returns once a file's content and size are on disk.
func SyncData(file *os.File) error { return file.Sync() }
