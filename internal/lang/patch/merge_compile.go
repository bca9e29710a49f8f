package patch

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/usher/usher/internal/diag"
	"github.com/usher/usher/internal/lang/pattern"
	"github.com/usher/usher/internal/lang/variable"
	"github.com/usher/usher/internal/value"
)

const directiveKey = "$patch"

type directive uint8

const (
	noDirective directive = iota
	mergeDirective
	replaceDirective
	deleteDirective
)

var directiveNames = []string{"merge", "replace", "delete"}

// node is one part of a merge patch.
type node struct {
	source    *value.Value
	directive directive
	size      int // roughly, in bytes of JSON

	edits  []edit  // a map's fields to set, as written
	guards []guard // what decides whether a map applies, in the order of checking

	items     []*node // a list's items without anchors
	selectors []*node // its items with anchors, each tried on every item of the object

	anchored    bool // (), <() or +() at any depth
	global      bool // <() at any depth
	literal     bool // where the object has nothing, the result is the source itself
	intOrString bool // a scalar in a field that takes numbers as well as text
}

// presence says whether an edit or a guard needs its field to be there.
type presence uint8

const (
	always presence = iota
	ifAbsent
	ifPresent
)

func (p presence) applies(field *value.Value) bool {
	return p == always || field.IsNull() == (p == ifAbsent)
}

type edit struct {
	name  string
	when  presence
	patch *node
}

// guard is a condition on a field, or a field whose patch holds conditions, or both.
type guard struct {
	edit
	key       string // as written
	anchor    pattern.Anchor
	condition pattern.Condition // used when there is no patch
}

// place is what a subtree's meaning depends on, besides its text.
type place struct {
	holdsText   bool // the map's values are all strings, whatever their keys
	intOrString bool
}

func (p place) under(name string) place {
	switch name {
	case "annotations", "data", "labels", "matchLabels", "nodeSelector", "stringData":
		return place{holdsText: true}
	case "maxSurge", "maxUnavailable", "minAvailable", "port", "targetPort":
		return place{intOrString: !p.holdsText}
	default:
		return place{}
	}
}

type part struct {
	source *value.Value
	place  place
}

// parts finds compiled subtrees by identity; substitution shares those that have no variable.
type parts map[part]*node

type compiler struct {
	known  parts // read only
	keep   parts // filled, unless nil; the variables are then still in the document
	faults []error
}

func (c *compiler) compileRoot(document *value.Value) (*node, error) {
	if document.Kind() != value.KindMap {
		return nil, diag.Errorf(document.Position(), "a strategic merge patch must be a map, not %s", document.Kind())
	}
	root := c.compile(document, place{})
	if root.directive == deleteDirective {
		c.faults = append(c.faults, diag.Errorf(document.Get(directiveKey).Position(), "a patch cannot delete the whole object"))
	}
	return root, errors.Join(c.faults...)
}

func (c *compiler) compile(source *value.Value, at place) *node {
	if known := c.known[part{source, at}]; known != nil {
		return known
	}
	compiled := &node{source: source, intOrString: at.intOrString, literal: !source.IsNull()}
	compiled.size = len(`"",`) + len(source.Text())
	switch source.Kind() {
	case value.KindMap:
		c.compileMap(compiled, at)
	case value.KindList:
		c.compileList(compiled)
	}
	compiled.literal = compiled.literal && !compiled.anchored && compiled.directive == noDirective
	if c.keep != nil {
		c.keep[part{source, at}] = compiled
	}
	return compiled
}

func (n *node) inherit(child *node) {
	n.size += child.size
	n.anchored = n.anchored || child.anchored
	n.global = n.global || child.global
	n.literal = n.literal && child.literal
}

func (c *compiler) compileList(list *node) {
	for _, item := range list.source.Items() {
		if item.Len() == 1 && item.Get(directiveKey) != nil {
			list.directive = c.compileDirective(item.Get(directiveKey))
			continue
		}
		child := c.compile(item, place{})
		list.inherit(child)
		if child.anchored {
			list.selectors = append(list.selectors, child)
		} else {
			list.items = append(list.items, child)
		}
	}
}

