package config

import (
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyLoopbackMayGoUnprotected(t *testing.T) {
	for address, loopback := range map[string]bool{
		"127.0.0.1": true, "127.8.8.8": true, "::1": true, "::ffff:127.0.0.1": true,
		"0.0.0.0": false, "::": false, "192.0.2.1": false, "2001:db8::1": false,
	} {
		for set := range 16 {
			c := Config{BindAddr: address, ACL: ACL{Enabled: set&1 != 0}, TLS: TLS{HTTP: set&2 != 0, RPC: set&4 != 0}, Insecure: set&8 != 0}
			err := c.CheckExposure(net.ParseIP(address))
			assert.Equal(t, loopback || set >= 7, err == nil, "%+v", c)
		}
	}
	half := Config{BindAddr: "one.example", ACL: ACL{Enabled: true}, TLS: TLS{HTTP: true}}
	assert.Regexp(t, `"one.example" is beyond loopback.* Add tls \{ rpc = true \} \(.*insecure = true`, half.CheckExposure(net.ParseIP("192.0.2.1")))
}
