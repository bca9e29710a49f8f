package rewrite

import (
	"strings"

	"github.com/usher/usher/internal/value"
)

func spaces(count int) string { return strings.Repeat(" ", count) }

func linesOf(margin string, comments []string) string {
	var text strings.Builder
	for _, comment := range comments {
		text.WriteString(margin + comment + "\n")
	}
	return text.String()
}

func (e *editor) replaceInBlock(at slot, want *value.Value) {
	if want.Len() == 0 && at.node.Content == nil && !isBlockScalar(at.node) {
		e.replaceInline(at, want)
		return
	}
	end, column := e.lineEnd(e.slotEnd(at)), e.column(at.start)
	comments := e.comments(at.lead, end, at.node)
	header := strings.TrimSuffix(" "+anchorOf(at.node), " ")
	text := e.style.blockValue(want, column, at.key == nil && header == "")
	// The comments go on the first line and below it, before the content.
	first, rest, _ := strings.Cut(text, "\n")
	switch {
	case len(comments) == 0:
	case want.Len() == 0 && rest != "":
		text = " " + e.style.flow(want) + " " + comments[0] + "\n" + linesOf(spaces(column), comments[1:])
	default:
		text = first + " " + comments[0] + "\n" + linesOf(spaces(column), comments[1:]) + rest
	}
	e.splice(at.lead, end, header+strings.TrimSuffix(text, "\n"))
}

func (e *editor) removeFromBlock(children []slot, index int, nextStays bool) {
	child := children[index]
	end := e.nextLine(e.slotEnd(child))
	comments := linesOf(spaces(e.column(child.start)), e.comments(child.start, end, child.key, child.node))
	switch {
	case e.startsLine(child.start):
		e.splice(e.lineStart(child.start), end, comments)
	case nextStays && comments == "" && strings.TrimSpace(e.text[min(end, children[index+1].start):children[index+1].start]) == "":
		e.splice(child.start, children[index+1].start, "") // the next one moves up behind the dash
	default:
		e.splice(len(strings.TrimRight(e.text[:child.start], " ")), end, "\n"+comments)
	}
}

func (e *editor) insertInBlock(parent slot, children []slot, index int, added *value.Value) {
	column := e.column(children[0].start)
	text := e.style.block(added, column)
	if index == 0 && !e.startsLine(children[0].start) {
		e.splice(children[0].start, children[0].start, text+spaces(column))
		return
	}
	offset := e.nextLine(parent.lead) // the comments above the first item stay with it
	if index > 0 {
		offset = e.nextLine(e.slotEnd(children[index-1]))
		// Comments that are indented further belong to the child before.
		for strings.HasPrefix(e.text[offset:], spaces(column+1)) && strings.HasPrefix(strings.TrimLeft(e.text[offset:], " "), "#") {
			offset = e.nextLine(offset)
		}
	}
	e.splice(offset, offset, spaces(column)+text)
}
