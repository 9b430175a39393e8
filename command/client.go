package command

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
)

// picksServer annotates the flags that every client command has.
const picksServer = "picks-server"

// clientFlags say which server a command talks to, and about what.
type clientFlags struct {
	address   string
	namespace string
	queue     string
	tls       api.TLSConfig
}

// addClientFlags gives cmd the flags that pick a server.
func addClientFlags(cmd *cobra.Command) *clientFlags {
	f := &clientFlags{}
	cmd.Flags().StringVar(&f.address, "address", "", "The server's `URL` (default $USHER_ADDR, or "+api.DefaultAddress+")")
	cmd.Flags().StringVar(&f.tls.CACert, "ca-cert", "", "The CA's `FILE` (default $USHER_CACERT); \"usher tls -h\" has the other TLS flags")
	for _, name := range []string{"address", "ca-cert"} {
		cmd.Flags().Lookup(name).Annotations = map[string][]string{picksServer: {}}
	}
	// Few need these, and they would crowd every command's help.
	for name, value := range map[string]*string{"client-cert": &f.tls.ClientCert, "client-key": &f.tls.ClientKey, "tls-server-name": &f.tls.ServerName} {
		cmd.Flags().StringVar(value, name, "", "")
		cmd.Flags().Lookup(name).Hidden = true
	}
	return f
}

// withNamespace adds -namespace.
func (f *clientFlags) withNamespace(cmd *cobra.Command) *clientFlags {
	cmd.Flags().StringVar(&f.namespace, "namespace", "", "The namespace's `NAME` (default $USHER_NAMESPACE, or \"default\")")
	cmd.Flags().Lookup("namespace").Annotations = map[string][]string{picksServer: {}}
	return f
}

// withQueue adds -queue.
func (f *clientFlags) withQueue(cmd *cobra.Command) *clientFlags {
	cmd.Flags().StringVar(&f.queue, "queue", "", "The queue's `NAME` (default \"default\")")
	return f
}

// queueName returns the queue that the optional argument or -queue names.
func (f *clientFlags) queueName(args []string) string {
	if len(args) > 0 {
		return args[0]
	}
	return cmp.Or(f.queue, "default")
}

// config returns what the environment says and, over that, the flags.
func (f *clientFlags) config() api.Config {
	config := api.DefaultConfig()
	config.Address = cmp.Or(f.address, config.Address)
	config.Namespace = cmp.Or(f.namespace, config.Namespace)
	config.TLS = api.TLSConfig{
		CACert: cmp.Or(f.tls.CACert, config.TLS.CACert), ServerName: cmp.Or(f.tls.ServerName, config.TLS.ServerName),
		ClientCert: cmp.Or(f.tls.ClientCert, config.TLS.ClientCert), ClientKey: cmp.Or(f.tls.ClientKey, config.TLS.ClientKey),
	}
	return config
}

// runE adapts a function that needs a client to be a command's RunE.
func (f *clientFlags) runE(run func(client *api.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		// A script's unset variable must not turn a command on the default, or on everything.
		if err := notEmpty(cmd, "namespace", "queue", "tenant", "parent", "reset", "peer-id", "peer-address"); err != nil {
			return err
		}
		client, err := api.NewClient(f.config())
		if err != nil {
			return err
		}
		defer client.Close()
		return run(client, args)
	}
}