func (c *compiler) compileDirective(word *value.Value) directive {
	known := slices.Index(directiveNames, word.Text())
	if known < 0 && (c.keep == nil || !variable.Mentions(word.Text())) {
		c.faults = append(c.faults, diag.Errorf(word.Position(), "unknown %s directive %s", directiveKey, word).
			WithHint(diag.OneOf(word.Text(), directiveNames)))
	}
	return mergeDirective + directive(max(known, 0))
}

func (c *compiler) compileMap(compiled *node, at place) {
	compiled.literal = compiled.source.Len() > 0 // Kyverno drops an empty map from a patch
	compiled.edits = make([]edit, 0, compiled.source.Len())
	for _, field := range compiled.source.Fields() {
		if field.Key == directiveKey {
			compiled.directive = c.compileDirective(field.Value)
		} else {
			c.compileField(compiled, field, at)
		}
	}
	slices.SortFunc(compiled.guards, func(a, b guard) int {
		return cmp.Or(a.turn()-b.turn(), strings.Compare(a.key, b.key))
	})
}

// turn puts global conditions first, then the map's own, then those below it.
func (g *guard) turn() int {
	switch g.anchor {
	case pattern.Global:
		return 0
	case pattern.Conditional:
		return 1
	default:
		return 2
	}
}

func (c *compiler) compileField(parent *node, field value.Field, at place) {
	anchor, name := pattern.ParseKey(field.Key)
	if err := checkKey(field, anchor); err != nil {
		c.faults = append(c.faults, err)
	}
	parent.anchored = parent.anchored || anchor != pattern.Plain
	parent.global = parent.global || anchor == pattern.Global
	compiled := guard{key: field.Key, anchor: anchor, edit: edit{name: name}}
	if anchor.IsCondition() && !addsFields(field.Value) {
		compiled.condition = compileCondition(field.Value)
		parent.guards = append(parent.guards, compiled)
		return
	}
	compiled.patch = c.compile(field.Value, at.under(name))
	parent.inherit(compiled.patch)
	parent.size += len(name)
	if anchor == pattern.AddIfAbsent {
		compiled.when = ifAbsent
	} else if anchor == pattern.Plain && parent.source.Get("+("+name+")") != nil {
		compiled.when = ifPresent
	}
	parent.edits = append(parent.edits, compiled.edit)
	if anchor.IsCondition() || compiled.patch.anchored {
		parent.guards = append(parent.guards, compiled)
	}
}

func checkKey(field value.Field, anchor pattern.Anchor) error {
	at := field.Value.Position()
	switch {
	case anchor == pattern.Equality || anchor == pattern.Existence || anchor == pattern.Negation:
		return diag.Errorf(at, "the anchor %q would be written into the object as a key", field.Key).
			WithHint("outside a condition, a patch takes (), <() and +()")
	case anchor != pattern.Plain && field.Key != strings.TrimSpace(field.Key):
		return diag.Errorf(at, "the anchor %q has spaces around it", field.Key)
	default:
		return pattern.CheckKey(field.Key, at)
	}
}

// addsFields reports whether a condition's value is a patch of the field, as in
// `(emptyDir): {+(sizeLimit): 1Gi}`. The condition is then only that the field is there.
func addsFields(condition *value.Value) bool {
	return slices.ContainsFunc(condition.Fields(), func(field value.Field) bool {
		anchor, _ := pattern.ParseKey(field.Key)
		return anchor == pattern.AddIfAbsent
	})
}

// compileCondition reads a scalar as text, as Kyverno does: `(enabled): true` also accepts "true".
func compileCondition(condition *value.Value) pattern.Condition {
	if condition.Kind() < value.KindString {
		condition = value.String(condition.String())
	}
	return pattern.CompileCondition(condition)
}
