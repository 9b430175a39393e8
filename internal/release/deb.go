package main

import (
	"crypto/md5"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/usher/usher/internal/lib/version"
)

var (
	//go:embed debian/control
	control string
	//go:embed debian/postinst
	postinst []byte
	//go:embed debian/prerm
	prerm []byte
	//go:embed debian/postrm
	postrm []byte
	//go:embed debian/sysusers
	sysusers []byte
)

const conffile = "etc/usher/usher.hcl"

// deb lays the package out in dir, and has dpkg-deb pack it.
func (p parts) deb(dir string) (file, error) {
	files := []file{
		{name: conffile, content: p.config},
		{name: "usr/bin/usher", content: p.program, executable: true},
		{name: "usr/lib/systemd/system/usher.service", content: p.unit},
		{name: "usr/lib/sysusers.d/usher.conf", content: sysusers},
		{name: "usr/share/bash-completion/completions/usher", content: p.completions["bash"]},
		{name: "usr/share/fish/vendor_completions.d/usher.fish", content: p.completions["fish"]},
		{name: "usr/share/zsh/vendor-completions/_usher", content: p.completions["zsh"]},
	}
	for _, document := range p.documents {
		files = append(files, file{name: "usr/share/doc/usher/" + document.name, content: document.content})
	}
	files = append(files, p.controlFiles(files)...)
	if err := errors.Join(writeFiles(dir, files), os.Mkdir(filepath.Join(dir, "etc/usher/plugins"), 0o755)); err != nil {
		return file{}, err
	}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			err = os.Chmod(path, 0o755)
		}
		return errors.Join(err, os.Chtimes(path, p.Time, p.Time))
	})
	if err != nil {
		return file{}, err
	}

	// Every dpkg reads gzip, and xz would take longer than all the rest.
	build := exec.Command("dpkg-deb", "--root-owner-group", "-Zgzip", "-z6", "--build", dir, dir+".deb")
	build.Env = append(os.Environ(), fmt.Sprint("SOURCE_DATE_EPOCH=", p.Time.Unix()))
	if _, err := output(build); err != nil {
		return file{}, err
	}
	content, err := os.ReadFile(dir + ".deb")
	return file{name: fmt.Sprintf("usher_%s_%s.deb", p.Number, p.arch), content: content}, err
}

func (p parts) controlFiles(installed []file) []file {
	var sums []byte
	kibibytes := 0
	for _, f := range installed {
		kibibytes += (len(f.content) + 1023) / 1024
		if f.name != conffile {
			sums = fmt.Appendf(sums, "%x  %s\n", md5.Sum(f.content), f.name)
		}
	}
	fields := strings.NewReplacer("$VERSION", debianVersion(p.Build), "$ARCH", p.arch, "$SIZE", fmt.Sprint(kibibytes))
	return []file{
		{name: "DEBIAN/control", content: []byte(fields.Replace(control))},
		{name: "DEBIAN/conffiles", content: []byte("/" + conffile + "\n")},
		{name: "DEBIAN/md5sums", content: sums},
		{name: "DEBIAN/postinst", content: postinst, executable: true},
		{name: "DEBIAN/prerm", content: prerm, executable: true},
		{name: "DEBIAN/postrm", content: postrm, executable: true},
	}
}

// debianVersion sorts, for dpkg, a candidate before its release, and builds between tags by their age.
func debianVersion(b version.Build) string {
	number := strings.ReplaceAll(b.Number, "-", "~")
	if b.Tag == "" {
		number += b.Time.Format(".20060102150405.") + b.Commit
	}
	return number
}
