package base

import (
	"cmp"
	"slices"

	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// Block returns the config in the form that travels to a plugin.
func (c Config) Block() *Block {
	block := &Block{File: c.File, Line: int32(c.Line), Body: c.Body}
	body, _ := c.parse()
	for name, attribute := range body.Attributes {
		setting := &Setting{Name: name, Line: int32(attribute.NameRange.Start.Line)}
		if value, faults := attribute.Expr.Value(nil); !faults.HasErrors() {
			// A value that JSON cannot hold, such as infinity, stays empty.
			text, _ := ctyjson.Marshal(value, value.Type())
			setting.Json = string(text)
		}
		block.Settings = append(block.Settings, setting)
	}
	for _, nested := range body.Blocks {
		block.Settings = append(block.Settings, &Setting{Name: nested.Type, Line: int32(nested.TypeRange.Start.Line)})
	}
	slices.SortFunc(block.Settings, func(a, b *Setting) int { return cmp.Compare(a.Line, b.Line) })
	return block
}

// Config is the inverse of [Config.Block].
func (b *Block) Config() Config {
	return Config{File: b.GetFile(), Line: int(b.GetLine()), Body: b.GetBody()}
}
