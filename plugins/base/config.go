// Package base holds what weight and allocator plugins share: the handshake,
// their configuration, and the life of a plugin process.
package base

import (
	"bytes"
	"errors"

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

// Decode fills target, a pointer to a struct with gohcl tags. Its error holds
// every fault, each with the user's file and line.
func (c Config) Decode(target any) error {
	source := append(bytes.Clone(c.Body), '\n')
	file, faults := hclsyntax.ParseConfig(source, c.File, hcl.Pos{Line: max(c.Line, 1), Column: 1})
	if !faults.HasErrors() {
		faults = gohcl.DecodeBody(file.Body, nil, target)
	}
	return errors.Join(faults.Errs()...)
}
