// Package remote is how a command talks to a server: the flags that pick one,
// paging, and retries through an outage.
package remote

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/usher/usher/api"
	"github.com/usher/usher/command/internal/cmdline"
)

// Flags say which server a command talks to, and about what.
type Flags struct {
	address   string
	Namespace string
	Queue     string
	tls       api.TLSConfig
}

// AddFlags gives cmd the flags that pick a server.
func AddFlags(cmd *cobra.Command) *Flags {
	f := &Flags{}
	cmd.Flags().StringVar(&f.address, "address", "", "The server's `URL` (default $USHER_ADDR, or "+api.DefaultAddress+")")
	cmd.Flags().StringVar(&f.tls.CACert, "ca-cert", "", "The CA's `FILE` (default $USHER_CACERT); \"usher tls -h\" has the other TLS flags")
	for _, name := range []string{"address", "ca-cert"} {
		cmd.Flags().Lookup(name).Annotations = map[string][]string{cmdline.PicksServer: {}}
	}
	// Few need these, and they would crowd every command's help.
	for name, value := range map[string]*string{"client-cert": &f.tls.ClientCert, "client-key": &f.tls.ClientKey, "tls-server-name": &f.tls.ServerName} {
		cmd.Flags().StringVar(value, name, "", "")
		cmd.Flags().Lookup(name).Hidden = true
	}
	return f
}

// WithNamespace adds -namespace.
func (f *Flags) WithNamespace(cmd *cobra.Command) *Flags {
	cmd.Flags().StringVar(&f.Namespace, "namespace", "", "The namespace's `NAME` (default $USHER_NAMESPACE, or \"default\")")
	cmd.Flags().Lookup("namespace").Annotations = map[string][]string{cmdline.PicksServer: {}}
	return f
}

// WithQueue adds -queue.
func (f *Flags) WithQueue(cmd *cobra.Command) *Flags {
	cmd.Flags().StringVar(&f.Queue, "queue", "", "The queue's `NAME` (default \"default\")")
	return f
}

// QueueName returns the queue that the optional argument or -queue names.
func (f *Flags) QueueName(args []string) string {
	if len(args) > 0 {
		return args[0]
	}
	return cmp.Or(f.Queue, "default")
}

// Config returns what the environment says and, over that, the flags.
func (f *Flags) Config() api.Config {
	config := api.DefaultConfig()
	config.Address = cmp.Or(f.address, config.Address)
	config.Namespace = cmp.Or(f.Namespace, config.Namespace)
	config.TLS = api.TLSConfig{
		CACert: cmp.Or(f.tls.CACert, config.TLS.CACert), ServerName: cmp.Or(f.tls.ServerName, config.TLS.ServerName),
		ClientCert: cmp.Or(f.tls.ClientCert, config.TLS.ClientCert), ClientKey: cmp.Or(f.tls.ClientKey, config.TLS.ClientKey),
	}
	return config
}

// RunE adapts a function that needs a client to be a command's RunE.
func (f *Flags) RunE(run func(client *api.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		// A script's unset variable must not turn a command on the default, or on everything.
		if err := cmdline.NotEmpty(cmd, "namespace", "queue", "tenant", "parent", "reset", "peer-id", "peer-address"); err != nil {
			return err
		}
		client, err := api.NewClient(f.Config())
		if err != nil {
			return err
		}
		defer client.Close()
		return run(client, args)
	}
}

// GivenFlags reads the flags back from a command that has them.
func GivenFlags(cmd *cobra.Command) *Flags {
	given := func(flag string) string {
		value, _ := cmd.Flags().GetString(flag)
		return value
	}
	return &Flags{address: given("address"), Namespace: given("namespace"), Queue: given("queue"), tls: api.TLSConfig{
		CACert: given("ca-cert"), ClientCert: given("client-cert"), ClientKey: given("client-key"), ServerName: given("tls-server-name"),
	}}
}
