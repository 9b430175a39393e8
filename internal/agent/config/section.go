package config

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/gocty"

	"github.com/usher/usher/internal/lib/hcltext"
)

// section reads the body of a file or block. It remembers the names it was
// asked for, so that finish can refuse the rest. A getter leaves its target as
// it was unless the attribute is there and valid, and reports which.
type section struct {
	body   *hclsyntax.Body
	header hcl.Range // A block's opening brace.
	end    int       // The offset of its closing brace.
	text   []byte    // The whole file.
	faults *hcltext.Faults

	attributeNames, blockNames []string
}

// open parses a file. It returns nil if that fails.
func open(name string, data []byte, faults *hcltext.Faults) *section {
	whole := hcl.Range{Filename: name}
	text, err := hcltext.Clean(data)
	if err != nil {
		faults.Addf(whole, "%v", err)
		return nil
	}
	if strings.HasPrefix(strings.TrimSpace(string(text)), "{") {
		faults.Addf(whole, "this looks like JSON, but a config is written in HCL")
		return nil
	}
	body := hcltext.Parse(name, text, faults)
	if body == nil {
		return nil
	}
	// Loops are the one way in which a short config could cost without bound.
	loops := hclsyntax.VisitAll(body, func(node hclsyntax.Node) hcl.Diagnostics {
		if _, loop := node.(*hclsyntax.ForExpr); loop {
			return hcl.Diagnostics{{Severity: hcl.DiagError, Summary: `a config cannot use "for": write the values out`, Subject: node.Range().Ptr()}}
		}
		return nil
	})
	if faults.AddDiagnostics(loops) {
		return nil
	}
	return &section{body: body, header: whole, text: text, faults: faults}
}

// failf records a fault at an attribute, or at the block's header if it is not set.
func (s *section) failf(name, format string, args ...any) {
	where := s.header
	if attribute := s.body.Attributes[name]; attribute != nil {
		where = attribute.NameRange
	}
	s.faults.Addf(where, "%s: %s", name, fmt.Sprintf(format, args...))
}

func (s *section) get(name string, kind cty.Type, description string, target any) bool {
	s.attributeNames = append(s.attributeNames, name)
	attribute := s.body.Attributes[name]
	if attribute == nil {
		return false
	}
	if len(attribute.Expr.Variables()) > 0 {
		s.failf(name, "must be %s; a config has no variables, so put text in quotes and write ${ as $${", description)
		return false
	}
	value, diagnostics := attribute.Expr.Value(nil)
	if s.faults.AddDiagnostics(diagnostics) || value.IsNull() {
		return false
	}
	value, err := convert.Convert(value, kind)
	if err != nil || gocty.FromCtyValue(value, target) != nil {
		s.failf(name, "must be %s", description)
		return false
	}
	return true
}

func (s *section) str(name string, target *string) bool {
	return s.get(name, cty.String, "text in quotes", target)
}

func (s *section) boolean(name string, target *bool) bool {
	return s.get(name, cty.Bool, "true or false", target)
}

func (s *section) list(name string, target *[]string) bool {
	return s.get(name, cty.List(cty.String), `a list of strings, such as ["a", "b"]`, target)
}

func (s *section) choice(name string, target *string, choices ...string) bool {
	var word string
	if !s.str(name, &word) {
		return false
	}
	if !slices.Contains(choices, strings.ToLower(word)) {
		s.failf(name, "%s", hcltext.NotOneOf(word, choices...))
		return false
	}
	*target = strings.ToLower(word)
	return true
}

func number[T int | int32 | float64](s *section, name string, target *T, least, most T) bool {
	description := fmt.Sprintf("a whole number from %v to %v", least, most)
	_, fractional := any(least).(float64)
	if fractional {
		description = fmt.Sprintf("a number from %s to %s", formatNumber(float64(least)), formatNumber(float64(most)))
	}
	var exact big.Float
	if !s.get(name, cty.Number, description, &exact) {
		return false
	}
	value, _ := exact.Float64()
	if value < float64(least) || value > float64(most) || !fractional && !exact.IsInt() {
		s.failf(name, "must be %s", description)
		return false
	}
	*target = T(value)
	return true
}

func (s *section) duration(name string, target *time.Duration, least time.Duration) bool {
	var text string
	if !s.get(name, cty.String, `a duration in quotes, such as "24h"`, &text) {
		return false
	}
	value, err := hcltext.ParseDuration(text)
	switch {
	case err != nil:
		s.failf(name, "%v", err)
	case value < least:
		s.failf(name, "must be at least %s, not %q", hcltext.FormatDuration(least), text)
	case value%time.Millisecond != 0:
		s.failf(name, "must be a whole number of milliseconds, not %q", text)
	default:
		*target = value
		return true
	}
	return false
}

func (s *section) milliseconds(name string, target *int64, least time.Duration) {
	var value time.Duration
	if s.duration(name, &value, least) {
		*target = value.Milliseconds()
	}
}

// block reads the block of that type, which has no label and may appear once.
func (s *section) block(kind string, read func(*section)) {
	s.each(kind, 0, func(_ string, inner *section) { read(inner) })
}

// named reads the blocks of that type, each of which has a label of its own.
func (s *section) named(kind string, read func(name string, inner *section)) { s.each(kind, 1, read) }

func (s *section) each(kind string, labels int, read func(string, *section)) {
	s.blockNames = append(s.blockNames, kind)
	lines := map[string]int{}
	for _, block := range s.body.Blocks {
		if block.Type != kind {
			continue
		}
		name := strings.Join(block.Labels, " ")
		switch line, repeated := lines[name]; {
		case len(block.Labels) != labels:
			s.faults.Addf(block.TypeRange, "write this block as: %s%s { ... }", kind, strings.Repeat(` "NAME"`, labels))
		case repeated:
			s.faults.Addf(block.TypeRange, "this %s block repeats the one on line %d: merge them", kind, line)
		default:
			lines[name] = block.TypeRange.Start.Line
			inner := &section{body: block.Body, header: block.OpenBraceRange, end: block.CloseBraceRange.Start.Byte, text: s.text, faults: s.faults}
			read(name, inner)
			inner.finish()
		}
	}
}

// acceptRest leaves whatever has not been asked for to someone else.
func (s *section) acceptRest() { s.body = &hclsyntax.Body{} }

func (s *section) finish() {
	known := slices.Concat(s.attributeNames, s.blockNames)
	for name, attribute := range s.body.Attributes {
		switch {
		case slices.Contains(s.attributeNames, name):
		case slices.Contains(s.blockNames, name):
			s.faults.Addf(attribute.NameRange, "%s is a block: write it with braces and no equals sign", name)
		default:
			s.faults.Addf(attribute.NameRange, "unknown setting %q%s", name, instead(name, known))
		}
	}
	for _, block := range s.body.Blocks {
		switch {
		case slices.Contains(s.blockNames, block.Type):
		case slices.Contains(s.attributeNames, block.Type):
			s.faults.Addf(block.TypeRange, "%s is not a block: write %[1]s = VALUE", block.Type)
		default:
			s.faults.Addf(block.TypeRange, "unknown block %q%s", block.Type, instead(block.Type, known))
		}
	}
}

// instead ends the message about an unknown name with what may have been meant.
func instead(name string, known []string) string {
	if suggestion := hcltext.Suggest(name, known); suggestion != "" {
		return suggestion
	}
	return ": remove it, or use one of " + strings.Join(slices.Compact(slices.Sorted(slices.Values(known))), ", ")
}
