package hcltext

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// addStray records the first thing that came along when a text was pasted or exported, and reports
// whether there is one. HCL's own messages for these name no cause, and come by the dozen.
func addStray(tokens hclsyntax.Tokens, faults *Faults) bool {
	first := slices.IndexFunc(tokens, func(token hclsyntax.Token) bool {
		return token.Type != hclsyntax.TokenComment && token.Type != hclsyntax.TokenNewline
	})
	if first > 0 && tokens[first].Type == hclsyntax.TokenOBrace {
		faults.Addf(tokens[first].Range, "this looks like JSON, which has no comments: remove those above it")
		return true
	}
	for i, token := range tokens {
		switch r, _ := utf8.DecodeRune(token.Bytes); {
		case token.Type == hclsyntax.TokenBacktick && token.Range.Start.Column == 1 && tokens[i+1].Type == hclsyntax.TokenBacktick:
			faults.Addf(token.Range, "this is a Markdown fence: remove each line that starts with ```")
		case token.Type == hclsyntax.TokenLessThan && tokens[i+1].Type == hclsyntax.TokenLessThan:
			faults.Addf(token.Range, "a heredoc starts with <<EOT at the very end of its line: remove any space, quote or comment around the marker")
		case token.Type != hclsyntax.TokenInvalid:
			continue
		case bytes.HasPrefix(token.Bytes, []byte("\x1b")):
			faults.Addf(token.Range, "the text holds a terminal's colour codes: save it again without colour")
		case unicode.IsSpace(r) || !unicode.IsGraphic(r):
			faults.Addf(token.Range, "column %d holds the invisible character %U: remove it, or put a plain space there", token.Range.Start.Column, r)
		default:
			continue
		}
		return true
	}
	return addOpenHeredoc(tokens, faults)
}

// addOpenHeredoc points at the start of a heredoc that never ends. HCL points at the end of the file.
func addOpenHeredoc(tokens hclsyntax.Tokens, faults *Faults) bool {
	var open hclsyntax.Tokens
	for _, token := range tokens {
		if token.Type == hclsyntax.TokenOHeredoc {
			open = append(open, token)
		} else if token.Type == hclsyntax.TokenCHeredoc && len(open) > 0 {
			open = open[:len(open)-1]
		}
	}
	if len(open) > 0 {
		faults.Addf(open[0].Range, "this heredoc does not end: it needs a line that holds only %.40s, and a line break after that", bytes.Trim(open[0].Bytes, "<-\r\n"))
	}
	return len(open) > 0
}
