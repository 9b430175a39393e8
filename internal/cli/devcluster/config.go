package devcluster

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/lib/hcltext"
)

var names = []string{"one", "two", "three", "four", "five"}

// portStep separates the servers' HTTP ports: 4747, 4757, 4767.
const portStep = 10

// configure gives each server its ports and writes its config file.
func configure(options Options) ([]*Server, error) {
	ports, err := choosePorts(options)
	if err != nil {
		return nil, err
	}
	var join []string
	for i := range options.Servers {
		join = append(join, strconv.Quote(loopback(ports[i].raft)))
	}
	var servers []*Server
	for i, name := range names[:options.Servers] {
		server := &Server{
			Name: name, URL: "http://" + loopback(ports[i].http),
			raftAddress: loopback(ports[i].raft), configFile: filepath.Join(options.Dir, name+".hcl"),
		}
		dataDir := hcltext.Quote(filepath.Join(options.Dir, name))
		config := fmt.Sprintf(configTemplate, name, dataDir, ports[i].http, ports[i].raft, options.Servers, strings.Join(join, ", "))
		if err := os.WriteFile(server.configFile, []byte(config), 0o600); err != nil {
			return nil, err
		}
		servers = append(servers, server)
	}
	return servers, nil
}

const configTemplate = `name      = %q
data_dir  = %s
bind_addr = "127.0.0.1"

ports {
  http = %d
  raft = %d
}

server {
  bootstrap_expect = %d
  retry_join       = [%s]
}
`

func loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

type ports struct{ http, raft int }

// choosePorts holds each port until it has them all, so that they differ.
func choosePorts(options Options) ([]ports, error) {
	chosen := make([]ports, options.Servers)
	for i := range chosen {
		if options.Port > 0 {
			chosen[i].http = options.Port + i*portStep
		}
		for _, port := range []*int{&chosen[i].http, &chosen[i].raft} {
			listener, err := net.Listen("tcp", loopback(*port))
			if err != nil {
				return nil, fmt.Errorf("cannot serve HTTP: %w; give another -port, or -port 0 for free ones", err)
			}
			defer listener.Close()
			*port = listener.Addr().(*net.TCPAddr).Port
		}
	}
	return chosen, nil
}
