package pki

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

func listen(port net.Listener, advice string, current func() *tls.Config) net.Listener {
	return tls.NewListener(advisingListener{port, advice}, &tls.Config{
		GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			return hello.Conn.(*advisingConn).judgeBy(current()), nil
		},
	})
}

// advisingListener sees that a refused caller learns why. It answers a plain HTTP
// request itself, since net/http's answer gives no advice and misses some methods.
type advisingListener struct {
	net.Listener
	advice string
}

func (l advisingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &advisingConn{Conn: conn, advice: l.advice}, nil
}

type advisingConn struct {
	net.Conn
	advice string
	begun  bool
	// unwelcome is set from the caller's first words until its handshake is accepted.
	unwelcome atomic.Bool
}

// NetConn returns the connection beneath, as a tls.Conn does.
func (c *advisingConn) NetConn() net.Conn { return c.Conn }

func (c *advisingConn) judgeBy(config *tls.Config) *tls.Config {
	noting := config.Clone()
	noting.VerifyConnection = func(connection tls.ConnectionState) (err error) {
		if config.VerifyConnection != nil {
			err = config.VerifyConnection(connection)
		}
		c.unwelcome.Store(err != nil)
		return err
	}
	return noting
}

var errPlainRequest = errors.New("it sent a plain HTTP request")

func (c *advisingConn) Read(buffer []byte) (int, error) {
	read, err := c.Conn.Read(buffer)
	if c.begun || read == 0 {
		return read, err
	}
	c.unwelcome.Store(true)
	// A method starts with a capital, and a handshake never does.
	if c.begun = true; buffer[0] < 'A' || buffer[0] > 'Z' {
		return read, err
	}
	_, _ = fmt.Fprintf(c.Conn, "HTTP/1.1 400 Bad Request\r\nConnection: close\r\nContent-Type: text/plain\r\nContent-Length: %d\r\n\r\n%s\n", len(c.advice)+1, c.advice)
	return 0, errPlainRequest
}

// Close gives a refused caller a second to finish its request. With that
// unread, the connection would be reset, and the reason lost.
func (c *advisingConn) Close() error {
	if !c.unwelcome.Load() {
		return c.Conn.Close()
	}
	go func() {
		_ = c.SetReadDeadline(time.Now().Add(time.Second)) // It fails only where Read does.
		_, _ = io.Copy(io.Discard, c.Conn)
		_ = c.Conn.Close()
	}()
	return nil
}

// IsRefusal reports whether a call failed because one end would not accept the other's TLS.
func IsRefusal(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, plain := errors.AsType[tls.RecordHeaderError](err)
	alert, ok := errors.AsType[*net.OpError](err)
	return untrusted || plain || errors.Is(err, http.ErrSchemeMismatch) || ok && alert.Op == "remote error"
}
