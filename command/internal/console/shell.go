package console

import (
	"regexp"
	"strings"

	nomad "github.com/hashicorp/nomad/api"
)

var PlainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// ShellWord quotes text, if need be, so that a shell reads it as one word.
func ShellWord(text string) string {
	if PlainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// JobCommandLine returns, ready to paste, the command that applies verb to a job.
func JobCommandLine(verb, namespace, id string) string {
	line := "usher job " + verb
	if namespace != "" && namespace != nomad.DefaultNamespace {
		line += " -namespace " + ShellWord(namespace)
	}
	if strings.HasPrefix(id, "-") {
		line += " --"
	}
	return "`" + line + " " + ShellWord(id) + "`"
}
