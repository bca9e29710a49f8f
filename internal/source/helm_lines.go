package source

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/kube"
	"github.com/usher/usher/internal/manifest"
	"github.com/usher/usher/internal/value"
)

// Helm does not say which line of a template made a line of its output, and a guess from their
// texts can be wrong. So a copy of the chart is rendered too, with a comment above each of its YAML
// lines. That rendering gives lines only: what is judged comes from the chart itself.
const lineMark = "# usher-line %d %d"

// tracing is the rendering of the marked copy. The zero tracing knows no lines.
type tracing struct {
	templates []*diag.Source
	lines     []string
	objects   []*value.Value
}

// trace gives up on a chart that is no folder, or that the comments upset.
func (h Helm) trace(ctx context.Context, chart string) tracing {
	if !isChart(chart) {
		return tracing{}
	}
	folder, err := os.MkdirTemp("", "usher-chart-")
	if err != nil {
		return tracing{}
	}
	defer os.RemoveAll(folder)
	var t tracing
	var text string
	if err = t.copyMarked(chart, folder); err == nil {
		text, err = h.render(ctx, folder)
	}
	if err == nil {
		t.objects, _ = manifest.Parse(chart, []byte(text))
		t.lines = strings.Split(text, "\n")
	}
	return t
}

func (t *tracing) copyMarked(chart, folder string) error {
	return fs.WalkDir(os.DirFS(chart), ".", func(name string, entry fs.DirEntry, err error) error {
		original := filepath.Join(chart, name)
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case entry.IsDir():
			return os.Mkdir(filepath.Join(folder, name), 0o700)
		}
		if info, err := os.Stat(original); err != nil || !info.Mode().IsRegular() {
			return err
		}
		content, err := os.ReadFile(original)
		if err != nil {
			return err
		}
		if slices.Contains(strings.Split(name, "/"), "templates") {
			content = marked(string(content), len(t.templates))
			t.templates = append(t.templates, &diag.Source{Name: original})
		}
		return os.WriteFile(filepath.Join(folder, name), content, 0o600)
	})
}

var fieldOrItem = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^( *)(- |[\w./"'-]+:\s)`) })

func marked(template string, file int) (text []byte) {
	number, inAction, trimmed := 0, false, false
	for line := range strings.Lines(template) {
		number++
		// After -}} a line has lost its indentation, which a comment would give back.
		if start := fieldOrItem().FindStringSubmatch(line); start != nil && !inAction && (!trimmed || start[1] == "") {
			text = fmt.Appendf(text, "%s"+lineMark+"\n", start[1], file, number)
		}
		text = append(text, line...)
		if opens, closes := strings.LastIndex(line, "{{"), strings.LastIndex(line, "}}"); opens != closes {
			inAction = opens > closes
		}
		if content := strings.TrimSpace(line); content != "" {
			trimmed = strings.HasSuffix(content, "-}}")
		}
	}
	return text
}

// place puts each field of the object with an index at its line, or else just in the template.
func (t tracing) place(index int, object *value.Value, template diag.Position) *value.Value {
	twin := value.List(t.objects...).Item(index)
	if kube.RefOf(twin) != kube.RefOf(object) {
		twin = nil
	}
	return object.Relocated(twin, func(node, twin *value.Value) diag.Position {
		var file, line int
		above := twin.Position().Line - 2
		if !agrees(node, twin) || above < 0 {
			return template
		}
		if _, err := fmt.Sscanf(strings.TrimSpace(t.lines[above]), lineMark, &file, &line); err != nil || file < 0 || file >= len(t.templates) {
			return template
		}
		return diag.Position{Source: t.templates[file], Line: line}
	})
}
