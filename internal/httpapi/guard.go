package httpapi

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"

	"github.com/usher/usher/internal/agent/config"
)

// guard keeps web pages away from an API that runs commands. A page's own
// requests give it away by their Origin, and those through a DNS name that it
// has pointed at this machine by their Host.
type guard struct {
	// hosts are the names and addresses that this server goes by, loopback aside.
	hosts map[string]bool
	// origins are the hosts whose pages may call, whichever Host a proxy passes on.
	origins map[string]bool
	// anyAddress is set for a server that listens on all its addresses.
	anyAddress bool
}

func newGuard(c *config.Config) *guard {
	g := &guard{hosts: map[string]bool{"localhost": true}, origins: map[string]bool{}}
	for _, host := range append([]string{c.BindAddr, c.Advertise.HTTP, c.Advertise.Raft}, c.Server.RetryJoin...) {
		g.hosts[hostName(host)] = true
	}
	for _, host := range c.AllowedHosts {
		g.hosts[hostName(host)], g.origins[hostName(host)] = true, true
	}
	if address, err := netip.ParseAddr(c.BindAddr); err == nil {
		g.anyAddress = address.IsUnspecified()
		if machine, err := os.Hostname(); err == nil && !address.IsLoopback() {
			g.hosts[hostName(machine)] = true
		}
	}
	delete(g.hosts, "")
	return g
}

func (g *guard) check(r *http.Request) error {
	// No browser leaves Host out, but a load balancer's health check may.
	if r.Host != "" && !g.knows(hostName(r.Host)) {
		return refuse(http.StatusForbidden, "host %.200q is not a name of this server: if it should be, add it to allowed_hosts in the server's config", hostName(r.Host))
	}
	origin := r.Header.Get("Origin")
	if origin == "" {
		return nil
	}
	if page, err := url.Parse(origin); err == nil && page.Host != "" && (strings.EqualFold(page.Host, r.Host) || g.origins[hostName(page.Host)]) {
		return nil
	}
	return refuse(http.StatusForbidden, "pages from origin %.200q may not call this server: if it is a proxy in front of it, add its host to allowed_hosts in the server's config", origin)
}

func (g *guard) knows(host string) bool {
	if g.hosts[host] {
		return true
	}
	address, err := netip.ParseAddr(host)
	return err == nil && (address.IsLoopback() || g.anyAddress)
}

// hostName drops a port, brackets, capitals and a final dot.
func hostName(hostPort string) string {
	if host, _, err := net.SplitHostPort(hostPort); err == nil {
		hostPort = host
	}
	return strings.ToLower(strings.TrimSuffix(strings.Trim(hostPort, "[]"), "."))
}
