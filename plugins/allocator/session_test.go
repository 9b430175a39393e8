package allocator

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/base"
)

// script is an allocator whose Run is a function.
type script func(context.Context, Session) error

func (s script) Run(ctx context.Context, session Session) error { return s(ctx, session) }

func (script) Configure(_ context.Context, config base.Config) (*Capabilities, error) {
	return &Capabilities{}, config.Decode(&struct{}{})
}

func (script) Logs(_ context.Context, request *LogsRequest, out io.Writer) error {
	_, err := out.Write(make([]byte, request.Offset))
	return err
}

// remote keeps gRPC's default limit of 4 MiB on a message, in both directions.
func remote(t *testing.T, run script) Allocator {
	socket, server := bufconn.Listen(1<<16), grpc.NewServer()
	Register(server, run)
	go func() { _ = server.Serve(socket) }()
	t.Cleanup(server.Stop)
	conn, err := grpc.NewClient("passthrough:test", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return socket.DialContext(ctx) }))
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	return NewClient(conn)
}

var errDone = errors.New("done")

func allocations(count, size int) (list []*Allocation) {
	for i := range count {
		list = append(list, &Allocation{Id: fmt.Sprint(i), Job: make([]byte, size)})
	}
	return list
}

func TestLargeHandoverAndOrderArriveWhole(t *testing.T) {
	handover := &Handover{Fence: &Fence{Term: 3}, Queue: "q", Checkpoint: []byte("here")}
	order := &Order{Start: allocations(2000, 5000), Stop: []string{"a", "b"}}
	for _, allocation := range order.Start {
		handover.Live = append(handover.Live, &LiveAllocation{Allocation: allocation})
	}
	orders := make(chan *Order, 1)
	orders <- order

	received := make(chan proto.Message, 2)
	err := remote(t, func(_ context.Context, session Session) error {
		whole := new(Order)
		for len(whole.Stop) == 0 { // Stops come last.
			proto.Merge(whole, <-session.Orders)
		}
		received <- session.Handover
		received <- whole
		return errDone
	}).Run(t.Context(), Session{Handover: handover, Orders: orders})
	require.EqualError(t, err, "done")
	require.True(t, proto.Equal(handover, <-received))
	require.True(t, proto.Equal(order, <-received))
}

func TestOrdersPileUpWhileAReportWaits(t *testing.T) {
	const count = 500 // 25 MB, far beyond any window of gRPC's.
	orders := make(chan *Order)
	// Each side waits for the other in the worst way: the plugin reads no order
	// until its report is committed, and the commit waits for room to order.
	err := remote(t, func(ctx context.Context, session Session) error {
		if err := session.Report(ctx, &Report{}); err != nil {
			return err
		}
		for i := range count {
			if id := (<-session.Orders).Start[0].Id; id != fmt.Sprint(i) {
				return fmt.Errorf("order %d is for %s", i, id)
			}
		}
		return errDone
	}).Run(t.Context(), Session{Orders: orders, Report: func(context.Context, *Report) error {
		for _, allocation := range allocations(count, 50_000) {
			orders <- &Order{Start: []*Allocation{allocation}}
		}
		return nil
	}})
	require.EqualError(t, err, "done")
}

func TestReportReturnsOnlyOnceCommitted(t *testing.T) {
	var committed sync.Map
	err := remote(t, func(ctx context.Context, session Session) error {
		var reporters sync.WaitGroup
		for i := range 200 {
			reporters.Go(func() {
				err := session.Report(ctx, &Report{Checkpoint: []byte(fmt.Sprint(i))})
				if _, ok := committed.Load(fmt.Sprint(i)); err != nil || !ok {
					t.Errorf("report %d returned %v, committed: %t", i, err, ok)
				}
			})
		}
		reporters.Wait()
		return errDone
	}).Run(t.Context(), Session{Report: func(_ context.Context, report *Report) error {
		committed.Store(string(report.Checkpoint), true)
		return nil
	}})
	require.EqualError(t, err, "done")
}

func TestFailedCommitEndsBothSides(t *testing.T) {
	seen := make(chan error, 1)
	err := remote(t, func(ctx context.Context, session Session) error {
		err := session.Report(context.Background(), &Report{})
		<-ctx.Done()
		seen <- err
		return nil
	}).Run(t.Context(), Session{Report: func(context.Context, *Report) error { return errDone }})
	require.ErrorIs(t, err, errDone)
	require.ErrorIs(t, <-seen, errSessionOver)
}

func TestRunThatJustReturnsIsAnError(t *testing.T) {
	err := remote(t, func(context.Context, Session) error { return nil }).Run(t.Context(), Session{})
	require.ErrorContains(t, err, "without a reason")
}

func TestRefusedConfigReadsPlainly(t *testing.T) {
	_, err := remote(t, nil).Configure(t.Context(), base.Config{File: "a.hcl", Line: 7, Body: []byte("x = 1")})
	require.Regexp(t, `^a.hcl:7,`, err)
	require.Equal(t, codes.InvalidArgument, status.Code(err))
}

func TestLargeLogWriteIsChunked(t *testing.T) {
	var out bytes.Buffer
	require.NoError(t, remote(t, nil).Logs(t.Context(), &LogsRequest{Offset: 9 << 20}, &out))
	require.Equal(t, 9<<20, out.Len())
}
