package command

import (
	"regexp"
	"strings"

	nomad "github.com/hashicorp/nomad/api"
)

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellWord quotes text, if need be, so that a shell reads it as one word.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// jobCommandLine returns, ready to paste, the command that applies verb to a job.
func jobCommandLine(verb, namespace, id string) string {
	line := "usher job " + verb
	if namespace != "" && namespace != nomad.DefaultNamespace {
		line += " -namespace " + shellWord(namespace)
	}
	if strings.HasPrefix(id, "-") {
		line += " --"
	}
	return "`" + line + " " + shellWord(id) + "`"
}
