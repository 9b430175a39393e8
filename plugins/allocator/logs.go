package allocator

import "io"

// LogWriter takes a log, and word of where in the log it is. The writer that
// usher passes to Allocator.Logs is one.
type LogWriter interface {
	io.Writer
	// At says that the next byte written is at this offset, counted from the
	// first byte that the task ever printed.
	At(offset int64) error
}

// LogAt tells out, if it is a LogWriter, where its next byte is. Logs should
// call it on finding where a request with FromEnd starts, so that the reader can
// resume, and on passing over output that is no longer kept, so that it is told.
func LogAt(out io.Writer, offset int64) error {
	if log, ok := out.(LogWriter); ok {
		return log.At(offset)
	}
	return nil
}
