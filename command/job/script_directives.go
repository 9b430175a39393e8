package job

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/internal/cli/script"
)

// callersFlags are not a script's to set. It could otherwise send the caller's token and environment to any server.
var callersFlags = []string{"address", "ca-cert", "client-cert", "client-key", "tls-server-name", "wait", "detach", "output", "help"}

// rivals say one thing in different ways, so whoever gives one overrides them all.
var rivals = [][]string{{"cpu", "cores"}, {"count", "array", "each-line"}}

// applyDirectives sets the flags that the command line has not: from #USHER lines, and failing those from #SBATCH lines.
func applyDirectives(cmd *cobra.Command, s *script.Script) error {
	var own []script.Setting
	var faults []error
	for _, directive := range s.Directives {
		settings, err := settingsOf(cmd, directive)
		if own = append(own, settings...); err != nil {
			faults = append(faults, fmt.Errorf("line %d: %w", directive.Line, err))
		}
	}
	for _, settings := range [][]script.Setting{own, s.Slurm} {
		for _, setting := range slices.DeleteFunc(settings, func(s script.Setting) bool { return overridden(cmd, s) }) {
			if err := cmd.Flags().Set(setting.Flag, setting.Value); err != nil {
				faults = append(faults, fmt.Errorf("line %d: %v", setting.Line, cmdline.FlagError(cmd, err)))
			}
		}
	}
	return errors.Join(faults...)
}

func overridden(cmd *cobra.Command, setting script.Setting) bool {
	key, _, _ := strings.Cut(setting.Value, "=")
	switch value := cmd.Flag(setting.Flag).Value.(type) {
	case *envFlags:
		_, given := value.given[key]
		_, passed := value.passed[key]
		return given || passed
	case *cmdline.PairsFlag:
		_, given := (*value)[key]
		return given
	}
	for _, names := range rivals {
		if slices.Contains(names, setting.Flag) {
			return slices.ContainsFunc(names, cmd.Flags().Changed)
		}
	}
	return cmd.Flags().Changed(setting.Flag)
}

func settingsOf(cmd *cobra.Command, directive script.Directive) (settings []script.Setting, err error) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.AddFlagSet(cmd.Flags())
	err = flags.ParseAll(cmdline.DoubleDashes(cmd, directive.Words), func(flag *pflag.Flag, value string) error {
		settings = append(settings, script.Setting{Line: directive.Line, Flag: flag.Name, Value: value})
		return nil
	})
	if err != nil {
		return nil, cmdline.FlagError(cmd, err)
	} else if flags.NArg() > 0 {
		return nil, fmt.Errorf("%q is neither a flag nor a flag's value", flags.Arg(0))
	}
	for _, setting := range settings {
		if slices.Contains(callersFlags, setting.Flag) {
			return nil, fmt.Errorf("-%s counts only on the command line", setting.Flag)
		}
	}
	return settings, nil
}
