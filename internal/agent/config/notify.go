package config

import (
	"net/url"

	"github.com/usher/usher/state"
)

// Receiver is a notify block. It is never replicated, since both of its fields are secrets.
type Receiver struct{ URL, Secret string }

func (c *Config) readReceiver(name string, s *section) {
	var r Receiver
	s.str("url", &r.URL)
	s.str("secret", &r.Secret)
	if err := state.CheckName(name); err != nil {
		s.faults.Addf(s.header, "the name of a notify block %v", err)
	}
	if parsed, err := url.Parse(r.URL); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		s.failf("url", "must be a URL that starts with https:// or http://")
	}
	if c.Receivers == nil {
		c.Receivers = map[string]Receiver{}
	}
	c.Receivers[name] = r
}

// receiver reads a setting that names a notify block. Whether there is one, only a server can tell.
func (s *section) receiver(name *string) {
	if s.str("notify", name) {
		if err := state.CheckName(*name); err != nil {
			s.failf("notify", "the name %v", err)
		}
	}
}
