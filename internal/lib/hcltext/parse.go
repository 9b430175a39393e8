package hcltext

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

const (
	// MaxDepth bounds brackets, blocks and chains of operators, on all of which HCL recurses.
	MaxDepth = 200
	// Parsing costs by the token, and a text of MaxBytes could hold a million.
	maxTokens = 100_000
	// HCL joins a string's pieces, which end at each line and each $ or %, in quadratic time.
	// maxJoining bounds the bytes that this moves, and allows 5,000 lines of 70 characters.
	maxJoining, pieceBytes = 1 << 30, 8
	// Printing a number takes time and memory in proportion to its magnitude.
	maxDigits, maxExponentDigits = 100, 3
)

// Parse parses text that has been through Clean. It returns nil if it recorded a fault.
func Parse(name string, text []byte, faults *Faults) *hclsyntax.Body {
	if !withinLimits(name, text, faults) {
		return nil
	}
	file, diagnostics := hclsyntax.ParseConfig(text, name, hcl.InitialPos)
	if diagnostics.HasErrors() && addStray(lex(name, text), faults) || faults.AddDiagnostics(diagnostics) {
		return nil
	}
	return file.Body.(*hclsyntax.Body)
}

// ParseExpression is Parse for a lone expression.
func ParseExpression(name string, text []byte, faults *Faults) hclsyntax.Expression {
	if !withinLimits(name, text, faults) {
		return nil
	}
	expr, diagnostics := hclsyntax.ParseExpression(text, name, hcl.InitialPos)
	if faults.AddDiagnostics(diagnostics) {
		return nil
	}
	return expr
}

// Attributes returns a body's attributes in the order written.
func Attributes(body *hclsyntax.Body) []*hclsyntax.Attribute {
	return slices.SortedFunc(maps.Values(body.Attributes), func(a, b *hclsyntax.Attribute) int {
		return cmp.Compare(a.SrcRange.Start.Byte, b.SrcRange.Start.Byte)
	})
}

// withinLimits works on tokens, since the parser would exhaust its stack before it could be asked.
func withinLimits(name string, text []byte, faults *Faults) bool {
	tokens := lex(name, text)
	if len(tokens) > maxTokens {
		faults.Addf(tokens[maxTokens].Range, "the text is over the limit of %d words, signs and lines: use count or dynamic for what repeats", maxTokens)
		return false
	}
	var gauge depthGauge
	for i, token := range tokens {
		gauge.pass(token, tokens[i+1:])
		gauge.follow(token)
		if gauge.depth > MaxDepth {
			faults.Addf(token.Range, "blocks, brackets and operators nest more than %d deep", MaxDepth)
			return false
		}
		if gauge.joining > maxJoining {
			faults.Addf(token.Range, "strings and heredocs are over the limit of about 5,000 lines in one: have the task fetch a long text itself")
			return false
		}
		if token.Type == hclsyntax.TokenNumberLit {
			_, exponent, _ := bytes.Cut(bytes.ToLower(token.Bytes), []byte("e"))
			if len(token.Bytes) > maxDigits || len(bytes.TrimLeft(exponent, "+-")) > maxExponentDigits {
				faults.Addf(token.Range, "the number %.20s is too large or too long", token.Bytes)
				return false
			}
		}
	}
	return true
}

// lex stops soon after maxTokens. HCL's lexer cannot be stopped, so it is given ever more of the text.
func lex(name string, text []byte) hclsyntax.Tokens {
	// A token is at least a byte, so no round makes more than this many beyond the last one's.
	const step = MaxBytes / 4
	for end := step; ; end += step {
		tokens, _ := hclsyntax.LexConfig(text[:min(end, len(text))], name, hcl.InitialPos) // The parser reports the same faults.
		if end >= len(text) || len(tokens) > maxTokens {
			return tokens
		}
	}
}

// depthGauge bounds from above how deep the syntax tree is at a token.
type depthGauge struct {
	depth int
	open  []bracket
	// joining is what the strings so far will cost to join.
	joining int
	// afterValue says that a square bracket would start an index, and not a list.
	afterValue bool
}

