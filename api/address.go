package api

import (
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"unicode"
)

const defaultPort = "4747"

// parseAddresses gives scheme to the addresses that have none.
func parseAddresses(list, scheme string) ([]*url.URL, error) {
	var servers []*url.URL
	for _, address := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) }) {
		server, ok := parseAddress(address, scheme)
		if !ok {
			return nil, fmt.Errorf("%q is not a server's address: write HOST:PORT or http[s]://HOST:PORT, with commas between several", address)
		}
		servers = append(servers, server)
	}
	if len(servers) == 0 {
		return nil, fmt.Errorf("%q holds no server's address: write one such as %s", list, DefaultAddress)
	}
	return servers, nil
}

func parseAddress(address, scheme string) (*url.URL, bool) {
	bare := !strings.Contains(address, "://")
	if bare {
		address = scheme + "://" + address
	}
	server, err := url.Parse(address)
	if err != nil || server.Scheme != "http" && server.Scheme != "https" || server.Hostname() == "" ||
		server.User != nil || strings.Trim(server.Path, "/") != "" || server.RawQuery != "" {
		return nil, false
	}
	if server.Port() != "" {
		if _, err := strconv.ParseUint(server.Port(), 10, 16); err != nil {
			return nil, false
		}
	} else if bare {
		// With a scheme it is a URL, such as a load balancer's, and the scheme implies the port.
		server.Host = net.JoinHostPort(server.Hostname(), defaultPort)
	}
	return &url.URL{Scheme: server.Scheme, Host: server.Host}, true
}
