package command

import (
	"github.com/spf13/cobra"
)

// picksServer annotates the flags that every client command has.
const picksServer = "picks-server"

// clientFlags say which server a command talks to, and about what.
type clientFlags struct {
	address   string
	namespace string
	queue     string
}

// addClientFlags gives cmd the flags that pick a server.
func addClientFlags(cmd *cobra.Command) *clientFlags {
	f := &clientFlags{}
	cmd.Flags().StringVar(&f.address, "address", "",
		"The server's `URL`, or several with commas between (default $USHER_ADDR, or http://127.0.0.1:4747)")
	cmd.Flags().Lookup("address").Annotations = map[string][]string{picksServer: {}}
	return f
}

// withNamespace adds -namespace.
func (f *clientFlags) withNamespace(cmd *cobra.Command) *clientFlags {
	cmd.Flags().StringVar(&f.namespace, "namespace", "", "The namespace's `NAME` (default $USHER_NAMESPACE, or \"default\")")
	return f
}

// withQueue adds -queue.
func (f *clientFlags) withQueue(cmd *cobra.Command) *clientFlags {
	cmd.Flags().StringVar(&f.queue, "queue", "", "The queue's `NAME` (default \"default\")")
	return f
}
