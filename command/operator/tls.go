package operator

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/internal/lib/pki"
	"github.com/usher/usher/internal/lib/terminal"
)

func NewTLSCommand() *cobra.Command {
	cmd := cmdline.Group("tls", "Make a cluster's certificates", newTLSInitCommand(), newTLSIssueCommand())
	cmd.Long = `Every command that talks to a server takes -ca-cert, -client-cert, -client-key and -tls-server-name, or
else reads USHER_CACERT, USHER_CLIENT_CERT, USHER_CLIENT_KEY and USHER_TLS_SERVER_NAME. With any of
them, an address without a scheme means https.`
	return cmd
}

func newTLSInitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init SERVER...",
		Short: "Make a CA, a certificate for each server, and one for a client",
		Long: `A SERVER is the DNS name or IP address at which clients reach it, or several with commas between. Each
gets a folder with ca.pem, cert.pem and key.pem, to copy to its machine. Only you can read the files,
and none is ever overwritten. The CA lasts ten years.`,
		Example: `usher tls init 10.0.0.1 10.0.0.2 10.0.0.3
usher tls init one.example.com,queue.example.com two.example.com,queue.example.com`,
		Args: cmdline.Arguments("SERVER..."),
	}
	f := addCertificateFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		holders, err := f.holders(args, pki.ServerHolder)
		if err != nil {
			return err
		}
		holders = append(holders, pki.Holder{Name: "client"})
		expires, err := pki.Init(f.dir, holders, f.life())
		if errors.Is(err, fs.ErrExist) {
			return exit.Advise(err, "`usher tls issue` adds or renews a certificate. For a new CA, give another -dir.")
		} else if err != nil {
			return err
		}
		if err := f.print(cmd, holders, expires); err != nil {
			return err
		}
		console.Note(cmd, "Copy each server's folder to its machine, and give clients %s.\nKeep %s off the servers: whoever has it can join the cluster.",
			filepath.Join(f.dir, pki.CAFile), filepath.Join(f.dir, pki.CAKeyFile))
		return nil
	}
	return cmd
}

func newTLSIssueCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "issue NAME...",
		Short: "Add or renew certificates, with the CA that init made",
		Long: `A NAME is a server's, written as for init, unless -client is given. To renew one, give all its names and
addresses again. A server takes up new files at SIGHUP.`,
		Example: `usher tls issue 10.0.0.4 10.0.0.5
usher tls issue -replace 10.0.0.1 10.0.0.2 10.0.0.3
usher tls issue -client -days 90 alice`,
		Args: cmdline.Arguments("NAME..."),
	}
	f := addCertificateFlags(cmd)
	forClients := cmd.Flags().Bool("client", false, "Make certificates for clients, which cannot pass as servers")
	replace := cmd.Flags().Bool("replace", false, "Overwrite the files that these names have now")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		read := pki.ServerHolder
		if *forClients {
			read = pki.ClientHolder
		}
		holders, err := f.holders(args, read)
		if err != nil {
			return err
		}
		switch expires, err := pki.Issue(f.dir, holders, f.life(), *replace); {
		case errors.Is(err, fs.ErrExist):
			return exit.Advise(err, "Give -replace to renew it.")
		case errors.Is(err, fs.ErrNotExist):
			return exit.Advise(err, "Give the CA's folder with -dir, or make one with `usher tls init`.")
		case err != nil:
			return err
		default:
			return f.print(cmd, holders, expires)
		}
	}
	return cmd
}

type certificateFlags struct {
	dir  string
	days int
}

const maxCertificateDays = 3650

func addCertificateFlags(cmd *cobra.Command) *certificateFlags {
	f := &certificateFlags{}
	cmd.Flags().StringVar(&f.dir, "dir", "usher-tls", "The `DIR` that holds the CA and its certificates")
	cmd.Flags().IntVar(&f.days, "days", 365, "Make the certificates last `N` days")
	return f
}

func (f *certificateFlags) life() time.Duration { return time.Duration(f.days) * 24 * time.Hour }

// holders checks the flags and the names.
func (f *certificateFlags) holders(names []string, read func(string) (pki.Holder, error)) (holders []pki.Holder, err error) {
	if f.days < 1 || f.days > maxCertificateDays {
		return nil, exit.Usagef("-days cannot be %d: give 1 to %d", f.days, maxCertificateDays)
	}
	for _, name := range names {
		holder, err := read(name)
		if err != nil {
			return nil, exit.Usagef("%w", err)
		}
		holders = append(holders, holder)
	}
	return holders, nil
}

func (f *certificateFlags) print(cmd *cobra.Command, holders []pki.Holder, expires time.Time) error {
	table := terminal.NewTable("FOLDER", "FOR", "EXPIRES")
	for _, holder := range holders {
		purpose := "a client"
		if len(holder.Hosts) > 0 {
			purpose = "the server at " + strings.Join(holder.Hosts, ", ")
		}
		table.Row(filepath.Join(f.dir, holder.Name), purpose, expires.Format(time.DateOnly))
	}
	return table.Print(cmd.OutOrStdout())
}
