package agent

import (
	"bytes"
	"net"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/internal/config"
)

func TestListeningBeyondLoopbackIsWarnedOf(t *testing.T) {
	for address, exposed := range map[string]bool{"127.0.0.1": false, "::1": false, "0.0.0.0": true, "::": true, "192.0.2.1": true} {
		var log bytes.Buffer
		warnIfExposed(hclog.New(&hclog.LoggerOptions{Output: &log}), &net.TCPAddr{IP: net.ParseIP(address)})
		assert.Equal(t, exposed, bytes.Contains(log.Bytes(), []byte("CAN RUN COMMANDS")), address)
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
