// Release builds what usher's users download: an archive for each platform, a
// Debian package for each of Linux's, and their checksums. Run it at the root
// of the checkout. One commit and one Go release always give the same bytes.
package main

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

func main() {
	out := flag.String("out", "dist", "the `DIR` to write to, which must be empty or absent")
	platforms := flag.String("platforms", "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64", "the `LIST` of OS/ARCH to build for")
	flag.Parse()
	log.SetFlags(0)
	if err := release(*out, strings.Split(*platforms, ",")); err != nil {
		log.Fatal("no release was made: ", err)
	}
}

func release(out string, platforms []string) error {
	if entries, err := os.ReadDir(out); len(entries) > 0 {
		return fmt.Errorf("%s is not empty: remove it, or pass -out another folder", out)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if _, err := exec.LookPath("dpkg-deb"); err != nil && slices.ContainsFunc(platforms, isLinux) {
		return errors.New("the Debian packages need dpkg-deb: install dpkg")
	}
	work, err := os.MkdirTemp("", "usher-release-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)

	// Only a binary that runs here can print the completion scripts.
	host, err := compile(runtime.GOOS+"/"+runtime.GOARCH, work)
	if err != nil {
		return err
	}
	if host.Modified {
		log.Print("The checkout has uncommitted changes, so nobody else can repeat this build.")
	}
	completions, err := host.completions()
	if err != nil {
		return err
	}
	var products []file
	for _, platform := range platforms {
		b := host
		if platform != host.platform {
			if b, err = compile(platform, work); err != nil {
				return err
			}
		}
		packed, err := pack(b, completions, work)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		products = append(products, packed...)
	}
	sums := checksums(products)
	fmt.Print(sums)
	return writeFiles(out, append(products, file{name: "SHA256SUMS", content: []byte(sums)}))
}

func isLinux(platform string) bool { return strings.HasPrefix(platform, "linux/") }

func pack(b binary, completions completions, work string) ([]file, error) {
	parts, err := gather(b, completions)
	if err != nil {
		return nil, err
	}
	archive, err := parts.archive()
	if err != nil || !isLinux(b.platform) {
		return []file{archive}, err
	}
	deb, err := parts.deb(filepath.Join(work, "deb-"+b.arch))
	return []file{archive, deb}, err
}

// checksums lists files as sha256sum does.
func checksums(files []file) string {
	var list strings.Builder
	for _, f := range slices.SortedFunc(slices.Values(files), byName) {
		fmt.Fprintf(&list, "%x  %s\n", sha256.Sum256(f.content), f.name)
	}
	return list.String()
}
