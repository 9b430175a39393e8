package agent

import (
	"bytes"
	"net"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/internal/agent/config"
)

// bindHost binds nothing, so no address here is ever listened on.
func TestAnOpenServerIsRefusedOrWarnedOf(t *testing.T) {
	tokens := config.ACL{Enabled: true}
	for want, settings := range map[string]config.Config{
		`^127\.0\.0\.1$`: {BindAddr: "127.0.0.1"},
		`^192\.0\.2\.1$`: {BindAddr: "192.0.2.1", ACL: tokens, TLS: config.TLS{HTTP: true, RPC: true}},
		`^bind_addr "0.0.0.0" is beyond loopback`: {BindAddr: "0.0.0.0", ACL: tokens},
		`^::.*CAN RUN COMMANDS`:                   {BindAddr: "::", Insecure: true},
		`^::1$`:                                   {BindAddr: "::1", ACL: tokens},
	} {
		var log bytes.Buffer
		outcome, err := bindHost(&settings, hclog.New(&hclog.LoggerOptions{Output: &log}))
		if err != nil {
			outcome = err.Error()
		}
		assert.Regexp(t, want, outcome+log.String())
	}
}

func TestTheAdvertisedAddress(t *testing.T) {
	for _, c := range []struct {
		bound     string
		advertise config.Advertise
		want      string
	}{
		{"127.0.0.1", config.Advertise{}, "127.0.0.1:80"},
		{"::1", config.Advertise{}, "[::1]:80"},
		{"0.0.0.0", config.Advertise{}, "127.0.0.1:80"},
		{"0.0.0.0", config.Advertise{Raft: "one.example:81"}, "one.example:80"},
		{"0.0.0.0", config.Advertise{Raft: "one.example"}, "one.example:80"},
		{"0.0.0.0", config.Advertise{HTTP: "[2001:db8::1]", Raft: "one.example"}, "[2001:db8::1]:80"},
		{"192.0.2.1", config.Advertise{HTTP: "queue.example:443"}, "queue.example:443"},
	} {
		assert.Equal(t, c.want, advertised(c.advertise, &net.TCPAddr{IP: net.ParseIP(c.bound), Port: 80}))
	}
}
