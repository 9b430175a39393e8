package api

// LogFrame is one line of a log's stream: Nomad's StreamFrame, with one more
// field. An empty one is a heartbeat.
type LogFrame struct {
	// Offset is where the next byte of the log is, so asking for it resumes the
	// log. With origin=end, that holds only after a LogStarts.
	Offset int64  `json:",omitempty"`
	Data   []byte `json:",omitempty"`
	File   string `json:",omitempty"`
	// FileEvent is LogStarts or LogDropped in a frame without data.
	FileEvent string `json:",omitempty"`
	// Dropped is how many bytes just before Offset are no longer kept.
	Dropped int64 `json:",omitempty"`
}

// The events of a LogFrame.
const (
	// LogStarts opens a stream with origin=end, if the allocator can tell where that is.
	LogStarts = "log starts"
	// LogDropped stands for output that rotation has dropped.
	LogDropped = "output dropped"
)
