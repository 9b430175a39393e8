// Package script reads a batch script: its interpreter, and the flags that its #USHER and #SBATCH lines set.
package script

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/usher/usher/internal/lib/textfile"
)

// Script is a script that is ready to run.
type Script struct {
	// Text has no byte order mark, and no Windows line ends.
	Text string
	// Interpreter is the program of its #! line and, as the kernel has it, at most one argument.
	Interpreter []string
	// Directives are its #USHER lines.
	Directives []Directive
	// Slurm is what its #SBATCH lines come to in usher's flags.
	Slurm []Setting
	// ForSlurm says that it has #SBATCH lines, or reads Slurm's variables.
	ForSlurm bool
	Warnings []string
}

// Directive is the words of one line, after its mark.
type Directive struct {
	Line  int
	Words []string
}

// Setting is a value for one of usher's flags.
type Setting struct {
	Line        int
	Flag, Value string
}

// Parse reads a script. Its error has a line for each fault.
func Parse(data []byte) (*Script, error) {
	if bytes.HasPrefix(data, []byte("\x7fELF")) || bytes.HasPrefix(data, []byte("\xcf\xfa\xed\xfe")) {
		return nil, errors.New("it is a program, not a script: use `usher run`")
	}
	decoded, err := io.ReadAll(textfile.Decode(bytes.NewReader(data)))
	if err != nil {
		return nil, err
	}
	s := &Script{Text: withUnixLineEnds(string(decoded))}
	first, _, _ := strings.Cut(s.Text, "\n")
	switch parts := shebang.FindStringSubmatch(first); {
	case strings.TrimSpace(s.Text) == "":
		return nil, errors.New("it is empty")
	case parts == nil:
		return nil, errors.New("line 1 does not say what runs it: start it with a line such as #!/bin/bash or #!/usr/bin/env python3")
	case parts[2] == "":
		s.Interpreter = parts[1:2]
	default:
		s.Interpreter = parts[1:3]
	}
	return s, s.readDirectives()
}

var shebang = regexp.MustCompile(`^#![ \t]*(\S+)[ \t]*(.*?)[ \t]*$`)

// withUnixLineEnds goes by the first line, so that a Unix script keeps a CR that it means to have.
func withUnixLineEnds(text string) string {
	switch end := strings.IndexAny(text, "\r\n"); {
	case end < 0 || text[end] == '\n':
		return text
	case strings.HasPrefix(text[end:], "\r\n"):
		return strings.ReplaceAll(text, "\r\n", "\n")
	}
	return strings.ReplaceAll(text, "\r", "\n")
}

var directive = regexp.MustCompile(`^(\s*)#(USHER|SBATCH)(\s.*)?$`)

// readDirectives stops taking them at the first command, as sbatch does, but does not keep silent about the rest.
func (s *Script) readDirectives() error {
	var sbatch []Directive
	var faults []error
	number, inHeader := 0, true
	for line := range strings.SplitSeq(s.Text, "\n") {
		number++
		if err := textfile.CheckLine(number, line); err != nil {
			return err
		}
		switch parts, trimmed := directive.FindStringSubmatch(line), strings.TrimSpace(line); {
		case parts == nil:
			inHeader = inHeader && (trimmed == "" || trimmed[0] == '#')
		case !inHeader || parts[1] != "":
			if s.Warnings == nil {
				s.Warnings = []string{fmt.Sprintf("line %d is only a comment: #%s counts at the start of a line, before the first command", number, parts[2])}
			}
		default:
			words, err := split(parts[3])
			if err != nil {
				faults = append(faults, fmt.Errorf("line %d: %w", number, err))
			} else if parts[2] == "USHER" {
				s.Directives = append(s.Directives, Directive{number, words})
			} else {
				sbatch = append(sbatch, Directive{number, words})
			}
		}
	}
	var err error
	s.Slurm, err = translate(sbatch)
	s.ForSlurm = sbatch != nil || strings.Contains(s.Text, "SLURM_")
	return errors.Join(append(faults, err)...)
}

var (
	word   = regexp.MustCompile(`^(?:[^\s'"]|'[^']*'|"[^"]*")+`)
	quoted = regexp.MustCompile(`'([^']*)'|"([^"]*)"`)
)

// split knows quotes and comments, and expands nothing.
func split(text string) (words []string, err error) {
	for text = strings.TrimSpace(text); text != "" && text[0] != '#'; {
		next := word.FindString(text)
		if next == "" {
			return nil, errors.New("a quote is not closed")
		}
		words, text = append(words, quoted.ReplaceAllString(next, "$1$2")), strings.TrimSpace(text[len(next):])
	}
	return words, nil
}
