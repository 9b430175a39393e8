package config

import (
	"fmt"
	"net"
	"strings"
)

// Lacks lists the settings that a server still needs to be safe on a network.
func (c *Config) Lacks() (settings []string) {
	if !c.ACL.Enabled {
		settings = append(settings, "acl { enabled = true }")
	}
	if !c.TLS.HTTP {
		settings = append(settings, "tls { http = true }")
	}
	if !c.TLS.RPC {
		settings = append(settings, "tls { rpc = true }")
	}
	return settings
}

// CheckExposure refuses a server that would be open to a network. bound is what bind_addr stands for.
func (c *Config) CheckExposure(bound net.IP) error {
	if bound.IsLoopback() || c.Insecure || len(c.Lacks()) == 0 {
		return nil
	}
	return fmt.Errorf("bind_addr %q is beyond loopback, where anyone who reached the server could run commands through it. "+
		"Add %s (`usher tls init` makes the certificates), or set insecure = true if you trust the whole network",
		c.BindAddr, strings.Join(c.Lacks(), ", "))
}
