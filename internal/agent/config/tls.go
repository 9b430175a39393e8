package config

import "errors"

// TLS says which ports are secured, and with which files.
type TLS struct {
	// RPC is Nomad's word for the port between servers.
	HTTP, RPC                 bool
	CAFile, CertFile, KeyFile string
	VerifyHTTPSClient         bool
	// MinVersion is "tls12" or "tls13" for the HTTP port. Empty means the first.
	MinVersion string
}

// Enabled reports whether either port is secured.
func (c TLS) Enabled() bool { return c.HTTP || c.RPC }

// Check returns what the settings lack. Several files may each give a part of them.
func (c TLS) Check() error {
	switch {
	case c.VerifyHTTPSClient && !c.HTTP:
		return errors.New("verify_https_client needs http = true")
	case c.Enabled() && (c.CertFile == "" || c.KeyFile == ""):
		return errors.New("cert_file and key_file are both needed; `usher tls init` makes them")
	case (c.RPC || c.VerifyHTTPSClient) && c.CAFile == "":
		return errors.New("ca_file is needed, to check the other end's certificate")
	}
	return nil
}

func (c *TLS) read(s *section) {
	s.boolean("http", &c.HTTP)
	s.boolean("rpc", &c.RPC)
	s.str("ca_file", &c.CAFile)
	s.str("cert_file", &c.CertFile)
	s.str("key_file", &c.KeyFile)
	s.boolean("verify_https_client", &c.VerifyHTTPSClient)
	s.choice("tls_min_version", &c.MinVersion, "tls12", "tls13")
	if verify := true; s.boolean("verify_server_hostname", &verify) && !verify {
		s.failf("verify_server_hostname", "cannot be false, since a client's certificate would then pass as a server's: remove it")
	}
	if mixed := false; s.boolean("rpc_upgrade_mode", &mixed) && mixed {
		s.failf("rpc_upgrade_mode", "cannot be true, since the raft port never takes both kinds of connection: remove it, and restart the servers together")
	}
}
