package allocator

import (
	"context"
	"errors"
	"io"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/usher/usher/plugins/base"
)

// batchBytes bounds a message of a session, unless one allocation is larger.
const batchBytes = 1 << 20

// NewClient returns the allocator that is served at the other end of conn.
func NewClient(conn grpc.ClientConnInterface) Allocator {
	return client{NewAllocatorServiceClient(conn)}
}

type client struct{ service AllocatorServiceClient }

func (c client) Configure(ctx context.Context, config base.Config) (*Capabilities, error) {
	capabilities, err := c.service.Configure(ctx, config.Block())
	return capabilities, plainError(ctx, err)
}

// Run commits reports one at a time while another goroutine sends orders, so
// that neither waits for the other.
func (c client) Run(ctx context.Context, session Session) error {
	var sender sync.WaitGroup
	defer sender.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	stream, err := c.service.Run(ctx)
	if err != nil {
		return plainError(ctx, err)
	}
	var sending sync.Mutex
	send := func(request *RunRequest) {
		sending.Lock()
		defer sending.Unlock()
		_ = stream.Send(request) // A failure ends the stream, and Recv has the cause.
	}
	sender.Go(func() {
		sendHandover(session.Handover, send)
		sendOrders(ctx, session.Orders, send)
	})

	for committed := uint64(1); ; committed++ {
		report, err := stream.Recv()
		if errors.Is(err, io.EOF) && ctx.Err() == nil {
			return errors.New("the allocator ended its session without a reason")
		} else if err != nil {
			return plainError(ctx, err)
		}
		if err := session.Report(ctx, report); err != nil {
			return err
		}
		send(&RunRequest{Kind: &RunRequest_Committed{Committed: committed}})
	}
}

func sendHandover(handover *Handover, send func(*RunRequest)) {
	for _, live := range batches(handover.GetLive(), func(live *LiveAllocation) int { return proto.Size(live) }) {
		send(&RunRequest{Kind: &RunRequest_HandoverPart{HandoverPart: &HandoverPart{Live: live}}})
	}
	// A shallow copy without the live allocations, whatever fields are added later.
	rest := new(Handover)
	for field, value := range handover.ProtoReflect().Range {
		rest.ProtoReflect().Set(field, value)
	}
	rest.Live = nil
	send(&RunRequest{Kind: &RunRequest_Handover{Handover: rest}})
}

func sendOrders(ctx context.Context, orders <-chan *Order, send func(*RunRequest)) {
	for {
		select {
		case <-ctx.Done():
			return
		case order, open := <-orders:
			if !open {
				return
			}
			for _, start := range batches(order.GetStart(), func(a *Allocation) int { return proto.Size(a) }) {
				send(&RunRequest{Kind: &RunRequest_Order{Order: &Order{Start: start}}})
			}
			for _, stop := range batches(order.GetStop(), func(id string) int { return len(id) }) {
				send(&RunRequest{Kind: &RunRequest_Order{Order: stopsOf(order, stop)}})
			}
		}
	}
}

// stopsOf returns an order for some of another's stops, each with its grace.
func stopsOf(order *Order, ids []string) *Order {
	part := &Order{Stop: ids, Grace: map[string]*durationpb.Duration{}}
	for _, id := range ids {
		if grace := order.Grace[id]; grace != nil {
			part.Grace[id] = grace
		}
	}
	return part
}

// batches cuts items into runs of at most batchBytes, or of one item.
func batches[T any](items []T, size func(T) int) [][]T {
	const framing = 6 // An item's tag and length, at most.
	var runs [][]T
	start, total := 0, 0
	for i, item := range items {
		bytes := size(item) + framing
		if i > start && total+bytes > batchBytes {
			runs = append(runs, items[start:i])
			start, total = i, 0
		}
		total += bytes
	}
	if start < len(items) {
		runs = append(runs, items[start:])
	}
	return runs
}

func (c client) Logs(ctx context.Context, request *LogsRequest, out io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.service.Logs(ctx, request)
	if err != nil {
		return plainError(ctx, err)
	}
	for {
		chunk, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return plainError(ctx, err)
		}
		if chunk.Offset != nil {
			if err := LogAt(out, chunk.GetOffset()); err != nil {
				return err
			}
		}
		if len(chunk.GetData()) == 0 {
			continue
		}
		if _, err := out.Write(chunk.GetData()); err != nil {
			return err
		}
	}
}

// plainError takes gRPC's wrapping off an error, since users read it.
func plainError(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return remoteError{status.Convert(err)}
}

// remoteError prints as the plugin's own message, and keeps the gRPC code.
type remoteError struct{ status *status.Status }

func (e remoteError) Error() string              { return e.status.Message() }
func (e remoteError) GRPCStatus() *status.Status { return e.status }
