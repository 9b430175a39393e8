package command

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/config"
	"github.com/usher/usher/internal/hcltext"
	"github.com/usher/usher/internal/jobspec"
	"github.com/usher/usher/internal/pluginhost"
	"github.com/usher/usher/internal/scoring"
	"github.com/usher/usher/plugins/base"
	"github.com/usher/usher/plugins/weights"
	"github.com/usher/usher/state"
)

func newPluginTestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test FILE",
		Short: "Check a weight plugin with no server, and show its curves",
		Example: `usher plugin test ./usher-weight-urgent
usher plugin test ./usher-weight-urgent -config usher.hcl -job report.nomad.hcl`,
		Args: arguments("FILE"),
	}
	configFile := cmd.Flags().String("config", "", "A config `FILE` whose queue has the plugin's weight block")
	weightName := cmd.Flags().String("weight", "", "The `NAME` of that block (default: the first that uses the plugin)")
	jobFiles := cmd.Flags().StringArray("job", nil, "A jobspec `FILE` to score instead of the samples; may be repeated")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		now := time.Now()
		exam := pluginhost.Exam{Path: args[0], Now: weights.Instant{Queue: now, Wall: now}, Config: base.Config{File: "(no -config)"}}
		if info, err := os.Stat(exam.Path); err == nil && info.IsDir() { // The folder that "plugin new" wrote.
			dir, _ := filepath.Abs(exam.Path)
			exam.Path = filepath.Join(exam.Path, filepath.Base(dir))
		}
		queue := config.NewQueue("default")
		if *configFile != "" {
			if queue, err = configureExam(&exam, *configFile, *weightName); err != nil {
				return err
			}
		} else if *weightName != "" {
			return usagef("-weight needs -config")
		}
		if exam.Jobs, err = jobsToExamine(*jobFiles, queue, now); err != nil {
			return err
		}

		ctx, stop := interruptible(cmd)
		defer stop()
		logger := hclog.New(&hclog.LoggerOptions{Output: cmd.ErrOrStderr(), DisableTime: true})
		host := pluginhost.New(pluginhost.Options{Logger: logger})
		report := host.Examine(ctx, exam)
		host.Close()

		if err := printExam(cmd, exam, report, *asJSON); err != nil {
			return err
		}
		failed := slices.IndexFunc(report.Findings, func(f pluginhost.Finding) bool { return f.Verdict == pluginhost.Fail })
		if failed < 0 {
			return nil
		}
		if report.Findings[failed].Check == "config" && *configFile == "" {
			note(cmd, "To give it settings, pass -config a file whose queue has its weight block.")
		}
		return exitCode(1)
	}
	return cmd
}

// configureExam takes the weight's block and the plugin's settings from a config, and returns the block's queue.
func configureExam(exam *pluginhost.Exam, file, name string) (*state.QueueConfig, error) {
	loaded, err := config.Load(file)
	if err != nil {
		return nil, err
	}
	plugin := strings.TrimPrefix(filepath.Base(exam.Path), "usher-weight-")
	for _, queue := range loaded.Queues {
		for _, weight := range queue.Weights {
			if block := weight.Plugin; weight.Name == name || name == "" && block.Name == plugin {
				exam.Config = base.Config{File: block.File, Line: int(block.Line), Body: []byte(block.Body)}
				exam.Settings = pluginhost.Settings(loaded.Plugins[block.Name])
				return queue, nil
			}
		}
	}
	return nil, advise(fmt.Errorf("no queue in %s has a weight %q", file, cmp.Or(name, plugin)),
		"Add its block, or name another with -weight.")
}

func jobsToExamine(files []string, queue *state.QueueConfig, now time.Time) ([]weights.Job, error) {
	if len(files) == 0 {
		return sampleJobs(now), nil
	}
	var jobs []weights.Job
	for _, file := range files {
		text, err := hcltext.ReadFile(file)
		if err != nil {
			return nil, err
		}
		parsed, err := jobspec.Parse(file, text, jobspec.Options{Environ: os.Environ(), AllowFiles: true, Dir: filepath.Dir(file)})
		if err != nil {
			return nil, err
		}
		compiled, err := parsed.Compile()
		if err != nil {
			return nil, err
		}
		job := &state.Job{Namespace: compiled.Namespace, Id: compiled.ID, Spec: compiled.Spec}
		jobs = append(jobs, scoring.Describe(queue, job, 0, true))
	}
	return jobs, nil
}

func sampleJobs(now time.Time) []weights.Job {
	sample := func(id, tenant string, size int64, count int) weights.Job {
		return weights.Job{ID: id, Namespace: tenant, Tenant: tenant, Priority: 50, Size: size, Count: count}
	}
	small, large, old, urgent := sample("small", "default", 400, 1), sample("large", "research", 48000, 16),
		sample("waited-6h", "research", 3000, 1), sample("urgent", "reports", 3000, 1)
	small.TimeLimit, large.TimeLimit, old.Waited = 10*time.Minute, 12*time.Hour, 6*time.Hour
	urgent.Meta = map[string]string{"urgent": "true", "class": "gold", "deadline": now.Add(2 * time.Hour).UTC().Format(time.RFC3339)}
	return []weights.Job{small, large, old, urgent}
}
