// Package manual reads the project's Markdown for the tests that hold it to the product.
package manual

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// Content is the manual's folder in the repository.
const Content = "website/content/"

// Page is one Markdown file.
type Page struct {
	// Path starts at the repository's root.
	Path        string
	FrontMatter string
	Blocks      []Block
	// Links has the destinations of links and images, and Spans the code within sentences.
	Links, Spans []string
	Anchors      []string
}

// Block is a fenced block of code.
type Block struct {
	Language, Text string
	// Heading is the nearest above it, and Where its file and line.
	Heading, Where string
	// Note is the text of an HTML comment just before it.
	Note string
}

var fileComment = regexp.MustCompile(`^(?:#!.*\n)?# ([\w.-]+\.\w+)\n`)

// FileName returns the name that a comment gives the block in its first line, or after a #! line, if any.
func (b Block) FileName() string {
	if match := fileComment.FindStringSubmatch(b.Text); match != nil {
		return match[1]
	}
	return ""
}

// Code returns the text of each block in a language.
func (p *Page) Code(language string) (code []string) {
	for _, block := range p.Blocks {
		if block.Language == language {
			code = append(code, block.Text)
		}
	}
	return code
}

// File returns the text of the first block with that FileName.
func (p *Page) File(t testing.TB, name string) string {
	i := slices.IndexFunc(p.Blocks, func(block Block) bool { return block.FileName() == name })
	require.NotEqual(t, -1, i, "%s has no %s", p.Path, name)
	return p.Blocks[i].Text
}

// Root returns the repository's folder.
func Root(t testing.TB) string {
	dir, err := os.Getwd()
	require.NoError(t, err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, Content)); err == nil {
			return dir
		}
	}
	require.FailNow(t, "the test does not run within the repository")
	return ""
}

// All returns the manual's pages, the README and CONTRIBUTING.md.
func All(t testing.TB) []*Page {
	pages := []*Page{parse(t, "README.md"), parse(t, "CONTRIBUTING.md")}
	require.NoError(t, fs.WalkDir(os.DirFS(Root(t)), strings.TrimSuffix(Content, "/"), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".md") {
			pages = append(pages, parse(t, path))
		}
		return err
	}))
	return pages
}

// Read returns a page of the manual, such as "guides/back-up.md".
func Read(t testing.TB, name string) *Page { return parse(t, Content+name) }

var (
	frontMatter = regexp.MustCompile(`(?s)^---\n.*?\n---\n`)
	comment     = regexp.MustCompile(`^<!-- (.*) -->\s*$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)
)

func parse(t testing.TB, path string) *Page {
	source, err := os.ReadFile(filepath.Join(Root(t), path))
	require.NoError(t, err)
	page := &Page{Path: path, FrontMatter: string(frontMatter.Find(source))}
	source = slices.Concat(bytes.Repeat([]byte("\n"), strings.Count(page.FrontMatter, "\n")), source[len(page.FrontMatter):])

	var heading string
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	for _, node := range descendants(document) {
		switch node := node.(type) {
		case *ast.Heading:
			heading = plainText(node, source)
			page.addAnchor(heading)
		case *ast.Link:
			page.Links = append(page.Links, string(node.Destination))
		case *ast.Image:
			page.Links = append(page.Links, string(node.Destination))
		case *ast.CodeSpan:
			page.Spans = append(page.Spans, plainText(node, source))
		case *ast.FencedCodeBlock:
			page.Blocks = append(page.Blocks, Block{
				Language: string(node.Language(source)), Text: string(node.Lines().Value(source)), Heading: heading, Note: noteBefore(node, source),
				Where: fmt.Sprintf("%s:%d", path, bytes.Count(source[:node.Lines().At(0).Start], []byte("\n"))),
			})
		}
	}
	return page
}

// addAnchor names a heading as both GitHub and Hugo do.
func (p *Page) addAnchor(heading string) {
	first := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	anchor := first
	for repeat := 1; slices.Contains(p.Anchors, anchor); repeat++ {
		anchor = fmt.Sprintf("%s-%d", first, repeat)
	}
	p.Anchors = append(p.Anchors, anchor)
}

func noteBefore(node ast.Node, source []byte) string {
	if html, ok := node.PreviousSibling().(*ast.HTMLBlock); ok {
		if match := comment.FindSubmatch(html.Lines().Value(source)); match != nil {
			return string(match[1])
		}
	}
	return ""
}

func descendants(node ast.Node) (all []ast.Node) {
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		all = append(append(all, child), descendants(child)...)
	}
	return all
}

func plainText(node ast.Node, source []byte) string {
	var plain []byte
	for _, part := range descendants(node) {
		if part, ok := part.(*ast.Text); ok {
			plain = append(plain, part.Value(source)...)
		}
	}
	return string(plain)
}
