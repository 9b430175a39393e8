package jobspec

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/usher/usher/internal/lib/hcltext"
)

const maxBlocks = 20_000

// instance is a block as written, or one of those that a dynamic block stands for.
type instance struct {
	*hclsyntax.Block
	labels []string
	scope  *hcl.EvalContext
}

// blocks returns the blocks within one, with the dynamic ones expanded.
func (d *decoder) blocks(parent instance) []instance {
	var blocks []instance
	for _, block := range parent.Body.Blocks {
		before := len(blocks)
		if written := (instance{block, block.Labels, parent.scope}); block.Type != "dynamic" {
			blocks = append(blocks, written)
		} else if d.hasLabels(written, 1) {
			blocks = append(blocks, d.expand(written)...)
		}
		if d.blockCount += len(blocks) - before; d.blockCount > maxBlocks {
			d.at = block.TypeRange
			d.stop("the jobspec expands to more than %d blocks", maxBlocks)
		}
	}
	return blocks
}

func (d *decoder) expand(dynamic instance) []instance {
	d.allowOnly(dynamic.Block, []string{"for_each", "iterator", "labels"}, "content")
	attributes := dynamic.Body.Attributes
	if attributes["for_each"] == nil || len(dynamic.Body.Blocks) != 1 {
		d.failf(dynamic.TypeRange, "a dynamic block needs for_each and one content block")
		return nil
	}
	iterator := dynamic.labels[0]
	if attribute := attributes["iterator"]; attribute != nil {
		if iterator = hcl.ExprAsKeyword(attribute.Expr); iterator == "" {
			d.failf(attribute.NameRange, "iterator must be a name, without quotes")
			return nil
		}
	}
	items, ok := d.eval(attributes["for_each"].Expr, dynamic.scope)
	if !ok {
		d.spoil()
		return nil
	}
	if items.IsNull() || !items.CanIterateElements() {
		d.failf(attributes["for_each"].NameRange, "for_each must be a list or a map")
		return nil
	}
	content := &hclsyntax.Block{Type: dynamic.labels[0], TypeRange: dynamic.TypeRange, Body: dynamic.Body.Blocks[0].Body}
	var blocks []instance
	for key, item := range items.Elements() {
		block := instance{Block: content, scope: dynamic.scope.NewChild()}
		block.scope.Variables = map[string]cty.Value{iterator: cty.ObjectVal(map[string]cty.Value{"key": key, "value": item})}
		if attributes["labels"] == nil || d.read(attributes["labels"], block.scope, &block.labels) {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

func (d *decoder) hasLabels(block instance, want int) bool {
	if len(block.labels) != want {
		d.failf(block.TypeRange, "write this block as: %s%s { ... }", block.Type, strings.Repeat(` "NAME"`, want))
	}
	return len(block.labels) == want
}

// allowOnly refuses all but the given attributes and blocks.
func (d *decoder) allowOnly(block *hclsyntax.Block, attributes []string, blocks ...string) {
	for name, attribute := range block.Body.Attributes {
		if !slices.Contains(attributes, name) {
			d.failf(attribute.NameRange, "%s has no attribute %q%s", block.Type, name, hcltext.Suggest(name, attributes))
		}
	}
	for _, inner := range block.Body.Blocks {
		if !slices.Contains(blocks, inner.Type) {
			d.failf(inner.TypeRange, "%s has no block %q%s", block.Type, inner.Type, hcltext.Suggest(inner.Type, blocks))
		}
	}
}
