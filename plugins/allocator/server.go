package allocator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/usher/usher/plugins/base"
)

// ProtocolVersion is the version of AllocatorService that this SDK speaks.
const ProtocolVersion = 1

// Serve runs this process as an allocator plugin. It is all that a plugin's
// main needs to call, and it does not return.
func Serve(allocator Allocator) {
	base.Serve(base.Allocator, base.Protocols{
		ProtocolVersion: func(registrar grpc.ServiceRegistrar) { Register(registrar, allocator) },
	})
}

// Register serves the allocator on a gRPC server of the caller's own.
func Register(registrar grpc.ServiceRegistrar, allocator Allocator) {
	RegisterAllocatorServiceServer(registrar, server{allocator: allocator})
}

// server puts an Allocator behind the gRPC service.
type server struct {
	UnimplementedAllocatorServiceServer
	allocator Allocator
}

func (s server) Configure(ctx context.Context, block *base.Block) (*Capabilities, error) {
	capabilities, err := s.allocator.Configure(ctx, block.Config())
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	return capabilities, nil
}

func (s server) Run(stream grpc.BidiStreamingServer[RunRequest, Report]) error {
	handover, err := receiveHandover(stream)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	link := &link{stream: stream, over: ctx.Done(), arrived: make(chan struct{}, 1)}
	orders := make(chan *Order)
	go func() {
		defer cancel()
		link.receive()
	}()
	go link.deliver(orders)
	return s.allocator.Run(ctx, Session{Handover: handover, Orders: orders, Report: link.report})
}

func receiveHandover(stream grpc.BidiStreamingServer[RunRequest, Report]) (*Handover, error) {
	var live []*LiveAllocation
	for {
		request, err := stream.Recv()
		if err != nil {
			return nil, fmt.Errorf("receiving the handover: %w", err)
		}
		live = append(live, request.GetHandoverPart().GetLive()...)
		if handover := request.GetHandover(); handover != nil {
			handover.Live = append(live, handover.Live...)
			return handover, nil
		}
	}
}

var errSessionOver = errors.New("the session with usher is over")

// link is the plugin's end of a session.
type link struct {
	stream grpc.BidiStreamingServer[RunRequest, Report]
	over   <-chan struct{}

	// sending keeps reports on the wire in the order of waiting.
	sending sync.Mutex

	mu        sync.Mutex
	waiting   []chan struct{} // One for each report sent and not committed.
	committed uint64
	backlog   []*Order
	arrived   chan struct{}
}

// receive never waits for the allocator, which may itself be waiting for an
// acknowledgement that is behind orders. The backlog is bounded by the
// allocations that usher has placed.
func (l *link) receive() {
	for {
		request, err := l.stream.Recv()
		if err != nil {
			return
		}
		l.mu.Lock()
		if order := request.GetOrder(); order != nil {
			l.backlog = append(l.backlog, order)
			select {
			case l.arrived <- struct{}{}:
			default:
			}
		}
		for ; l.committed < request.GetCommitted() && len(l.waiting) > 0; l.committed++ {
			close(l.waiting[0])
			l.waiting = l.waiting[1:]
		}
		l.mu.Unlock()
	}
}

func (l *link) deliver(orders chan<- *Order) {
	for {
		select {
		case <-l.arrived:
		case <-l.over:
			return
		}
		l.mu.Lock()
		backlog := l.backlog
		l.backlog = nil
		l.mu.Unlock()
		for _, order := range backlog {
			select {
			case orders <- order:
			case <-l.over:
				return
			}
		}
	}
}

func (l *link) report(ctx context.Context, report *Report) error {
	committed := make(chan struct{})
	l.sending.Lock()
	l.mu.Lock()
	l.waiting = append(l.waiting, committed)
	l.mu.Unlock()
	err := l.stream.Send(report)
	l.sending.Unlock()
	if err != nil {
		return fmt.Errorf("%w: %w", errSessionOver, err)
	}
	select {
	case <-committed:
		return nil
	case <-l.over:
		return errSessionOver
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s server) Logs(request *LogsRequest, stream grpc.ServerStreamingServer[LogsChunk]) error {
	return s.allocator.Logs(stream.Context(), request, chunkWriter{stream})
}

// chunkWriter sends what is written to it as chunks of bounded size.
type chunkWriter struct {
	stream grpc.ServerStreamingServer[LogsChunk]
}

func (w chunkWriter) At(offset int64) error { return w.stream.Send(&LogsChunk{Offset: &offset}) }

func (w chunkWriter) Write(data []byte) (int, error) {
	written := 0
	for chunk := range slices.Chunk(data, batchBytes) {
		// gRPC may keep a message after Send, and a Writer may not keep data.
		if err := w.stream.Send(&LogsChunk{Data: slices.Clone(chunk)}); err != nil {
			return written, err
		}
		written += len(chunk)
	}
	return written, nil
}
