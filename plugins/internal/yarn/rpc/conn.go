package rpc

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/google/uuid"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

const (
	rpcVersion   = 9
	authNone     = 0x00
	authSasl     = 0xDF
	kindProtobuf = 2

	// Messages that are not calls have these call IDs.
	contextCallID = -3
	saslCallID    = -33

	// maxFrame is Hadoop's own default limit on a response.
	maxFrame = 128 << 20
)

var errNotHadoop = errors.New("the answer is not Hadoop RPC; check the port")

// conn is an authenticated connection that carries one call at a time.
type conn struct {
	socket net.Conn
	// stream carries the frames. It is the socket, or a SASL security layer over it.
	stream   io.ReadWriter
	clientID uuid.UUID
	nextCall int32
}

// dial connects as user, or through the mechanism if there is one.
func dial(ctx context.Context, address string, service protocol.Service, user string, auth mechanism) (*conn, error) {
	dialer := net.Dialer{Timeout: dialTimeout}
	socket, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	c := &conn{socket: socket, stream: socket, clientID: uuid.New()}
	defer context.AfterFunc(ctx, c.close)()
	if err := c.greet(service, user, auth); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *conn) close() { _ = c.socket.Close() }

func (c *conn) greet(service protocol.Service, user string, auth mechanism) error {
	preamble := []byte{'h', 'r', 'p', 'c', rpcVersion, 0, authNone}
	greeting := &ConnectionContext{Service: string(service), User: &ConnectionContext_User{Name: user}}
	if auth != nil {
		preamble[6] = authSasl
	}
	// A token names its user, and Hadoop refuses any other. A principal must act as a user:
	// YARN records an owner's short name, and shows the application's token only to that name.
	if _, byToken := auth.(*digest); byToken {
		greeting.User = nil
	}
	if _, err := c.stream.Write(preamble); err != nil {
		return err
	}
	if auth != nil {
		if err := c.authenticate(auth); err != nil {
			return err
		}
	}
	return c.deliver(contextCallID, greeting)
}

// call makes one call. The connection is of no more use after an error.
func (c *conn) call(ctx context.Context, call protocol.Call) (proto.Message, error) {
	defer context.AfterFunc(ctx, c.close)()
	service, method, response := call.Method()
	id := c.nextCall
	c.nextCall = max(id+1, 0) // Negative IDs are reserved.
	err := c.deliver(id, &MethodHeader{Method: method, Service: string(service), Version: 1}, call.Request)
	if err == nil {
		err = c.receive(id, response)
	}
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("no answer to %s: %w", method, ctx.Err())
	}
	return response, err
}

// deliver sends a message. Hadoop refuses a client by saying why and hanging up, which
// can break a write that is under way, so then it returns what Hadoop said.
func (c *conn) deliver(callID int32, body ...proto.Message) error {
	err := c.send(callID, body...)
	if _, broken := errors.AsType[*net.OpError](err); broken {
		if refusal, ok := errors.AsType[*protocol.Exception](c.receive(callID, new(Sasl))); ok {
			return refusal
		}
	}
	return err
}

func (c *conn) send(callID int32, body ...proto.Message) error {
	header := &RequestHeader{Kind: kindProtobuf, Operation: new(int32), CallId: &callID, ClientId: c.clientID[:]}
	return writeFrame(c.stream, append([]proto.Message{header}, body...)...)
}

func (c *conn) receive(callID int32, body proto.Message) error {
	frame, err := readFrame(c.stream)
	if err != nil {
		return err
	}
	var header ResponseHeader
	if frame, err = cutMessage(frame, &header); err != nil {
		return err
	}
	if header.Status != 0 {
		return protocol.NewException(header.ExceptionClass, header.Message)
	}
	if int32(header.CallId) != callID {
		return fmt.Errorf("got the answer to call %d, not to call %d", int32(header.CallId), callID)
	}
	_, err = cutMessage(frame, body)
	return err
}

// writeFrame writes a length, and then each message after its own length.
func writeFrame(w io.Writer, messages ...proto.Message) error {
	frame := make([]byte, 4, 512)
	for _, message := range messages {
		encoded, err := proto.Marshal(message)
		if err != nil {
			return err
		}
		frame = protowire.AppendBytes(frame, encoded)
	}
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
	_, err := w.Write(frame)
	return err
}

func readFrame(r io.Reader) ([]byte, error) {
	var length uint32
	if err := binary.Read(r, binary.BigEndian, &length); err != nil {
		return nil, err
	}
	if length > maxFrame {
		return nil, errNotHadoop
	}
	// The buffer grows with what arrives, not with what the length promises.
	var frame bytes.Buffer
	_, err := io.CopyN(&frame, r, int64(length))
	return frame.Bytes(), err
}

func cutMessage(frame []byte, into proto.Message) (rest []byte, err error) {
	encoded, n := protowire.ConsumeBytes(frame)
	if n < 0 || proto.Unmarshal(encoded, into) != nil {
		return nil, errNotHadoop
	}
	return frame[n:], nil
}
