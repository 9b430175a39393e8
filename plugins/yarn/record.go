package yarn

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/internal/yarn/appmaster"
	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

const (
	// recordFile is what supervise.sh leaves among a container's logs: a line with
	// its process ID and, if the task ended by itself, one with the exit code.
	recordFile    = "usher-record"
	maxRecordSize = 64
	recordTimeout = 10 * time.Second
	// maxRecordReads bounds the open sockets, since a whole application may end at once.
	maxRecordReads = 64
)

// cluster reads records from the nodes' web ports, and leaves other calls to Hadoop RPC.
type cluster struct {
	rpc      protocol.Transport
	settings settings
	reads    chan struct{}
}

func (c cluster) Do(ctx context.Context, call protocol.Call) (proto.Message, error) {
	request, ok := call.Request.(*protocol.RecordRequest)
	if !ok {
		return c.rpc.Do(ctx, call)
	}
	select {
	case c.reads <- struct{}{}:
		defer func() { <-c.reads }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, recordTimeout)
	defer cancel()
	log := &nodeLog{settings: c.settings, name: recordFile, offset: maxRecordSize, fromEnd: true, details: map[string]string{
		appmaster.DetailContainer: request.Id.Name(), appmaster.DetailNodeWeb: request.WebAddress,
	}}
	var text strings.Builder
	if _, err := log.copyTail(ctx, maxRecordSize, &text); errors.Is(err, errNoLog) {
		return &protocol.RecordResponse{}, nil
	} else if err != nil {
		return nil, err
	}
	return parseRecord(text.String()), nil
}

func parseRecord(text string) *protocol.RecordResponse {
	record := &protocol.RecordResponse{Launched: true}
	if lines := strings.Split(text, "\n"); len(lines) == 3 {
		if code, err := strconv.ParseUint(lines[1], 10, 8); err == nil {
			record.ExitCode = new(int32(code))
		}
	}
	return record
}
