package agent

import (
	"net"
	"strings"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/internal/agent"
	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/lib/terminal"
	"github.com/usher/usher/internal/lib/version"
)

// lastWords makes the error that ends a server one more line of its JSON log.
func (f *agentFlags) lastWords(cmd *cobra.Command, err error) error {
	if err == nil || !f.logJSON {
		return err
	}
	jsonLogger(cmd).Error("the server cannot go on", "error", strings.TrimSpace(err.Error()+"\n"+exit.AdviceFor(cmd, err)))
	return exit.Code(1)
}

// jsonLogger is for what must be said at any log level.
func jsonLogger(cmd *cobra.Command) hclog.Logger {
	return hclog.New(&hclog.LoggerOptions{Output: cmd.ErrOrStderr(), JSONFormat: true})
}

func printBanner(cmd *cobra.Command, settings *config.Config, server *agent.Agent) {
	scheme, address, _ := strings.Cut(server.URL(), "://")
	if host, port, _ := net.SplitHostPort(address); net.ParseIP(host).IsUnspecified() {
		address = net.JoinHostPort("127.0.0.1", port)
	}
	address = scheme + "://" + address
	console.Say(cmd, "\n%s is serving at %s, with its data in %s.\n", terminal.Bold.Of("usher "+version.Number), terminal.Bold.Of(address), settings.DataDir)
	console.Say(cmd, "The dashboard is at %s/ui/\nIn another terminal, try:", address)
	if address != api.DefaultAddress {
		console.Say(cmd, "  export USHER_ADDR=%s", address)
	}
	if settings.TLS.HTTP && settings.TLS.CAFile != "" {
		console.Say(cmd, "  export USHER_CACERT=%s", console.ShellWord(settings.TLS.CAFile))
	}
	console.Say(cmd, "  usher run -wait -- echo hello\n  usher queue jobs\n")
}
