package diagnostics

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
)

func (b *Bundle) sort() {
	slices.Sort(b.Servers)
	slices.SortFunc(b.Failures, func(a, b Failure) int { return cmp.Compare(a.File, b.File) })
}

// Write writes the bundle as a gzipped tar file.
func (b *Bundle) Write(w io.Writer) (err error) {
	if b.files["index.json"], err = json.MarshalIndent(b.Index, "", "  "); err != nil {
		return err
	}
	folder := "usher-debug-" + b.Time.Format("20060102-150405") + "/"
	zipped := gzip.NewWriter(w)
	archive := tar.NewWriter(zipped)
	for _, file := range slices.Sorted(maps.Keys(b.files)) {
		header := &tar.Header{Name: folder + file, Mode: 0o644, Size: int64(len(b.files[file])), ModTime: b.Time}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(b.files[file]); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), zipped.Close())
}
