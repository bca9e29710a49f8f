package variable

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/lang/jmespath"
	"github.com/usher/usher/internal/value"
)

// A reference runs to the last bracket before a space, since the keys in it may be anchors.
var (
	reference        = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|[^\\])\$\(.[^ ]*\)`) })
	escapedReference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\\(\$\(.[^ )]*\))`) })
)

// ResolveReferences replaces each $(path) by the field of the same document that the path leads to,
// from the field that holds it. The path may start with an operator of the pattern language.
func ResolveReferences(document *value.Value) (*value.Value, error) {
	walk := resolver{root: document}
	resolved := walk.node(document)
	if len(walk.faults) > 0 {
		return nil, errors.Join(walk.faults...)
	}
	return resolved, nil
}

type resolver struct {
	root   *value.Value
	path   diag.Path
	faults []error
}

func (r *resolver) node(node *value.Value) *value.Value {
	if node.Kind() == value.KindString {
		return withText(node, r.text(node.Text(), node.Position()))
	}
	return rewriteChildren(node, func(_ int, step diag.Step, child *value.Value) (string, *value.Value) {
		key := r.text(step.Key, child.Position())
		r.path = append(r.path, step)
		child = r.node(child)
		r.path = r.path[:len(r.path)-1]
		return key, child
	})
}

func (r *resolver) text(text string, at diag.Position) string {
	if !strings.Contains(text, "$(") {
		return text
	}
	return unescapeReferences(reference().ReplaceAllStringFunc(text, func(match string) string {
		start := strings.Index(match, "$(")
		resolved, err := r.resolve(match[start+len("$(") : len(match)-len(")")])
		if err != nil {
			r.faults = append(r.faults, diag.Errorf(at, "the reference %s %w", match[start:], err).
				WithHint(`to keep it as text, write \`+match[start:]))
		}
		return match[:start] + resolved
	}))
}

func (r *resolver) resolve(written string) (string, error) {
	operator := ""
	for _, known := range []string{">=", "<=", ">", "<", "!"} {
		if operator == "" && strings.HasPrefix(written, known) {
			operator = known
		}
	}
	switch target := r.follow(written[len(operator):]); {
	case target.IsNull():
		return "", errors.New("leads to no field")
	case target.Kind() == value.KindString || target.IsNumber() && operator != "":
		return operator + jmespath.ScalarText(target), nil
	default:
		return "", fmt.Errorf("leads to %s, not a string", target.Kind())
	}
}

// follow takes a path with slashes, in which \/ is a slash within a key.
func (r *resolver) follow(relative string) *value.Value {
	const slashInKey = "\x00"
	relative = strings.ReplaceAll(relative, `\/`, slashInKey)
	from := "/"
	if !path.IsAbs(relative) {
		from += strings.ReplaceAll(slashed(r.path), `\/`, slashInKey)
	}
	node := r.root
	for segment := range strings.SplitSeq(path.Join(from, relative)[1:], "/") {
		node = childIgnoringAnchors(node, strings.ReplaceAll(segment, slashInKey, "/"))
	}
	return node
}

func childIgnoringAnchors(node *value.Value, segment string) *value.Value {
	if place, err := strconv.Atoi(segment); err == nil && node.Kind() == value.KindList {
		return node.Item(place)
	}
	if exact := node.Get(segment); exact != nil {
		return exact
	}
	place := slices.IndexFunc(node.Fields(), func(field value.Field) bool { return withoutAnchor(field.Key) == withoutAnchor(segment) })
	if place < 0 {
		return nil
	}
	return node.Fields()[place].Value
}

func withoutAnchor(key string) string {
	mark, rest, _ := strings.Cut(strings.TrimSpace(key), "(")
	if inner, closed := strings.CutSuffix(rest, ")"); closed && slices.Contains([]string{"", "+", "<", "=", "X", "^"}, mark) {
		return inner
	}
	return key
}

func unescapeReferences(text string) string {
	if !strings.Contains(text, `\$(`) {
		return text
	}
	return escapedReference().ReplaceAllString(text, "$1")
}
