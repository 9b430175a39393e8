// Package plugintest is "usher plugin test": it sets a weight plugin a config and some
// jobs, has the plugin host test it, and lays out what was found.
package plugintest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/leader/pluginhost"
	"github.com/usher/usher/internal/leader/scoring"
	"github.com/usher/usher/plugins/base"
	"github.com/usher/usher/plugins/weights"
	"github.com/usher/usher/state"
)

// Options says what to test. Only Path is required.
type Options struct {
	// Path is the plugin's executable, or the folder that "usher plugin new" wrote.
	Path string
	// ConfigFile holds the plugin's block, which is named Weight or else is the first to use the plugin.
	ConfigFile, Weight string
	// JobFiles are scored in place of the samples.
	JobFiles []string
	// Log receives what the plugin prints.
	Log io.Writer
}

// ErrNoWeight is wrapped by the error for a config that has no block for the plugin.
var ErrNoWeight = errors.New("has a weight")

// Run returns an error only if the suite cannot be set. The plugin's faults are in the report.
func Run(ctx context.Context, options Options) (report *Report, err error) {
	now := time.Now()
	suite := pluginhost.Suite{
		Path: executable(options.Path), Now: weights.Instant{Queue: now, Wall: now}, Config: base.Config{File: "(no -config)"},
	}
	queue := sampleQueue()
	if options.ConfigFile != "" {
		if queue, err = configure(&suite, options.ConfigFile, options.Weight); err != nil {
			return nil, err
		}
	}
	if suite.Jobs, err = jobsToTest(options.JobFiles, queue, now); err != nil {
		return nil, err
	}
	suite.Policies = map[string]*weights.Policy{}
	for _, job := range suite.Jobs {
		suite.Policies[job.Tenant] = scoring.DescribeTenant(queue, job.Tenant).Policy
	}
	host := pluginhost.New(pluginhost.Options{Logger: hclog.New(&hclog.LoggerOptions{Output: options.Log, DisableTime: true})})
	defer host.Close()
	found := host.RunSuite(ctx, suite)
	return &Report{Answers: answersTo(suite, found), Checks: found.Findings, Scope: found.Scope}, nil
}

func executable(path string) string {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return path
	}
	dir, _ := filepath.Abs(path)
	return filepath.Join(path, filepath.Base(dir))
}

// configure takes the weight's block and the plugin's settings from a config, and returns the block's queue.
func configure(suite *pluginhost.Suite, file, name string) (*state.QueueConfig, error) {
	loaded, err := config.Load(file)
	if err != nil {
		return nil, err
	}
	plugin := strings.TrimPrefix(filepath.Base(suite.Path), "usher-weight-")
	for _, queue := range loaded.Queues {
		for _, weight := range queue.Weights {
			if block := weight.Plugin; weight.Name == name || name == "" && block.Name == plugin {
				suite.Config, suite.Settings = scoring.PluginConfig(block), pluginhost.Settings(loaded.Plugins[block.Name])
				return queue, nil
			}
		}
	}
	return nil, fmt.Errorf("no queue in %s %w %q", file, ErrNoWeight, cmp.Or(name, plugin))
}
