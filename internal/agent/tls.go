package agent

import (
	"fmt"
	"time"

	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/lib/pki"
)

// expiryNotice is how long before its certificate expires a server starts to warn of that, daily.
const expiryNotice = 30 * 24 * time.Hour

// loadCertificates leaves the keyring nil for a server without TLS.
func (a *Agent) loadCertificates() (err error) {
	if !a.settings.TLS.Enabled() {
		return nil
	}
	if a.keyring, err = pki.Load(a.settings.TLS); err != nil {
		return err
	}
	a.background.Go(func() {
		for daily := time.Tick(24 * time.Hour); ; {
			a.warnOfExpiry()
			select {
			case <-daily:
			case <-a.life.Done():
				return
			}
		}
	})
	return nil
}

// reloadCertificates secures the same ports as at the start, whatever settings say.
func (a *Agent) reloadCertificates(settings config.TLS) error {
	if a.keyring == nil {
		return nil
	}
	settings.HTTP, settings.RPC = a.settings.TLS.HTTP, a.settings.TLS.RPC
	if err := a.keyring.Reload(settings); err != nil {
		return fmt.Errorf("%w; the old certificates stay in force", err)
	}
	a.logger.Info("reloaded the certificates", "expires", a.keyring.Expires().Format(time.RFC3339))
	a.warnOfExpiry()
	return nil
}

func (a *Agent) warnOfExpiry() {
	if expires := a.keyring.Expires(); time.Until(expires) < expiryNotice {
		a.logger.Warn("this server's certificate is running out: renew it with `usher tls issue -replace`, and send SIGHUP", "expires", expires.Format(time.RFC3339))
	}
}

// URL returns where clients reach the server.
func (a *Agent) URL() string {
	if a.settings.TLS.HTTP {
		return "https://" + a.HTTPAddress()
	}
	return "http://" + a.HTTPAddress()
}
