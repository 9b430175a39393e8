package rpc

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

func TestDigestMatchesTheExampleInRFC2831(t *testing.T) {
	d := &digest{user: "chris", password: "secret", clientNonce: "OA6MHXh6VqTrRk"}
	response, err := d.respond(&Sasl_Offer{Protocol: new("imap"), ServerId: new("elwood.innosoft.com")},
		[]byte(`realm="elwood.innosoft.com",nonce="OA6MG9tEQGm2hh",qop="auth",algorithm=md5-sess,charset=utf-8`))
	require.NoError(t, err)
	require.Equal(t, "d388dad90d4bbd760a152321f2143af7", directives(response)["response"])

	_, err = d.finish([]byte("rspauth=ea40f60335c427b5527b84dbabcdfffd"))
	require.NoError(t, err)
	_, err = d.finish([]byte("rspauth=ea40f60335c427b5527b84dbabcdfffe"))
	require.ErrorContains(t, err, "could not prove")
}

// serve listens on loopback, and returns the address and a count of the connections.
func serve(t *testing.T, handle func(net.Conn)) (string, *atomic.Int32) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	connections := new(atomic.Int32)
	go func() {
		for {
			socket, err := listener.Accept()
			if err != nil {
				return
			}
			connections.Add(1)
			go func() {
				defer socket.Close()
				handle(socket)
			}()
		}
	}()
	return listener.Addr().String(), connections
}

// answering answers every call, and every SASL message, with one body or exception.
func answering(body proto.Message, exception string) func(net.Conn) {
	return func(socket net.Conn) {
		_, err := io.ReadFull(socket, make([]byte, 7))
		for err == nil {
			var frame []byte
			var request RequestHeader
			if frame, err = readFrame(socket); err == nil {
				_, err = cutMessage(frame, &request)
			}
			if err != nil || request.GetCallId() == contextCallID {
				continue
			}
			header := &ResponseHeader{CallId: uint32(request.GetCallId()), ExceptionClass: exception}
			if exception != "" {
				header.Status = 1
			}
			err = writeFrame(socket, header, body)
		}
	}
}

func client(t *testing.T, addresses ...string) *Client {
	var managers []Manager
	for _, address := range addresses {
		managers = append(managers, Manager{Client: address, Scheduler: address})
	}
	c := NewClient(managers, "user")
	t.Cleanup(c.Close)
	return c
}

var (
	newApplication = protocol.Call{Request: &protocol.NewApplicationRequest{}}
	created        = &protocol.NewApplicationResponse{Application: &protocol.ApplicationID{Id: 7}}
)

func TestClientFindsTheActiveManagerAndStaysWithIt(t *testing.T) {
	standby, standbyConnections := serve(t, answering(created, "org.apache.hadoop.ipc.StandbyException"))
	active, activeConnections := serve(t, answering(created, ""))
	c := client(t, standby, active)

	_, err := c.Do(t.Context(), newApplication)
	require.True(t, protocol.Is(err, protocol.Standby))
	require.ErrorContains(t, err, standby)
	for range 3 {
		response, err := c.Do(t.Context(), newApplication)
		require.NoError(t, err)
		require.True(t, proto.Equal(created, response))
	}
	require.EqualValues(t, 1, standbyConnections.Load())
	require.EqualValues(t, 1, activeConnections.Load())
}

func TestAWebPortIsRecognized(t *testing.T) {
	web, _ := serve(t, func(socket net.Conn) {
		_, _ = io.WriteString(socket, "HTTP/1.1 400 Bad Request\r\n\r\n")
		_, _ = io.Copy(io.Discard, socket)
	})
	_, err := client(t, web).Do(t.Context(), newApplication)
	require.ErrorContains(t, err, web+": the answer is not Hadoop RPC")
}

func TestAnotherMechanismIsRefusedByName(t *testing.T) {
	offers := &Sasl{State: Sasl_STATE_NEGOTIATE.Enum(), Offers: []*Sasl_Offer{{Method: new("TOKEN"), Mechanism: new("SCRAM-SHA-256")}}}
	node, _ := serve(t, answering(offers, ""))
	_, err := client(t).Do(t.Context(), protocol.Call{Request: &protocol.StartRequest{}, Node: node, Token: &protocol.Token{}})
	require.ErrorContains(t, err, "TOKEN/SCRAM-SHA-256")
	require.ErrorIs(t, err, protocol.ErrNotSent)
}

func TestACallThatMayHaveArrivedIsNotMarkedUnsent(t *testing.T) {
	silent, _ := serve(t, func(socket net.Conn) { _, _ = io.Copy(io.Discard, socket) })
	ctx, cancel := context.WithCancel(t.Context())
	connection, err := dial(ctx, silent, protocol.ClientService, "user", nil)
	require.NoError(t, err)
	time.AfterFunc(10*time.Millisecond, cancel)
	_, err = connection.call(ctx, newApplication)
	require.ErrorIs(t, err, context.Canceled)
	require.NotErrorIs(t, err, protocol.ErrNotSent)
}

// FuzzAnswers feeds a connection whatever a server might send.
func FuzzAnswers(f *testing.F) {
	sasl := &ResponseHeader{CallId: 1<<32 + saslCallID}
	offer := &Sasl_Offer{Method: new("TOKEN"), Mechanism: new("DIGEST-MD5"), Challenge: []byte(`nonce="n",qop="auth"`)}
	var seed bytes.Buffer
	require.NoError(f, writeFrame(&seed, sasl, &Sasl{State: Sasl_STATE_NEGOTIATE.Enum(), Offers: []*Sasl_Offer{offer}}))
	require.NoError(f, writeFrame(&seed, sasl, &Sasl{Token: []byte("rspauth=0")}))
	f.Add(seed.Bytes())
	f.Add([]byte{0x07, 0xff, 0xff, 0xff, 0x01})
	f.Fuzz(func(t *testing.T, answers []byte) {
		c := &conn{stream: struct {
			io.Reader
			io.Writer
		}{bytes.NewReader(answers), io.Discard}}
		// No fixed answer can hold the proof for a fresh nonce.
		require.Error(t, c.authenticate(newDigest(&protocol.Token{Password: []byte("secret")})))
		_ = c.receive(0, &protocol.AllocateResponse{})
	})
}
