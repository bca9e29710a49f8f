// Package report writes results for people and for machines.
package report

import (
	"io"
	"os"

	"golang.org/x/term"
)

// Palette colours text, or leaves it plain when false.
type Palette bool

// IsTerminal reports whether a person is watching the writer.
func IsTerminal(out io.Writer) bool {
	file, isFile := out.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// PaletteFor colours only a terminal, and honours NO_COLOR.
func PaletteFor(out io.Writer) Palette {
	return Palette(os.Getenv("NO_COLOR") == "" && IsTerminal(out))
}

func (p Palette) paint(code, text string) string {
	if !p || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// Bad marks failures and removed lines.
func (p Palette) Bad(text string) string { return p.paint("31", text) }

// Good marks passes and added lines.
func (p Palette) Good(text string) string { return p.paint("32", text) }

// Doubtful marks warnings.
func (p Palette) Doubtful(text string) string { return p.paint("33", text) }

// Strong marks what to read first.
func (p Palette) Strong(text string) string { return p.paint("1", text) }

// Faint marks what to read last.
func (p Palette) Faint(text string) string { return p.paint("2", text) }
