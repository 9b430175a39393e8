// Package base holds what weight and allocator plugins share: the handshake,
// their configuration, and the life of a plugin process.
package base

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// Config is the body of a plugin's block, as the user wrote it. Attributes
// that belong to usher, such as weight, are blanked out, so that positions hold.
type Config struct {
	// File and Line say where Body begins.
	File string
	Line int
	// Body is the HCL between the block's braces.
	Body []byte
}

// Decode fills target, a pointer to a struct with gohcl tags. An optional
// attribute that is left out keeps the field's value, so set defaults first. A
// [time.Duration] is written as text, such as "90m" or "7d", and cannot be negative.
//
// The error holds every fault, each with the user's file and line.
func (c Config) Decode(target any) error {
	body, faults := c.parse()
	if !faults.HasErrors() {
		faults = convertDurations(body, reflect.TypeOf(target))
		faults = append(faults, gohcl.DecodeBody(body, nil, target)...)
	}
	slices.SortStableFunc(faults, func(a, b *hcl.Diagnostic) int { return cmp.Compare(offset(a), offset(b)) })
	return errors.Join(faults.Errs()...)
}

// Errorf reports a bad value at the line that sets attribute, or at the start
// of the block if none does. Report several at once with [errors.Join].
func (c Config) Errorf(attribute, format string, args ...any) error {
	where := hcl.Range{Filename: c.File, Start: c.start(), End: c.start()}
	if body, _ := c.parse(); body.Attributes[attribute] != nil {
		where = body.Attributes[attribute].Expr.Range()
	}
	return invalid(attribute, where, fmt.Sprintf(format, args...))
}

func (c Config) start() hcl.Pos { return hcl.Pos{Line: max(c.Line, 1), Column: 1} }

// parse returns as much of the body as it can, even when there are faults.
func (c Config) parse() (*hclsyntax.Body, hcl.Diagnostics) {
	file, faults := hclsyntax.ParseConfig(append(bytes.Clone(c.Body), '\n'), c.File, c.start())
	return file.Body.(*hclsyntax.Body), faults
}

func invalid(attribute string, where hcl.Range, detail string) *hcl.Diagnostic {
	return &hcl.Diagnostic{Severity: hcl.DiagError, Summary: "Invalid " + attribute, Detail: detail, Subject: &where}
}

func offset(fault *hcl.Diagnostic) int {
	if fault.Subject == nil {
		return 0
	}
	return fault.Subject.Start.Byte
}
