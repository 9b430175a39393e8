package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"slices"
)

// archive holds one folder, of its own name, with the binary at its top.
func (p parts) archive() (file, error) {
	files := append([]file{
		{name: "usher", content: p.program, executable: true},
		{name: "usher.hcl", content: p.config},
		{name: "completions/usher.bash", content: p.completions["bash"]},
		{name: "completions/usher.fish", content: p.completions["fish"]},
		{name: "completions/_usher", content: p.completions["zsh"]},
	}, p.documents...)
	if isLinux(p.platform) {
		files = append(files, file{name: "usher.service", content: p.unit})
	}
	slices.SortFunc(files, byName)

	folder := fmt.Sprintf("usher_%s_%s_%s", p.Number, p.system, p.arch)
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	for _, f := range files {
		header := &tar.Header{
			Name: folder + "/" + f.name, Size: int64(len(f.content)), Mode: int64(f.mode()), ModTime: p.Time, Uname: "root", Gname: "root",
		}
		if err := archive.WriteHeader(header); err != nil {
			return file{}, err
		}
		if _, err := archive.Write(f.content); err != nil {
			return file{}, err
		}
	}
	err := errors.Join(archive.Close(), compressor.Close())
	return file{name: folder + ".tar.gz", content: packed.Bytes()}, err
}
