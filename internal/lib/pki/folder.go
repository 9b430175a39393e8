package pki

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A CA's folder holds CAFile and CAKeyFile, and a folder for each holder with
// all that the holder needs: CAFile, CertFile and KeyFile.
const (
	CAFile    = "ca.pem"
	CAKeyFile = "ca-key.pem"
	CertFile  = "cert.pem"
	KeyFile   = "key.pem"
)

// Holder is a server or client that is to get a certificate.
type Holder struct {
	// Name is that of its folder.
	Name string
	// Hosts are empty for a client.
	Hosts []string
}

var (
	dnsName    = regexp.MustCompile(`^(\*\.)?[a-z0-9_][a-z0-9_-]{0,62}(\.[a-z0-9_][a-z0-9_-]{0,62})*$`)
	numeric    = regexp.MustCompile(`^[0-9.]+$`)
	clientName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@-]{0,63}$`)
)

// ServerHolder reads one server's names and addresses, with commas between them.
func ServerHolder(list string) (Holder, error) {
	var hosts []string
	for typed := range strings.SplitSeq(list, ",") {
		host := strings.ToLower(strings.TrimSuffix(strings.Trim(typed, " []"), "."))
		if ip, err := netip.ParseAddr(host); err == nil && !ip.IsUnspecified() && ip.Zone() == "" {
			host = ip.String()
		} else if !dnsName.MatchString(host) || len(host) > 253 || numeric.MatchString(host) {
			return Holder{}, fmt.Errorf("%q is not a DNS name or IP address at which clients can reach a server; leave out any scheme and port", typed)
		}
		hosts = append(hosts, host)
	}
	return Holder{Name: strings.NewReplacer(":", "_", "*", "_").Replace(hosts[0]), Hosts: hosts}, nil
}

// ClientHolder checks a client's name.
func ClientHolder(name string) (Holder, error) {
	if !clientName.MatchString(name) {
		return Holder{}, fmt.Errorf("a client's name is up to 64 letters, digits and . _ @ -, and starts with a letter or digit, so %q cannot be one", name)
	}
	return Holder{Name: name}, nil
}

// Init makes a CA in dir, and issues its first certificates. If any of the files
// is there already, it writes none, and the error is fs.ErrExist.
func Init(dir string, holders []Holder, life time.Duration) (expires time.Time, err error) {
	ca, pair, err := newAuthority()
	if err != nil {
		return time.Time{}, err
	}
	files, expires, err := ca.filesFor(holders, pair.Cert, life)
	if err != nil {
		return time.Time{}, err
	}
	return expires, save(dir, append([]file{{CAKeyFile, pair.Key}, {CAFile, pair.Cert}}, files...), false)
}

// Issue is Init with the CA that dir holds. With replace, it overwrites the holders' files.
func Issue(dir string, holders []Holder, life time.Duration, replace bool) (expires time.Time, err error) {
	ca, err := loadAuthority(filepath.Join(dir, CAFile), filepath.Join(dir, CAKeyFile))
	if err != nil {
		return time.Time{}, err
	}
	trusted, err := readPEM(filepath.Join(dir, CAFile))
	if err != nil {
		return time.Time{}, err
	}
	files, expires, err := ca.filesFor(holders, trusted, life)
	if err != nil {
		return time.Time{}, err
	}
	return expires, save(dir, files, replace)
}

type file struct {
	path    string
	content []byte
}

func (a *authority) filesFor(holders []Holder, trusted []byte, life time.Duration) (files []file, expires time.Time, err error) {
	taken := []string{CAFile, CAKeyFile}
	for _, holder := range holders {
		if slices.Contains(taken, strings.ToLower(holder.Name)) {
			return nil, time.Time{}, fmt.Errorf("the name %s is needed twice in the folder: give each server and client its own", holder.Name)
		}
		taken = append(taken, strings.ToLower(holder.Name))
		var pair pemPair
		if len(holder.Hosts) > 0 {
			pair, err = a.issueServer(holder.Hosts, life)
		} else {
			pair, err = a.issueClient(holder.Name, life)
		}
		if err != nil {
			return nil, time.Time{}, err
		}
		in := func(name string) string { return filepath.Join(holder.Name, name) }
		files, expires = append(files, file{in(KeyFile), pair.Key}, file{in(CertFile), pair.Cert}, file{in(CAFile), trusted}), pair.Expires
	}
	return files, expires, nil
}

func save(dir string, files []file, replace bool) error {
	for _, f := range files {
		if _, err := os.Lstat(filepath.Join(dir, f.path)); err == nil && !replace {
			return fmt.Errorf("%s: %w, so nothing was written", filepath.Join(dir, f.path), fs.ErrExist)
		}
	}
	for _, f := range files {
		if err := writePrivate(filepath.Join(dir, f.path), f.content, replace); err != nil {
			return err
		}
	}
	return nil
}

// writePrivate always makes a new file, so that it follows no link and inherits no looser mode.
func writePrivate(path string, content []byte, replace bool) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	target := path
	if replace {
		path += ".new"
		_ = os.Remove(path) // If one is left over and stays, the open fails.
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = out.Write(content)
	if err := errors.Join(err, out.Sync(), out.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	if replace {
		return os.Rename(path, target)
	}
	return nil
}
