package manifest

import (
	"errors"
	"io"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/usher/usher/internal/diag"
)

const (
	// Blocks start small, as most files are.
	firstBlockSize, blockSize = 2 << 10, 64 << 10
	// largestWindow holds the largest document, and the start of what follows it.
	largestWindow = mostBytes + blockSize
)

// window is the part of a file that has been read but not yet taken. No byte is overwritten, so
// documents can point into it.
type window struct {
	text  string
	at    diag.Position // of the text's first byte
	file  io.Reader     // nil once it has ended
	block []byte        // ends with the text; small files share one
}

// frozen makes a string of bytes that will never change again.
func frozen(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

func (w *window) open(name string, file io.Reader) {
	w.text, w.at, w.file = "", startOf(name), asUTF8(file)
}

func startOf(name string) diag.Position {
	start := diag.Position{Line: 1, Column: 1}
	if name != "" {
		start.Source = &diag.Source{Name: name}
	}
	return start
}

// extend reads more of the file. It grows steeply, since JSON is parsed afresh after each call.
func (w *window) extend() error {
	if len(w.text) >= largestWindow {
		return faultAt(w.at, errTooLarge)
	}
	if len(w.block) == cap(w.block) {
		usual := min(max(4*cap(w.block), firstBlockSize), blockSize)
		w.block = append(make([]byte, 0, min(max(usual, 8*len(w.text)), largestWindow)), w.text...)
	}
	var err error
	for start := len(w.block) - len(w.text); err == nil && len(w.block) < cap(w.block); {
		var n int
		n, err = w.file.Read(w.block[len(w.block):cap(w.block)])
		w.block = w.block[:len(w.block)+n]
		w.text = frozen(w.block[start:])
	}
	if errors.Is(err, io.EOF) {
		w.file = nil
		return nil
	}
	return fileFault(w.at.File(), err)
}

// take removes the first n bytes.
func (w *window) take(n int) string {
	taken := w.text[:n]
	w.text = w.text[n:]
	lastLine := taken
	if breaks := strings.Count(taken, "\n"); breaks > 0 {
		w.at.Line, w.at.Column = w.at.Line+breaks, 1
		lastLine = taken[strings.LastIndexByte(taken, '\n')+1:]
	}
	w.at.Column += utf8.RuneCountInString(lastLine)
	return taken
}

// lineAt is the line that starts at an offset, with its line feed. It is "" at the end of the file.
func (w *window) lineAt(offset int) (string, error) {
	for {
		if end := strings.IndexByte(w.text[offset:], '\n'); end >= 0 {
			return w.text[offset : offset+end+1], nil
		}
		if w.file == nil {
			return w.text[offset:], nil
		}
		if err := w.extend(); err != nil {
			return "", err
		}
	}
}

// findLine returns the first line from an offset on that is wanted, and where it starts.
func (w *window) findLine(offset int, wanted func(line string) bool) (int, string, error) {
	for offset <= mostBytes {
		line, err := w.lineAt(offset)
		if line == "" || wanted(line) {
			return offset, line, err
		}
		offset += len(line)
	}
	return 0, "", faultAt(w.at, errTooLarge)
}

// findToken is the offset of the first byte that is not white space, or else the text's length.
func (w *window) findToken() (int, error) {
	for {
		rest := strings.TrimLeft(w.text, " \t\r\n")
		for strings.HasPrefix(rest, byteOrderMark) {
			rest = strings.TrimLeft(rest[len(byteOrderMark):], " \t\r\n")
		}
		if len(rest) >= len(byteOrderMark) || w.file == nil {
			return len(w.text) - len(rest), nil
		}
		if err := w.extend(); err != nil {
			return 0, err
		}
	}
}
