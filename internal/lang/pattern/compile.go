package pattern

import (
	"cmp"
	"slices"
	"strings"

	"github.com/usher/usher/internal/lang/glob"
	"github.com/usher/usher/internal/value"
)

// node is a *mapNode, a *listNode or a *scalarNode.
type node interface {
	written() *value.Value
	anchored() bool
}

// origin is what every node knows of the part of the policy that it was compiled from.
type origin struct {
	source     *value.Value
	hasAnchors bool // at any depth
}

func (o *origin) written() *value.Value { return o.source }
func (o *origin) anchored() bool        { return o.hasAnchors }

type mapNode struct {
	origin
	anchors []member // (), =(), X() and ^(), which are judged together and first
	others  []member // the first of these that does not pass ends the map
}

// member is one key of a map pattern.
type member struct {
	key      string // as written
	name     string // without the anchor
	anchor   Anchor
	wildcard *glob.Glob // set when the name stands for every label or annotation that fits it
	anyKey   bool       // one fitting key that matches is enough
	want     node
}

type listNode struct {
	origin
	items []node
}

// place is what a subtree's meaning depends on, besides its text.
type place struct {
	inMetadata  bool // directly under a metadata key
	inLabels    bool // directly under its labels or annotations
	inCondition bool // anywhere under () or <()
}

func (p place) under(anchor Anchor, name string) place {
	return place{
		inMetadata:  name == "metadata",
		inLabels:    p.inMetadata && (name == "labels" || name == "annotations"),
		inCondition: p.inCondition || anchor.IsCondition(),
	}
}

type part struct {
	source *value.Value
	place  place
}

// parts finds compiled subtrees by identity. Substitution shares every subtree that has no
// variable, so only the maps and lists on the way to a variable are compiled again.
type parts map[part]node

type compiler struct {
	known parts // read only
	keep  parts // filled, unless nil
}

func (c compiler) compile(source *value.Value, at place) node {
	compiled, found := c.known[part{source, at}]
	switch {
	case found:
	case source.Kind() == value.KindMap:
		compiled = c.compileMap(source, at)
	case source.Kind() == value.KindList:
		compiled = c.compileList(source, at)
	default:
		compiled = compileScalar(source)
	}
	if c.keep != nil {
		c.keep[part{source, at}] = compiled
	}
	return compiled
}

func (c compiler) compileList(source *value.Value, at place) *listNode {
	list := &listNode{origin: origin{source: source}, items: make([]node, source.Len())}
	for i, item := range source.Items() {
		list.items[i] = c.compile(item, place{inCondition: at.inCondition})
		list.hasAnchors = list.hasAnchors || list.items[i].anchored()
	}
	return list
}

func (c compiler) compileMap(source *value.Value, at place) *mapNode {
	compiled := &mapNode{origin: origin{source: source}}
	members := make([]member, source.Len())
	anchors := 0
	for i, field := range source.Fields() {
		members[i] = c.compileMember(field, at)
		if members[i].turn() == anchorsTurn {
			anchors++
		}
		compiled.hasAnchors = compiled.hasAnchors || members[i].turn() != plainTurn
	}
	slices.SortFunc(members, inKyvernosOrder)
	compiled.anchors, compiled.others = members[:anchors], members[anchors:]
	return compiled
}

func (c compiler) compileMember(field value.Field, at place) member {
	anchor, name := ParseKey(field.Key)
	if anchor == AddIfAbsent { // only a variable or a patch's condition brings one here
		anchor, name = Plain, field.Key
	}
	compiled := member{key: field.Key, name: name, anchor: anchor, want: c.compile(field.Value, at.under(anchor, name))}
	if at.inLabels && glob.HasWildcard(name) {
		compiled.wildcard = new(glob.Compile(name))
		// Kyverno tries one fitting key, by chance. Taking the reading under which the rule applies
		// and is strictest lets no further label hide a bad one.
		compiled.anyKey = anchor != Negation && (at.inCondition || anchor.IsCondition())
	}
	return compiled
}

// The turns in which a map's members are judged. The order decides between a failure and a skip.
const (
	anchorsTurn = iota
	nestedAnchorsTurn
	plainTurn
)

func (m *member) turn() int {
	switch {
	case m.anchor != Plain && m.anchor != Global:
		return anchorsTurn
	case m.anchor == Global || m.want.anchored():
		return nestedAnchorsTurn
	default:
		return plainTurn
	}
}

func inKyvernosOrder(a, b member) int {
	byKey := strings.Compare(a.key, b.key)
	if a.turn() == nestedAnchorsTurn {
		byKey = -byKey
	}
	return cmp.Or(a.turn()-b.turn(), byKey)
}
