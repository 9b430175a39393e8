package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/usher/usher/internal/lib/hcltext"
	"github.com/usher/usher/state"
)

const cannotRead = "cannot read the config: %v; check the path, and who may read it"

// Load returns the default config with the files at paths laid over it.
func Load(paths ...string) (*Config, error) {
	c := Default()
	if err := c.Load(paths...); err != nil {
		return nil, err
	}
	return c, nil
}

// Load lays files over c, the later over the earlier. A directory stands for
// its *.hcl files in the order of their names. The error holds every fault,
// one to a line, and after one c is of no use.
func (c *Config) Load(paths ...string) error {
	var faults hcltext.Faults
	for _, file := range openAll(paths, &faults) {
		c.read(file)
	}
	if err := c.TLS.Check(); err != nil && len(faults) == 0 {
		faults.Addf(hcl.Range{Filename: strings.Join(paths, ", ")}, "the tls block: %v", err)
	}
	for i, queue := range c.Queues {
		c.Queues[i] = ForServer(queue)
	}
	return faults.Err()
}

// ParseQueues returns the queues in text, which may be a whole server config:
// its other settings must have known names, and are otherwise ignored. A queue
// with no allocator block has no Allocator. A text with no queue is an error.
func ParseQueues(name string, text []byte) ([]*state.QueueConfig, error) {
	var faults hcltext.Faults
	var files []*section
	if file := open(name, text, &faults); file != nil {
		files = append(files, file)
	}
	return queuesOf(name, files, &faults)
}

// LoadQueues is ParseQueues for files and directories.
func LoadQueues(paths ...string) ([]*state.QueueConfig, error) {
	var faults hcltext.Faults
	return queuesOf(strings.Join(paths, ", "), openAll(paths, &faults), &faults)
}

func queuesOf(name string, files []*section, faults *hcltext.Faults) ([]*state.QueueConfig, error) {
	c := Default()
	for _, file := range files {
		// The server's settings are read only to learn their names.
		file.faults = new(hcltext.Faults)
		c.readSettings(file)
		file.faults = faults
		c.readQueues(file)
		file.finish()
	}
	if len(*faults) == 0 && len(c.Queues) == 0 {
		faults.Addf(hcl.Range{Filename: name}, `there is no queue block: add one, such as queue "default" { ... }`)
	}
	if err := faults.Err(); err != nil {
		return nil, err
	}
	return c.Queues, nil
}

func (c *Config) read(file *section) {
	c.readSettings(file)
	c.readQueues(file)
	file.finish()
}

func (c *Config) readQueues(file *section) {
	file.named("queue", func(name string, s *section) {
		if source, repeated := c.Sources[name]; repeated {
			s.faults.Addf(s.header, "queue %q is declared at %s already", name, source)
		}
		if c.Sources == nil {
			c.Sources = map[string]string{}
		}
		c.Sources[name] = fmt.Sprintf("%s:%d", s.header.Filename, s.header.Start.Line)
		c.Queues = append(c.Queues, readQueue(name, s))
	})
}

func openAll(paths []string, faults *hcltext.Faults) []*section {
	var files []*section
	for _, path := range paths {
		names, err := expand(path)
		if err != nil {
			faults.Addf(hcl.Range{}, cannotRead, err)
		}
		for _, name := range names {
			if data, err := hcltext.ReadFile(name); err != nil {
				faults.Addf(hcl.Range{}, cannotRead, err)
			} else if file := open(name, data, faults); file != nil {
				files = append(files, file)
			}
		}
	}
	return files
}

func expand(path string) ([]string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, nil // Reading it will say what is wrong.
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		// Editors leave hidden lock and swap files beside the real ones.
		if name := entry.Name(); !entry.IsDir() && strings.EqualFold(filepath.Ext(name), ".hcl") && name[0] != '.' {
			names = append(names, filepath.Join(path, name))
		}
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("%s holds no .hcl file", path)
	}
	return names, nil
}
