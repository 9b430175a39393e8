// Package api is the Go client for usher.
//
// It has types and methods for the routes that are usher's own: the order of
// the queue, tenants, queue configs, holds, history and explanations. Jobs,
// allocations, logs and namespaces use Nomad's API, so [Client.Nomad] returns
// Nomad's own client, talking to the same servers.
//
// In JSON, times are RFC 3339 and durations are nanoseconds.
package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"unicode"

	nomad "github.com/hashicorp/nomad/api"
)

// DefaultAddress is where a server listens unless it is told otherwise.
const DefaultAddress = "http://127.0.0.1:4747"

// Config says which servers a client talks to, and as whom.
type Config struct {
	// Address is one server, or several separated by commas. A bare host means
	// port 4747, and empty means 127.0.0.1. The scheme, if left out, is https
	// when TLS has any setting, and otherwise http.
	Address string
	Token   string
	// Namespace is where job IDs are looked up. Empty means "default".
	Namespace string
	TLS       TLSConfig
	// Transport carries the requests. Nil means one with Go's defaults and TLS; any other must see to TLS itself.
	Transport http.RoundTripper
}

// DefaultConfig reads USHER_ADDR, USHER_TOKEN, USHER_NAMESPACE, USHER_CACERT,
// USHER_CLIENT_CERT, USHER_CLIENT_KEY and USHER_TLS_SERVER_NAME. It ignores
// Nomad's variables, which on the same machine usually name a real Nomad.
func DefaultConfig() Config {
	return Config{
		Address: os.Getenv("USHER_ADDR"), Token: os.Getenv("USHER_TOKEN"), Namespace: os.Getenv("USHER_NAMESPACE"),
		TLS: TLSConfig{
			CACert: os.Getenv("USHER_CACERT"), ServerName: os.Getenv("USHER_TLS_SERVER_NAME"),
			ClientCert: os.Getenv("USHER_CLIENT_CERT"), ClientKey: os.Getenv("USHER_CLIENT_KEY"),
		},
	}
}

// Client talks to one usher cluster. It is safe for concurrent use.
//
// A request that one server fails to answer goes to the next. Every write
// carries an ID that it keeps across those tries, so it is applied only once.
type Client struct {
	http      *http.Client
	nomad     *nomad.Client
	namespace string
}

// NewClient returns a client. It connects only when it is used.
func NewClient(config Config) (*Client, error) {
	scheme := "http"
	if config.TLS != (TLSConfig{}) {
		scheme = "https"
	}
	servers, err := parseAddresses(cmp.Or(strings.TrimSpace(config.Address), "127.0.0.1"), scheme)
	if err != nil {
		return nil, err
	}
	token := strings.TrimSpace(config.Token)
	if strings.ContainsFunc(token, unicode.IsControl) {
		return nil, errors.New("the token has several lines, or a control character: set USHER_TOKEN to the secret alone")
	}
	if config.Transport == nil {
		if config.Transport, err = newTransport(config.TLS); err != nil {
			return nil, err
		}
	}
	c := &Client{
		http:      &http.Client{Transport: newFailover(servers, token, config.Transport)},
		namespace: config.Namespace,
	}
	c.nomad, err = nomad.NewClient(&nomad.Config{Address: servers[0].String(), Namespace: config.Namespace, HttpClient: c.http, TLSConfig: &nomad.TLSConfig{}})
	return c, err
}

// Nomad returns Nomad's client, with this client's servers, failover, token and namespace.
func (c *Client) Nomad() *nomad.Client { return c.nomad }

// Address returns the first of the client's servers.
func (c *Client) Address() string { return c.nomad.Address() }

// Close drops the client's idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// call sends in as JSON and decodes the answer into out. Either may be nil.
func (c *Client) call(ctx context.Context, method, path string, params url.Values, in, out any) (http.Header, error) {
	var body io.Reader
	if in != nil {
		encoded, err := json.Marshal(in)
		if err != nil {
			return nil, err
		}
		body = bytes.NewReader(encoded)
	}
	request, err := http.NewRequestWithContext(ctx, method, c.Address()+path+"?"+params.Encode(), body)
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, Cause(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, refusalOf(response)
	}
	if out != nil {
		if err := json.NewDecoder(response.Body).Decode(out); err != nil {
			return nil, fmt.Errorf("cannot read the answer from %s: %w; check that it is an usher server", response.Request.URL.Host, err)
		}
	}
	// Reading to the end lets the connection be used again.
	_, _ = io.Copy(io.Discard, response.Body)
	return response.Header, nil
}

// ask is call for the routes whose whole answer is one JSON value.
func ask[Answer any](ctx context.Context, c *Client, method, path string, params url.Values, in any) (*Answer, error) {
	answer := new(Answer)
	if _, err := c.call(ctx, method, path, params, in, answer); err != nil {
		return nil, err
	}
	return answer, nil
}

// params builds a query from names and values in turn, leaving out the empty values.
func params(pairs ...string) url.Values {
	values := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			values.Set(pairs[i], pairs[i+1])
		}
	}
	return values
}
