package yarn

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxConfSize     = 4 << 20
	maxIncludeDepth = 3
	maxIncludes     = 16
	// maxExpansions is Hadoop's own limit on the references in one value.
	maxExpansions = 20
)

// properties is the merged content of Hadoop's XML files.
type properties map[string]property

type property struct {
	value string
	// final is whether later files may not override it.
	final bool
}

// confFile is a Hadoop XML file. A property may have elements or attributes.
type confFile struct {
	XMLName xml.Name `xml:"configuration"`
	Entries []struct {
		XMLName   xml.Name
		Name      string    `xml:"name"`
		NameAttr  string    `xml:"name,attr"`
		Value     string    `xml:"value"`
		ValueAttr string    `xml:"value,attr"`
		Final     string    `xml:"final"`
		Href      string    `xml:"href,attr"`
		Fallback  *struct{} `xml:"fallback"`
	} `xml:",any"`
}

func (p properties) read(path string, depth int) error {
	file, err := readConfFile(path)
	if err != nil {
		return err
	}
	includes := 0
	for _, entry := range file.Entries {
		switch name := strings.TrimSpace(cmp.Or(entry.Name, entry.NameAttr)); entry.XMLName.Local {
		case "property":
			if !p[name].final {
				p[name] = property{strings.TrimSpace(cmp.Or(entry.Value, entry.ValueAttr)), strings.TrimSpace(entry.Final) == "true"}
			}
		case "include":
			if includes++; depth == maxIncludeDepth || includes > maxIncludes {
				return fmt.Errorf("%s: includes may be nested %d deep, with %d in a file", path, maxIncludeDepth, maxIncludes)
			}
			included := strings.TrimPrefix(entry.Href, "file:")
			if !filepath.IsAbs(included) {
				included = filepath.Join(filepath.Dir(path), included)
			}
			if err := p.read(included, depth+1); err != nil && (entry.Fallback == nil || !absent(err, included)) {
				return err
			}
		}
	}
	return nil
}

func readConfFile(path string) (*confFile, error) {
	source, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(source, 2*maxConfSize+4), unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	switch {
	case err != nil:
		return nil, err
	case len(text) > maxConfSize:
		return nil, fmt.Errorf("%s is over %d MiB", path, maxConfSize>>20)
	case bytes.IndexByte(text, 0) >= 0:
		return nil, fmt.Errorf("%s holds NUL bytes; save it as UTF-8", path)
	}

	decoder := xml.NewDecoder(bytes.NewReader(text))
	// The text is UTF-8 by now, whatever it declares. The values that matter are ASCII.
	decoder.CharsetReader = func(_ string, text io.Reader) (io.Reader, error) { return text, nil }
	file := new(confFile)
	if err := decoder.Decode(file); err != nil {
		return nil, fmt.Errorf("%s is not a Hadoop <configuration>: %w", path, err)
	}
	return file, nil
}

var reference = regexp.MustCompile(`\$\{([^${}\s]+)\}`)

// get returns a value with its ${property} and ${env.NAME:-default} references filled in.
func (p properties) get(name string) string {
	value := p[name].value
	for range maxExpansions {
		match := reference.FindStringSubmatch(value)
		if match == nil {
			break
		}
		replacement := p[match[1]].value
		if variable, ok := strings.CutPrefix(match[1], "env."); ok {
			variable, fallback, _ := strings.Cut(variable, ":-")
			replacement = cmp.Or(os.Getenv(variable), fallback)
		}
		if replacement == "" {
			break
		}
		value = strings.Replace(value, match[0], replacement, 1)
	}
	return value
}
