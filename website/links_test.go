package website_test

import (
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/manual"
)

func TestNoLinkIsDead(t *testing.T) {
	pages, anchors := manual.All(t), map[string][]string{}
	for _, page := range pages {
		anchors[page.Path] = page.Anchors
	}
	for _, page := range pages {
		for _, link := range page.Links {
			parsed, err := url.Parse(link)
			require.NoError(t, err, page.Path)
			if parsed.IsAbs() {
				continue
			}
			target := page.Path
			if parsed.Path != "" {
				target = path.Join(path.Dir(page.Path), parsed.Path)
			}
			assert.True(t, inRepository(t, target), "%s links to %s, which does not exist", page.Path, link)
			if parsed.Fragment != "" {
				assert.Contains(t, anchors[target], parsed.Fragment, "%s links to %s", page.Path, link)
			}
			if strings.HasPrefix(page.Path, manual.Content) {
				assert.Regexp(t, `^website/(content/.*\.md|static/.*)$`, target, "%s links to a file that the site does not have", page.Path)
			}
		}
	}
}

func TestEveryPageIsDescribedAndIndexed(t *testing.T) {
	index := manual.Read(t, "_index.md")
	for _, page := range manual.All(t) {
		if name, ok := strings.CutPrefix(page.Path, manual.Content); ok && page.Path != index.Path {
			assert.Regexp(t, `(?m)^title: .+\ndescription: .+\nweight: \d+$`, page.FrontMatter, page.Path)
			assert.Contains(t, index.Links, name, "%s does not list it", index.Path)
		}
	}
}

// sourcePath is what a path into the repository looks like within a sentence.
var sourcePath = regexp.MustCompile(`^(\.ci|api|broker|command|e2e|examples|internal|plugins|scheduler|sdk|state|website)/[a-z0-9_./-]*$`)

func TestEveryPathThatIsNamedExists(t *testing.T) {
	for _, page := range manual.All(t) {
		for _, span := range page.Spans {
			assert.True(t, !sourcePath.MatchString(span) || inRepository(t, span), "%s names %s, which does not exist", page.Path, span)
		}
	}
}

func inRepository(t *testing.T, name string) bool {
	_, err := os.Stat(filepath.Join(manual.Root(t), name))
	return err == nil
}
