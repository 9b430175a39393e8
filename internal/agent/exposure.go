package agent

import (
	"fmt"
	"net"
	"strings"

	"github.com/hashicorp/go-hclog"

	"github.com/usher/usher/internal/agent/config"
)

// bindHost returns the IP address for both ports, unless the server would not
// be safe there. A name is looked up only here, so what is checked is what is bound.
func bindHost(settings *config.Config, logger hclog.Logger) (string, error) {
	address, err := net.ResolveIPAddr("ip", settings.BindAddr)
	if err != nil {
		return "", fmt.Errorf("bind_addr cannot be resolved: %w; give one of this machine's IP addresses", err)
	}
	if err := settings.CheckExposure(address.IP); err != nil {
		return "", err
	}
	if lacks := settings.Lacks(); lacks != nil && !address.IP.IsLoopback() {
		logger.Warn("ANYONE WHO CAN REACH THIS SERVER'S PORTS CAN RUN COMMANDS THROUGH IT: it listens beyond loopback, "+
			"as insecure = true allows. Keep both ports behind a firewall", "address", address.String(), "lacks", strings.Join(lacks, ", "))
	}
	return address.String(), nil
}
