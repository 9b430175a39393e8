package plugin

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/usher/usher/command/internal/cmdline"
	"github.com/usher/usher/command/internal/console"
	"github.com/usher/usher/command/internal/exit"
	"github.com/usher/usher/internal/cli/scaffold"
	"github.com/usher/usher/internal/lib/version"
)

func newNewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "new NAME",
		Short: "Write a working weight plugin in ./usher-weight-NAME",
		Example: `usher plugin new urgent
usher plugin new urgent -lang python -sdk ~/src/usher`,
		Args: cmdline.Arguments("NAME"),
	}
	language := cmd.Flags().String("lang", "go", "The `LANGUAGE`: go or python")
	sdk := cmd.Flags().String("sdk", "", "The `DIR` of usher's source, which holds the SDKs (default: one found nearby, or else this version is fetched)")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		plugin := scaffold.Plugin{
			Name:     strings.TrimPrefix(args[0], "usher-weight-"),
			Language: scaffold.Language(strings.ToLower(*language)),
		}
		if plugin.Language != scaffold.Go && plugin.Language != scaffold.Python {
			return exit.Usagef("-lang is go or python, not %q", *language)
		}
		if plugin.SDK, err = scaffold.FindSDK(*sdk, version.Current.Revision()); err != nil {
			return err
		}
		if plugin.Parent, err = os.Getwd(); err != nil {
			return err
		}
		if err := plugin.Write(); err != nil {
			return err
		}
		sayNextSteps(cmd, plugin)
		return nil
	}
	return cmd
}

func sayNextSteps(cmd *cobra.Command, plugin scaffold.Plugin) {
	name := plugin.Executable()
	console.Say(cmd, "Wrote ./%s. To try it:\n\n  cd %s", name, name)
	if plugin.Language == scaffold.Go {
		if plugin.Checkout == "" {
			console.Say(cmd, "  go get %s", plugin.GoPackage())
		}
		console.Say(cmd, "  go test && go build")
	} else {
		console.Say(cmd, "  python3 -m venv .venv && . .venv/bin/activate\n  pip install %s\n  python3 -m unittest",
			console.ShellWord(plugin.PythonPackage()))
	}
	console.Say(cmd, "  usher plugin test ./%s\n  usher agent -dev -config usher.hcl", name)
	console.Say(cmd, "\nTo use it, copy %s into each server's plugin_dir, and add this to a queue:\n\n  %s", name, plugin.Block())
}