type bracket struct {
	outside   int
	closer    hclsyntax.TokenType
	text      int  // The bytes of a string so far.
	multiline bool // Whether an expression goes on past the end of a line.
}

var closers = map[hclsyntax.TokenType]hclsyntax.TokenType{
	hclsyntax.TokenOBrace:          hclsyntax.TokenCBrace,
	hclsyntax.TokenOBrack:          hclsyntax.TokenCBrack,
	hclsyntax.TokenOParen:          hclsyntax.TokenCParen,
	hclsyntax.TokenOQuote:          hclsyntax.TokenCQuote,
	hclsyntax.TokenOHeredoc:        hclsyntax.TokenCHeredoc,
	hclsyntax.TokenTemplateInterp:  hclsyntax.TokenTemplateSeqEnd,
	hclsyntax.TokenTemplateControl: hclsyntax.TokenTemplateSeqEnd,
}

func (g *depthGauge) pass(token hclsyntax.Token, rest hclsyntax.Tokens) {
	inner := bracket{outside: -1}
	if len(g.open) > 0 {
		inner = g.open[len(g.open)-1]
	}
	if closer, opens := closers[token.Type]; opens {
		word := nextWord(rest)
		switch {
		case token.Type == hclsyntax.TokenOBrack && g.afterValue:
			g.depth++ // Indexes chain as operators do.
		case token.Type != hclsyntax.TokenTemplateControl:
		case word == "if" || word == "for":
			g.depth++
		case word == "endif" || word == "endfor":
			g.depth = max(g.depth-1, inner.outside+1)
		}
		g.open = append(g.open, bracket{outside: g.depth, closer: closer, multiline: token.Type != hclsyntax.TokenOBrace || word == "for"})
		g.depth++
		return
	}
	switch token.Type {
	case inner.closer:
		if len(g.open) > 0 {
			g.depth, g.open = inner.outside, g.open[:len(g.open)-1]
		}
	case hclsyntax.TokenStringLit, hclsyntax.TokenQuotedLit:
		if len(g.open) > 0 {
			g.joining += inner.text
			g.open[len(g.open)-1].text += len(token.Bytes) + pieceBytes
		}
	case hclsyntax.TokenComma:
		g.depth = inner.outside + 1
	case hclsyntax.TokenNewline, hclsyntax.TokenComment:
		if !inner.multiline && bytes.HasSuffix(token.Bytes, []byte("\n")) {
			g.depth = inner.outside + 1
		}
	case hclsyntax.TokenBang, hclsyntax.TokenMinus, hclsyntax.TokenPlus, hclsyntax.TokenStar, hclsyntax.TokenSlash,
		hclsyntax.TokenPercent, hclsyntax.TokenQuestion, hclsyntax.TokenAnd, hclsyntax.TokenOr,
		hclsyntax.TokenEqualOp, hclsyntax.TokenNotEqual, hclsyntax.TokenLessThan, hclsyntax.TokenLessThanEq,
		hclsyntax.TokenGreaterThan, hclsyntax.TokenGreaterThanEq:
		g.depth++
	}
}

func (g *depthGauge) follow(token hclsyntax.Token) {
	switch token.Type {
	case hclsyntax.TokenNewline, hclsyntax.TokenComment:
	case hclsyntax.TokenIdent:
		g.afterValue = string(token.Bytes) != "in"
	case hclsyntax.TokenNumberLit, hclsyntax.TokenStar, hclsyntax.TokenCBrace, hclsyntax.TokenCBrack,
		hclsyntax.TokenCParen, hclsyntax.TokenCQuote, hclsyntax.TokenCHeredoc:
		g.afterValue = true
	default:
		g.afterValue = false
	}
}

func nextWord(tokens hclsyntax.Tokens) string {
	for _, token := range tokens {
		if token.Type == hclsyntax.TokenIdent {
			return string(token.Bytes)
		}
		if token.Type != hclsyntax.TokenNewline && token.Type != hclsyntax.TokenComment {
			break
		}
	}
	return ""
}
