package manifest

import (
	"strings"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/value"
)

// byteRole is a set of the ways in which a byte bears on a scalar without quotes.
type byteRole uint8

const (
	inBlock   byteRole = 1 << iota // it may end one in a block
	inFlow                         // it may end one between brackets
	indicator                      // it does not simply start one
)

var byteRoles = [256]byteRole{
	'\n': inBlock | inFlow | indicator, '\t': inBlock | inFlow | indicator,
	':': inBlock | inFlow | indicator, '#': inBlock | inFlow | indicator,
	',': inFlow | indicator, '?': inFlow | indicator,
	'[': inFlow | indicator, ']': inFlow | indicator, '{': inFlow | indicator, '}': inFlow | indicator,
	'-': indicator, '&': indicator, '*': indicator, '!': indicator, '|': indicator, '>': indicator,
	'\'': indicator, '"': indicator, '%': indicator, '@': indicator, '`': indicator,
}

func (r *fastReader) atPlain(where byteRole) bool {
	c := r.text[r.offset]
	if byteRoles[c]&indicator == 0 {
		return true
	}
	return (c == '-' || where == inBlock && (c == '?' || c == ':')) && !isBlank(r.text[r.offset+1])
}

// plainRun reads as much of an unquoted scalar as this line holds.
func (r *fastReader) plainRun(where byteRole) string {
	text, start, i := r.text, r.offset, r.offset
	for ; ; i++ {
		c := text[i]
		if byteRoles[c]&where == 0 || c == ':' && !isBlank(text[i+1]) || c == '#' && text[i-1] != ' ' {
			continue
		}
		break
	}
	r.offset = i
	for i > start && text[i-1] == ' ' {
		i--
	}
	return text[start:i]
}

// key reads a key and its colon. When there is none, it stays where it was.
func (r *fastReader) key(where byteRole) (key string, found bool) {
	offset, line, lineStart := r.offset, r.line, r.lineStart
	if c := r.text[offset]; c == '"' || c == '\'' {
		key, found = r.quoted()
		found = found && r.line == line && r.skipSpaces() == ':' && (where == inFlow || isBlank(r.text[r.offset+1]))
	} else if r.atPlain(where) {
		key = r.plainRun(where)
		found = r.text[r.offset] == ':' && key != "<<"
		if found && mayBeTyped(key) {
			meaning := resolve(key)
			key, found = meaning.key(key), meaning.kind != value.KindNull
		}
	}
	if !found || r.offset-offset > longestSimpleKey {
		r.offset, r.line, r.lineStart = offset, line, lineStart
		return "", false
	}
	r.offset++
	return key, true
}

// plainInBlock reads an unquoted scalar, which goes on over lines indented more than its parent.
func (r *fastReader) plainInBlock(parent int, at diag.Position) *value.Value {
	if !r.atPlain(inBlock) {
		return nil
	}
	var folded []byte
	for {
		run := r.plainRun(inBlock)
		stop, line := r.text[r.offset], r.line
		if stop != '\n' && stop != '#' {
			return nil
		}
		r.skipLine()
		if passedComment := r.findContent(); passedComment || stop == '#' || r.indent <= parent {
			if folded != nil {
				run = string(append(folded, run...))
			}
			return r.placePlain(run, at)
		}
		folded = appendFold(append(folded, run...), r.line-line)
	}
}

// appendFold joins two lines of a scalar: one line break is a space, and each further one stays.
func appendFold(text []byte, breaks int) []byte {
	if breaks == 1 {
		return append(text, ' ')
	}
	return append(text, strings.Repeat("\n", breaks-1)...)
}

func (r *fastReader) placePlain(word string, at diag.Position) *value.Value {
	if !mayBeTyped(word) {
		return r.nodes.Place(value.String(word), at)
	}
	meaning := resolve(word)
	if !meaning.isFinite() {
		return nil
	}
	content := meaning.content(word)
	return r.nodes.Place(&content, at)
}
