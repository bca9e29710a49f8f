package diag

import (
	"slices"
	"strconv"
	"strings"
)

// Step is one map key or list index of a Path.
type Step struct {
	Key     string
	Index   int
	IsIndex bool
}

// Path leads from a document's root to one of its fields. Extending a path never alters it.
type Path []Step

// PathOf is the path through the given map keys.
func PathOf(keys ...string) Path { return Path(nil).Key(keys...) }

// Key extends the path by map keys.
func (p Path) Key(keys ...string) Path {
	extended := slices.Grow(slices.Clip(p), len(keys))
	for _, key := range keys {
		extended = append(extended, Step{Key: key})
	}
	return extended
}

// Index extends the path by a list index.
func (p Path) Index(index int) Path {
	return append(slices.Clip(p), Step{Index: index, IsIndex: true})
}

// Join extends the path by another.
func (p Path) Join(rest Path) Path { return append(slices.Clip(p), rest...) }

// String writes the path as people do: spec.containers[0].image, metadata.labels["a.b/c"].
func (p Path) String() string {
	var text strings.Builder
	for i, step := range p {
		switch {
		case step.IsIndex:
			text.WriteString("[" + strconv.Itoa(step.Index) + "]")
		case step.Key == "" || strings.ContainsAny(step.Key, ". \t\n[]\""):
			text.WriteString("[" + strconv.Quote(step.Key) + "]")
		case i > 0:
			text.WriteString("." + step.Key)
		default:
			text.WriteString(step.Key)
		}
	}
	return text.String()
}

// Pointer writes the path as a JSON Pointer (RFC 6901).
func (p Path) Pointer() string {
	var text strings.Builder
	for _, step := range p {
		text.WriteByte('/')
		if step.IsIndex {
			text.WriteString(strconv.Itoa(step.Index))
		} else {
			text.WriteString(strings.ReplaceAll(strings.ReplaceAll(step.Key, "~", "~0"), "/", "~1"))
		}
	}
	return text.String()
}
