// Package version says which build of usher this is.
package version

import "runtime/debug"

// Number is the release's number. A release build sets it with -ldflags -X.
var Number = "0.1.0-dev"

// Commit returns the commit that the binary was built from, or "unknown".
func Commit() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "unknown"
	}
	commit, suffix := "unknown", ""
	if module := info.Main.Version; module != "" && module != "(devel)" {
		commit = module // All that `go install` records: a tag, or a date and commit.
	}
	for _, setting := range info.Settings {
		switch {
		case setting.Key == "vcs.revision":
			commit = setting.Value[:min(12, len(setting.Value))]
		case setting.Key == "vcs.modified" && setting.Value == "true":
			suffix = " (modified)"
		}
	}
	return commit + suffix
}
