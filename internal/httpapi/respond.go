package httpapi

import (
	"bufio"
	"cmp"
	"encoding/json"
	"iter"
	"net/http"
	"strconv"
	"time"

	"github.com/hashicorp/go-hclog"
)

// list is an answer that is sent as a JSON array, one entry at a time, so that a million need no more memory than one.
type list iter.Seq[any]

func listOf[Row, Entry any](rows iter.Seq[Row], convert func(Row) Entry) list {
	return func(yield func(any) bool) {
		for row := range rows {
			if !yield(convert(row)) {
				return
			}
		}
	}
}

// null is an answer of JSON's null, where nil would be no answer.
var null = json.RawMessage("null")

func (r *request) respond(logger hclog.Logger, answer any) {
	if answer == nil {
		return
	}
	r.w.Header().Set("Content-Type", "application/json")
	var err error
	if entries, ok := answer.(list); ok {
		err = r.sendList(entries)
	} else {
		var encoded []byte
		if encoded, err = r.encode(answer); err == nil {
			r.pace.yield()
			_, _ = r.w.Write(append(encoded, '\n'))
		}
	}
	if err != nil {
		if r.Context().Err() == nil {
			logger.Error("cannot encode an answer", "path", r.URL.EscapedPath(), "error", err)
		}
		// The status may have gone out, and a cut connection is the one way left to say that this is not the whole answer.
		panic(http.ErrAbortHandler)
	}
}

func (r *request) encode(value any) ([]byte, error) {
	if r.flag("pretty") {
		return json.MarshalIndent(value, "", "    ")
	}
	return json.Marshal(value)
}

func (r *request) sendList(entries list) error {
	out := bufio.NewWriterSize(listWriter{r}, 32<<10)
	defer func() { _ = http.NewResponseController(r.w).SetWriteDeadline(time.Time{}) }()
	_ = out.WriteByte('[')
	separator := ""
	for entry := range entries {
		encoded, err := r.encode(entry)
		if err := cmp.Or(err, r.spend(1)); err != nil {
			return err
		}
		_, _ = out.WriteString(separator)
		if _, err := out.Write(encoded); err != nil {
			return nil // The client has gone.
		}
		separator = ","
	}
	_, _ = out.WriteString("]\n")
	_ = out.Flush()
	return nil
}

// listStall is how long a client may leave a list unread. Meanwhile the state that it lists cannot be freed.
const listStall = time.Minute

// listWriter keeps a slow client from holding a turn, or an old state.
type listWriter struct{ *request }

func (w listWriter) Write(data []byte) (int, error) {
	_ = http.NewResponseController(w.w).SetWriteDeadline(time.Now().Add(listStall)) // If that fails, the usual deadline stands.
	w.pace.yield()
	return w.w.Write(data)
}

// setIndex never gives 0, with which a client's next query would not block.
func (r *request) setIndex(index uint64) {
	r.w.Header().Set("X-Nomad-Index", strconv.FormatUint(max(index, 1), 10))
}
