// Package docs_test checks that every link in the manual, and every page that diskpark names, exists. It uses no network.
package docs_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"unicode"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	markup "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"
)

func TestNoLinkIsBroken(t *testing.T) {
	all := readLinks(t, os.DirFS("../.."))
	for _, problem := range all.broken() {
		t.Error(problem)
	}
	// A reader that has stopped seeing one kind of file would find nothing broken in it.
	for _, file := range []string{"README.md", "docs/recovery.md", "internal/advice/step.go", "terraform/alerts.tf", "deploy/install.sh"} {
		if !slices.ContainsFunc(all.links, func(l link) bool { return l.file == file }) {
			t.Errorf("no link was found in %s", file)
		}
	}
}

func TestEachKindOfBrokenLinkIsFound(t *testing.T) {
	const guide = "# Guide\n## Set `diskpark-keep=0`, or *not*?\n## Größe & a_b\n## Twice\n## Twice\n<a name=\"custom\"></a>\n```sh\n# Comment\n```\n"
	tests := []struct {
		name, file, text string
		broken           []string
	}{
		{"files", "README.md", "[a](docs/guide.md) [b](/docs/guide.md) [c](docs/gone.md) [d](docs/Guide.md)", []string{"docs/gone.md", "docs/Guide.md"}},
		{"from a directory", "docs/page.md", "[a](guide.md) [b](../docs/guide.md) [c](docs/guide.md) [d](../../docs)", []string{"docs/guide.md", "../../docs"}},
		{"directories", "README.md", "[a](docs) [b](docs/) [c](gone/)", []string{"gone/"}},
		{"images", "README.md", `![a](docs/a%20b.svg) ![b](b.svg) <img src="c.svg">`, []string{"b.svg", "c.svg"}},
		{"tables and references", "README.md", "| A |\n|---|\n| [a](a.md) |\n\n[b][ref]\n\n[ref]: b.md", []string{"a.md", "b.md"}},
		{"anchors on the page", "README.md", "# Here\n[a](#here) [b](#there)", []string{"#there"}},
		{"punctuation in headings", "docs/page.md", "[a](guide.md#set-diskpark-keep0-or-not) [b](guide.md#größe--a_b) [c](guide.md#custom)", nil},
		{"repeated headings", "docs/page.md", "[a](guide.md#twice) [b](guide.md#twice-1) [c](guide.md#twice-2)", []string{"guide.md#twice-2"}},
		{"code is neither heading nor link", "docs/page.md", "[a](guide.md#comment) `[b](b.md)`", []string{"guide.md#comment"}},
		{"other sites", "README.md", "[a](https://example.com/gone.md#x) <me@example.com>", nil},
		{"messages", "cli/help.go", `"see docs/guide.md#twice, docs/guide.md#gone or docs/gone.md."`, []string{"/docs/guide.md#gone", "/docs/gone.md"}},
		{"Terraform", "terraform/a.tf", `"See \"Twice\" in docs/guide.md. See \"Not here\" in the manual, docs/guide.md."`, []string{"/docs/guide.md#not-here"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			files := fstest.MapFS{"docs/guide.md": {Data: []byte(guide)}, "docs/a b.svg": {}, tt.file: {Data: []byte(tt.text)}}
			var got []string
			for _, problem := range readLinks(t, files).broken() {
				got = append(got, problem.target)
			}
			if diff := gocmp.Diff(tt.broken, got); diff != "" {
				t.Errorf("broken links (-want +got):\n%s", diff)
			}
		})
	}
}

type link struct{ file, target string }

type brokenLink struct {
	link
	why error
}

func (b brokenLink) String() string {
	return fmt.Sprintf("%s links to %s: %v", b.file, b.target, b.why)
}

// repository holds the links, and what they can point to.
type repository struct {
	links []link
	// anchors has an entry for each file and directory. Unlike some file systems, it tells upper from lower case, as GitHub does.
	anchors map[string][]string
}

// mention is a page of the manual that a program names, perhaps with an anchor or after a heading in quotes.
var mention = regexp.MustCompile(`(?:\\"([^"\\]+)\\" in [\w', ]*)?\b(docs/[\w/-]+\.\w+)(#[\w-]+)?`)

func readLinks(t *testing.T, files fs.FS) *repository {
	t.Helper()
	r := &repository{anchors: map[string][]string{}}
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", ".terraform", "bin", "dist"}, entry.Name()):
			return fs.SkipDir
		}
		r.anchors[name] = nil
		kind := path.Ext(name)
		if entry.IsDir() || !slices.Contains([]string{".md", ".go", ".tf", ".sh"}, kind) || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		text, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		if kind == ".md" {
			return r.readPage(name, text)
		}
		for _, m := range mention.FindAllStringSubmatch(string(text), -1) {
			r.links = append(r.links, link{name, "/" + m[2] + cmp.Or(m[3], strings.TrimSuffix("#"+slug(m[1]), "#"))})
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// readPage goes by the rendered page, so that links and anchors that are written in HTML count too.
func (r *repository) readPage(name string, text []byte) error {
	var rendered bytes.Buffer
	markdown := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(markup.WithUnsafe()))
	if err := markdown.Convert(text, &rendered); err != nil {
		return err
	}
	page, err := html.Parse(&rendered)
	if err != nil {
		return err
	}
	for node := range page.Descendants() {
		if node.Type == html.ElementNode && slices.Contains([]string{"h1", "h2", "h3", "h4", "h5", "h6"}, node.Data) {
			r.addHeading(name, node)
		}
		for _, attribute := range node.Attr {
			switch attribute.Key {
			case "href", "src":
				r.links = append(r.links, link{name, attribute.Val})
			case "id", "name":
				r.anchors[name] = append(r.anchors[name], attribute.Val)
			}
		}
	}
	return nil
}

// addHeading numbers a heading that the page has had before: twice, twice-1, twice-2.
func (r *repository) addHeading(page string, heading *html.Node) {
	var title strings.Builder
	for node := range heading.Descendants() {
		if node.Type == html.TextNode {
			title.WriteString(node.Data)
		}
	}
	anchor := slug(title.String())
	for n := 1; slices.Contains(r.anchors[page], anchor); n++ {
		anchor = fmt.Sprintf("%s-%d", slug(title.String()), n)
	}
	r.anchors[page] = append(r.anchors[page], anchor)
}

// slug is GitHub's anchor for a heading: in lower case, with a hyphen for each space, and without punctuation.
func slug(title string) string {
	return strings.Map(func(c rune) rune {
		switch {
		case c == ' ':
			return '-'
		case c == '-' || c == '_' || unicode.In(c, unicode.Letter, unicode.Number, unicode.Mark):
			return unicode.ToLower(c)
		}
		return -1
	}, title)
}

func (r *repository) broken() (all []brokenLink) {
	for _, l := range r.links {
		if err := r.follow(l); err != nil {
			all = append(all, brokenLink{l, err})
		}
	}
	return all
}

func (r *repository) follow(l link) error {
	target, err := url.Parse(l.target)
	if err != nil || target.Scheme != "" || target.Host != "" {
		return err
	}
	file := l.file
	if path.IsAbs(target.Path) {
		file = path.Join(".", target.Path)
	} else if target.Path != "" {
		file = path.Join(path.Dir(l.file), target.Path)
	}
	switch anchors, exists := r.anchors[file]; {
	case !exists:
		return errors.New("there is no such file")
	case target.Fragment != "" && path.Ext(file) == ".md" && !slices.Contains(anchors, target.Fragment):
		return fmt.Errorf("that page has only these anchors: %s", strings.Join(anchors, ", "))
	}
	return nil
}
