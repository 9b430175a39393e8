package supervisor

import (
	"errors"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/usher/usher/plugins/local/internal/workdir"
)

// output copies one stream of a task to its log.
type output struct {
	pipe  *os.File
	log   *workdir.LogWriter
	fault error // The first failure to write.
	done  chan struct{}
}

var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// capture returns the file for the task to write to, which the caller closes.
func capture(log *workdir.LogWriter, user *syscall.Credential) (*output, *os.File, error) {
	read, write, err := outputPipe()
	if err != nil {
		return nil, nil, err
	}
	if user != nil {
		_ = write.Chown(int(user.Uid), int(user.Gid)) // On Linux, opening /dev/stdout needs it.
	}
	o := &output{pipe: read, log: log, done: make(chan struct{})}
	go o.copy()
	return o, write, nil
}

// copy reads on when the disk is full, so that the task does not hang.
func (o *output) copy() {
	defer close(o.done)
	defer o.pipe.Close()
	buffer := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buffer)
	for {
		n, err := o.pipe.Read(buffer[:])
		o.write(buffer[:n])
		if errors.Is(err, os.ErrDeadlineExceeded) {
			o.drain(buffer[:])
		}
		if err != nil {
			break
		}
	}
	if err := o.log.Close(); o.fault == nil {
		o.fault = err
	}
}

// drain takes what the pipe holds now, without waiting for its end: a process
// outside the task may have been handed it.
func (o *output) drain(buffer []byte) {
	const largestPipe = 1 << 20
	raw, err := o.pipe.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		for total := 0; total < largestPipe; {
			n, _ := syscall.Read(int(fd), buffer)
			if n <= 0 {
				return
			}
			o.write(buffer[:n])
			total += n
		}
	})
}

func (o *output) write(data []byte) {
	if _, err := o.log.Write(data); o.fault == nil {
		o.fault = err
	}
}

// finish returns once all that the task wrote is in its log.
func (o *output) finish() error {
	if o == nil {
		return nil
	}
	o.log.Hurry()
	_ = o.pipe.SetReadDeadline(time.Unix(1, 0))
	<-o.done
	return o.fault
}
