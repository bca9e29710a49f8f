package report

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/usher/usher/internal/diag"
)

// Diff is a unified diff of two texts, safe for a terminal, with each line indented. It is "" when they are equal.
func (p Palette) Diff(indent, beforeName, afterName, before, after string) string {
	var shown strings.Builder
	for line := range strings.Lines(udiff.Unified(beforeName, afterName, before, after)) {
		line = diag.Printable(strings.TrimRight(line, "\r\n"))
		switch {
		case strings.HasPrefix(line, "-"):
			line = p.Bad(line)
		case strings.HasPrefix(line, "+"):
			line = p.Good(line)
		case strings.HasPrefix(line, "@@"):
			line = p.Faint(line)
		}
		shown.WriteString(indent + line + "\n")
	}
	return shown.String()
}
